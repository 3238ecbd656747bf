"""Every command and route on a small and a large simulated workspace, ranked by its time over its budget."""

import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from benchmarks.budgets import CRAWL, FILE, LOAD, TRAINING, Budget, Timing
from benchmarks.routes import routes
from benchmarks.running import timed, with_servers
from revalue.reading.writing import write_table
from revalue.simulate.adverts import Adverts
from revalue.simulate.batteries import retired_packs
from revalue.simulate.market import Market
from revalue.simulate.site import Site

SEED = 21


class Trial:
    """A folder with a workspace of `rows` sales. It has a tenth as many packs and listings."""

    def __init__(self, folder: Path, rows: int) -> None:
        self.folder, self.rows, self.home, self.out = folder, rows, folder / "home", ("-o", folder / "out.csv")
        self.home.mkdir()

    def file(self, name: str, table: pd.DataFrame) -> Path:
        write_table(table, self.folder / f"{name}.csv")
        return self.folder / f"{name}.csv"

    def run(self, budget: Budget, rows: int, work: str, *options: object) -> Timing:
        """`work` is the command, and after a comma any remark."""
        cost = timed(*work.split(",")[0].split(), *options, "--home", self.home)
        print(work, cost, file=sys.stderr)
        return Timing(work, rows, cost["seconds"], budget)

    def vehicles(self) -> Iterator[Timing]:
        rows, run, out = self.rows, self.run, self.out
        sales = Market.create(*((24, 40) if rows < 100_000 else (144, 600)), SEED, "2014-01").sales(rows, SEED)
        is_last = sales["date"] >= sales["date"].max().replace(day=1)
        history, month = self.file("history", sales[~is_last]), self.file("month", sales[is_last])
        cars = sales.loc[:, :"region"].drop(columns="price")[::-1]
        book = self.file("cars", cars.assign(term_months=24, contract_rv=sales["price"] * 0.7))
        few = self.file("few", cars[: min(rows, 1000)])
        yield run(FILE, rows, "simulate", "--rows", rows, *out)
        yield run(FILE, rows, "init", history)
        yield run(LOAD, rows, "ingest", history)
        yield run(TRAINING, rows, "retrain")
        yield run(LOAD, int(is_last.sum()), "ingest, a month", month)
        yield run(FILE, 0, "status")
        yield run(TRAINING, rows, "retrain, monthly")
        yield run(LOAD, 0, "retrain, with nothing new")
        yield from (run(FILE, rows, name, book, *out) for name in ("value", "forecast", "portfolio"))
        yield run(FILE, min(rows, 1000), "explain", few)
        yield run(FILE, rows, "explain, one row", book, "--row", 1)
        yield run(FILE, 25 * int(is_last.sum()), "grid", month, *out)
        yield from (run(FILE, rows, f"export {table}", *out) for table in ("sales", "values"))
        yield run(TRAINING, 2 * rows, "backtest", "--origins", 2)
        yield run(TRAINING, rows, "rebuild", "v1")
        yield run(TRAINING, 4 * min(rows, 30_000), "study anomalies")
        yield run(FILE, 0, "adjust", "--change", 0.01, "--reason", "timing")
        yield from (run(FILE, 0, name, month) for name in ("withdraw", "reinstate"))
        yield from (run(FILE, 0, "rollback"), run(FILE, 0, "promote", "v2"), run(FILE, 0, "prune"))

    def batteries(self) -> Iterator[Timing]:
        count = max(self.rows // 10, 500)
        packs = retired_packs(count, seed=SEED)
        yield self.run(TRAINING, 6 * min(count, 8000), "battery train", self.file("pack-sales", packs))
        unsold = self.file("packs", packs.drop(columns=["price", "true_value", "true_error"]))
        yield self.run(FILE, count, "battery value", unsold, *self.out)
        yield self.run(FILE, count, "battery value --no-reasons", unsold, *self.out)

    def listings(self) -> Iterator[Timing]:
        adverts = Adverts.create(max(self.rows // 10, 200), SEED)
        crawls = pd.concat(map(adverts.on, range(-29, 1)))
        yield self.run(LOAD, len(crawls), "ingest --listings, 30 days", self.file("crawls", crawls))
        with Site(Adverts.create(max(self.rows // 100, 200), SEED + 1), scripts="none").served() as site:
            (self.home / "revalue.toml").write_text(site.settings)
            yield self.run(CRAWL, len(site.adverts.on(0)), "crawl")
            yield self.run(TRAINING, 8 * len(adverts.on(0)), "reprice")
        yield self.run(FILE, crawls["id"].nunique(), "export listings", *self.out)

    def upkeep(self) -> Iterator[Timing]:
        yield self.run(FILE, self.rows, "backup", "-o", self.folder / "backup.tar")
        restoring = timed("restore", self.folder / "backup.tar", "--home", self.folder / "restored")
        yield Timing("restore", self.rows, restoring["seconds"], FILE)
        yield from (self.run(FILE, 0, f"{name} list") for name in ("user", "token"))

    def all(self) -> list[Timing]:
        with with_servers(self.home):
            found = [*self.vehicles(), *self.batteries(), *self.listings(), *self.upkeep()]
        return [*found, *routes(self.home, self.folder / "cars.csv", self.folder / "packs.csv")]


def measure(full: bool) -> pd.DataFrame:
    """With `full`, the large workspace has the paper's size."""
    sizes = {}
    for size, rows in {"small": 2000, "large": 1_800_000 if full else 200_000}.items():
        with TemporaryDirectory() as name:
            timings = Trial(Path(name), rows).all()
        sizes[size] = pd.DataFrame(
            {"seconds": each.seconds, "of budget": each.seconds / each.budget.of(each.rows)} for each in timings
        ).set_axis([each.work for each in timings])
    table = pd.concat({f"{size},": found for size, found in sizes.items()}, axis=1)
    table = table.set_axis(table.columns.map(" ".join), axis=1)
    return table.loc[table.filter(like="budget").max(axis=1).sort_values().index[::-1]].reset_index(names="simulated")
