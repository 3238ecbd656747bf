#!/bin/sh
# Two monthly retrains on a simulated market, then values from the live model. `make demo` runs this.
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

step "Where to look"
revalue status
echo "Prefect (http://127.0.0.1:4200) and MLflow (http://127.0.0.1:5000): .venv/bin/revalue ui --home demo/home"
