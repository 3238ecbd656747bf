"""The listing sets, and the crawl and reprice flows' stages without their servers."""

import json
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from benchmarks.splits import DATA, ROOT, sales
from revalue.expectations.crawls import check_crawl
from revalue.expectations.validation import validate
from revalue.listings import life, sightings
from revalue.listings.crawl import Crawl
from revalue.reading.delivery import read_sales
from revalue.reading.files import read_file
from revalue.reading.mapping import Features, Mapping, Source
from revalue.reprice import rounds, scores
from revalue.reprice.cars import Stock
from revalue.reprice.verdicts import verdicts
from revalue.settings import Settings
from revalue.store.listings import Book

DEFAULTS = Settings()


def file_crawls(file: Path, mapping: Mapping, as_of: str | None = None, source: str = "files") -> list[Crawl]:
    delivery = read_sales(file, mapping, pd.Timestamp(as_of) if as_of else None, Mapping())
    return sightings.crawls(validate(delivery, DEFAULTS.ingest), source)


def crawls_of(rows: pd.DataFrame, mapping: Mapping | None = None, source: str = "files") -> list[Crawl]:
    with TemporaryDirectory() as folder:
        rows.to_parquet(Path(folder, "crawls.parquet"), index=False)
        return file_crawls(Path(folder, "crawls.parquet"), mapping or Mapping(), source=source)


def booked(crawls: list[Crawl], book: Book | None = None, accept: bool = False) -> Book:
    book = book or Book(life.no_listings())
    for crawl in crawls:
        book = book.with_crawl(crawl, partial(check_crawl, settings=DEFAULTS, accept=accept), accept)
    return book


@dataclass(frozen=True)
class Repricing:
    stock: Stock
    rounds: list[rounds.Round]

    @classmethod
    def of(cls, book: Book, recrawled: Book | None = None, **reprice: object) -> "Repricing":
        settings = Settings.checked(reprice=reprice)
        stock, latest = (Stock.of(each.listings, each.market, settings) for each in (book, recrawled or book))
        first = rounds.first_round(stock)
        second = rounds.second_round(first, stock, latest.fresh)
        return cls(latest, [first, second, rounds.third_round(second, stock)])

    def verdicts(self) -> pd.DataFrame:
        return verdicts(scores.best(self.rounds), self.stock)


def autoscout24() -> list[Crawl]:
    mapping = Mapping.from_toml(ROOT / "examples" / "autoscout24-lu.toml")
    return file_crawls(DATA / "autoscout24-lu" / "crawls.parquet", mapping)


def che168() -> list[Crawl]:
    """With the paper's further columns. An electric car's power and torque are its motors'."""
    cells = read_file(DATA / "che168" / "che168.xlsx").astype("str")
    electric, mapping = cells["动力类型"] == "纯电动", Mapping.from_toml(ROOT / "examples" / "che168.toml")
    for engine, motor in (("最大功率(Ps)", "电机总功率(Ps)"), ("最大扭矩(N·m)", "电机总扭矩(N·m)")):
        cells[engine] = cells[engine].mask(electric, cells[motor])
    texts = ("电机类型", "电池类型", "前悬架类型", "后悬架类型")
    features = Features(
        numeric=(*mapping.features.numeric, "torque_nm"), categorical=mapping.features.categorical + texts
    )
    columns = mapping.columns | {"torque_nm": Source.model_validate("最大扭矩(N·m)")}
    return crawls_of(
        cells.assign(date="2024-06-18"), mapping.model_copy(update={"columns": columns, "features": features})
    )


def com58(days: pd.DatetimeIndex) -> tuple[list[Crawl], pd.DataFrame]:
    """The crawls that its listing histories imply on these days; and, by id, the day on which each car sold."""
    histories = pd.read_csv(DATA / "58com" / "listing_histories.csv.gz", dtype={"carid": str}).set_index("carid")
    listed, pulled, sold = (pd.to_datetime(histories[name]) for name in ("pushDate", "pullDate", "withdrawDate"))
    changes = [
        (car, pd.Timestamp(day), 10_000 * float(price))
        for car, row in histories.iterrows()
        for day, price in [(row["pushDate"], row["pushPrice"]), *json.loads(row["updatePriceTimeJson"]).items()]
    ]
    prices = pd.DataFrame(changes, columns=["id", "on", "price"]).sort_values("on", kind="stable")
    whole = sales("58com")
    cars = whole.train.drop(columns=["price", "date"]).assign(listed_on=whole.train["id"].map(listed))
    shown = [
        prices[(prices["on"] <= day) & (prices["id"].map(pulled) >= day)]
        .drop_duplicates("id", keep="last")
        .assign(date=day)
        for day in days
    ]
    rows = pd.concat(shown).drop(columns="on").merge(cars, on="id")
    return crawls_of(rows, Mapping(features=whole.features)), pd.DataFrame({"sold_on": sold})
