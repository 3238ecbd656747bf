"""The `listings` table, and `crawls`, which records each crawl. Writing to `crawls` commits one."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import pandas as pd

from revalue.errors import InputError
from revalue.health.checks import Check
from revalue.listings import life
from revalue.listings.crawl import Crawl, CrawlRecord, keys
from revalue.reading.mapping import Features, Mapping
from revalue.store.history import packed, with_features
from revalue.store.ledger import Ledger
from revalue.store.tables import Tables

LISTING_TABLES = ("listings", "crawls", "repricings")
Checker = Callable[[Crawl, pd.DataFrame, list[CrawlRecord]], tuple[Check, ...]]


@dataclass(frozen=True)
class Book:
    """Every listing and every crawl's record, at one moment."""

    listings: pd.DataFrame
    records: tuple[CrawlRecord, ...] = ()
    version: int | None = None  # of `listings`

    @classmethod
    def read(cls, tables: Tables) -> "Book":
        records, version = _records(tables)
        book = cls(life.no_listings(), records, version)
        if version is None:
            return book
        rows = with_features(tables.read("listings", at=version), book.market.features)
        return replace(book, listings=rows.set_axis(keys(rows["source"], rows["id"])).sort_index())

    @property
    def market(self) -> Mapping:
        """The listings' currency, and every feature that a source has declared."""
        markets = [record.market for record in self.records if record.stored]
        kinds = {name: kind for each in markets for kind, names in each.features for name in names}
        features = {kind: tuple(name for name in kinds if kinds[name] == kind) for kind in Features.model_fields}
        currency = next((each.currency for each in markets if each.currency), None)
        return Mapping(currency=currency, basis="asking", features=Features(**features))

    def known_market(self, tables: Tables) -> Mapping:
        """What a new crawl must agree with. Listings are asking prices, whatever the sales' basis is."""
        return Mapping(currency=self.market.currency or Ledger.read(tables).market.currency, basis="asking")

    def cards(self, source: str) -> dict[str, str]:
        return self.listings[self.listings["source"] == source].set_index("id")["card"].dropna().to_dict()

    def with_crawl(self, crawl: Crawl, check: Checker, accept: bool = False) -> "Book":
        """The same book, if this crawl was loaded before."""
        date, digest = f"{crawl.day:%Y-%m-%d}", crawl.digest
        earlier = [record for record in self.records if record.source == crawl.source]
        latest = max((record.date for record in earlier if record.stored), default="")
        twins = [record for record in earlier if (record.date, record.digest) == (date, digest)]
        # A site is judged afresh each time; a file only if a person now accepts it.
        if twins and not crawl.counts and not (accept and twins[-1].failures and date >= latest):
            return self
        if date < latest:
            raise InputError(
                f"A crawl of {crawl.source} is dated {date}, but its listings already run to {latest}. "
                "Nothing was stored. Load a source's crawls in order of date, or give another site its own --source."
            )
        prices, reasons = crawl.rows["price"].dropna(), crawl.rows["left_out"].str.replace(r" \(.*", "", regex=True)
        record = CrawlRecord(
            source=crawl.source,
            date=date,
            digest=digest,
            whole=crawl.whole,
            rows=len(crawl.rows),
            left_out=reasons.value_counts().to_dict(),
            median_price=prices.median() if len(prices) else None,
            filled=crawl.filled,
            checks=check(crawl, self.listings, earlier),
            accepted=accept,
            market=crawl.market,
            counts=crawl.counts,
        )
        listings, changes = life.update(self.listings, crawl, record.complete) if record.stored else (self.listings, {})
        return replace(self, listings=listings, records=(*self.records, record.model_copy(update={"changes": changes})))

    def commit(self, tables: Tables, before: "Book") -> list[CrawlRecord]:
        """Store the crawls added since `before`, all or none, and give their records."""
        added, version = list(self.records[len(before.records) :]), before.version
        if any(record.stored for record in added):
            names = list(self.market.features.names)
            others = packed(self.listings[names].astype("str"))
            tables.replace("listings", self.listings.drop(columns=names).assign(other=others))
            version = tables.version("listings")
        if added:
            rows = _summary(added).assign(record=[record.model_dump_json(by_alias=True) for record in added])
            places = range(len(before.records), len(self.records))
            tables.append("crawls", rows.assign(sequence=places, listings_version=-1 if version is None else version))
        return added


def listed_currency(tables: Tables) -> str | None:
    return Book(life.no_listings(), _records(tables)[0]).market.currency


def failing_crawls(tables: Tables) -> list[str]:
    latest = {record.source: record for record in _records(tables)[0] if record.whole}
    return [record.trouble for record in latest.values() if record.failures]


def exported(tables: Tables, table: str) -> pd.DataFrame:
    if table == "crawls":
        return _summary(list(_records(tables)[0]))
    if table == "repricings":
        rows = tables.read(table)
        return rows.sort_values(["source", "id"]) if len(rows) else pd.DataFrame(columns=["id", "price", "value"])
    rows = Book.read(tables).listings.drop(columns="card")
    always = ("id", "date", "price", *life.LIFE)
    return rows[[name for name in rows if name in always or rows[name].notna().any()]].assign(
        days_listed=life.days_listed(rows)
    )


def _records(tables: Tables) -> tuple[tuple[CrawlRecord, ...], int | None]:
    rows = tables.read("crawls", ["sequence", "record", "listings_version"])
    if rows.empty:
        return (), None
    records, version = rows.sort_values("sequence")["record"], int(rows["listings_version"].max())
    return tuple(map(CrawlRecord.model_validate_json, records)), None if version < 0 else version


def _summary(records: list[CrawlRecord]) -> pd.DataFrame:
    def told(record: CrawlRecord, outcome: str) -> str:
        return " ".join(f"{check.name}: {check.detail}" for check in record.checks if check.outcome == outcome)

    rows = [
        (
            *(record.source, record.date, record.rows, sum(record.left_out.values()), record.complete, record.stored),
            *(record.changes.get(name, 0) for name in ("new", "changed price", "back", "gone")),
            *(told(record, outcome) for outcome in ("failed", "alert")),
        )
        for record in records
    ]
    names = "source date rows left_out complete stored new changed_price back gone failed alerts"
    return pd.DataFrame(rows, columns=names.split())
