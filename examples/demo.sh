#!/bin/sh
# Two monthly retrains on a simulated market, values from the live model, then two crawls of a simulated
# site and their repricing. `make demo` runs this.
set -eu
rm -rf demo
mkdir demo
export REVALUE_HOME=demo/home
last_month=$(python -c 'import datetime as d; print((d.date.today().replace(day=1) - d.timedelta(1)).isoformat()[:7])')
step() { printf '\n== %s\n' "$1"; }

step "A simulated market: 35 months of sales, and the month after"
revalue simulate --end "$last_month" --part 1 35 -o demo/history.csv
revalue simulate --end "$last_month" --part 36 36 -o demo/new-month.csv

step "The first retrain"
revalue retrain demo/history.csv

step "A month later"
revalue retrain demo/new-month.csv

step "Five simulated cars: today, in 36 months, and why"
head -n 6 demo/new-month.csv | cut -d , -f 4-16 > demo/cars.csv
revalue value demo/cars.csv -o demo/values.csv
revalue forecast demo/cars.csv -o demo/forecasts.csv --months 36
revalue explain demo/cars.csv --row 1

# Listings are another market, of asking prices, so they get a workspace of their own.
scripts=some
if ! python -c 'import revalue.crawl.browser as b; [b.find(name, b.Crawling()) for name in b.PROGRAMS]' 2>/dev/null; then
    step "No browser: the simulated site will use no JavaScript"
    echo "To see the crawl drive one, install Chromium and its driver (on Debian: apt-get install chromium chromium-driver)."
    scripts=none
fi
site=
trap '[ -z "$site" ] || kill "$site"' EXIT
trap 'exit 1' INT TERM
serve_site() {
    [ -z "$site" ] || kill "$site"
    rm -f demo/listings/revalue.toml
    revalue simulate-site --day "$1" --scripts "$scripts" -o demo/listings/revalue.toml &
    site=$!
    until [ -e demo/listings/revalue.toml ]; do kill -0 "$site" && sleep 0.2 || exit 1; done
}

step "Crawl a simulated listing site as it was two weeks ago"
serve_site -14
revalue crawl --home demo/listings --as-of "$(python -c 'import datetime as d; print(d.date.today() - d.timedelta(14))')"

step "Crawl it again today"
serve_site 0
revalue crawl --home demo/listings

step "The three rounds of repricing, on the simulated listings"
revalue reprice --home demo/listings -o demo/repricings.csv
revalue export listings --home demo/listings -o demo/listings.xlsx

step "Where to look"
revalue status
echo "Prefect (http://127.0.0.1:4200) and MLflow (http://127.0.0.1:5000): .venv/bin/revalue ui --home demo/home"
