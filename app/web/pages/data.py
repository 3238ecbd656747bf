"""The stored sales: search, add and withdraw them, and see what was rejected."""

from functools import lru_cache
from typing import Any, Literal

import pandas as pd
from fastapi import APIRouter, HTTPException, Response

from revalue.app.web import tables
from revalue.app.web.forms import Cells
from revalue.app.web.rendering import Money, Paged, PageNumber, Search
from revalue.app.web.uploads import kinds_on
from revalue.app.web.visits import Analyst, Visit
from revalue.fields import AGE_FIELDS, FACTORS, FIELDS, LEASE_FIELDS, NAMES, TRAINING_NEEDS, Asset
from revalue.reading.rows import all_fields
from revalue.store.ledger import Event, Ledger
from revalue.store.withdrawals import mark_sale, sales_by_key
from revalue.store.workspace import Workspace

SHOWN = ["id", "date", *NAMES, "model_year", "mileage_km", "battery_type", *FACTORS[:3], "health", "price"]
NOT_ASKED = {*LEASE_FIELDS, "predecessor", "age_months"}
router = APIRouter(prefix="/data")


@lru_cache(2)
def _kept_sales(workspace: Workspace, events: tuple[Event, ...]) -> pd.DataFrame:
    columns = [name for name in (*SHOWN, "vehicle_id") if name in FIELDS[workspace.asset]]
    return tables.searchable(sales_by_key(workspace, Ledger(events), columns).filter(columns))


class Store:
    def __init__(self, visit: Visit, asset: Asset) -> None:
        self._visit, self.workspace = visit, visit.site.workspace(asset)
        self.ledger = Ledger.read(self.workspace.tables)

    @property
    def sales(self) -> pd.DataFrame:
        events = self.ledger.events
        last = max((place for place, event in enumerate(events) if not event.key), default=-1)
        return _kept_sales(self.workspace, events[: last + 1])  # withdrawing one sale does not read them all again

    def sale(self, key: int) -> pd.DataFrame:
        rows = sales_by_key(self.workspace, self.ledger, key=[key]) if abs(key) < 2**63 else pd.DataFrame()
        if rows.empty:
            raise HTTPException(404, "There is no such sale among the files that count.")
        return rows

    def page(self, name: str, **context: Any) -> Response:
        money = Money(self.ledger.market.currency)
        return self._visit.page(f"data/{name}.html", asset=self.workspace.asset, money=money, **context)


@router.get("")
def sales(visit: Analyst, q: Search = "", page: PageNumber = 1, asset: Asset = "vehicle") -> Response:
    store = Store(visit, asset)
    rows = tables.search(store.sales, q)
    return store.page("sales", found=Paged.of(rows, page, ~rows.index.isin(list(store.ledger.withdrawn_rows))))


@router.get("/withdrawn")
def withdrawn(visit: Analyst, page: PageNumber = 1, asset: Asset = "vehicle") -> Response:
    store = Store(visit, asset)
    acts = {
        key: {"at": pd.Timestamp(act.at), "by": act.by, "reason": act.reason}
        for key, act in store.ledger.withdrawn_rows.items()
    }
    rows = store.sales[store.sales.index.isin(list(acts))].filter(SHOWN)
    rows = rows.join(pd.DataFrame(acts, ["at", "by", "reason"]).T)
    rows = rows.sort_values("at", ascending=False).rename(columns={"at": "withdrawn_on"})
    return store.page("withdrawn", found=Paged.of(rows, page))


@router.get("/sales/{key}")
def sale(visit: Analyst, key: int, asset: Asset = "vehicle") -> Response:
    store = Store(visit, asset)
    row = store.sale(key).iloc[0]
    return store.page(
        "sale",
        key=key,
        cells=row.filter(FIELDS[asset]).dropna(),
        origin=f"Row {row['row']:,} of {store.ledger.batches[row['batch']].file}",
        acts=[event for event in store.ledger.events if event.key == str(key)],
        is_out=key in store.ledger.withdrawn_rows,
    )


@router.post("/sales/{key}/{action}")
def mark(visit: Analyst, key: int, action: Literal["withdrawn", "reinstated"], asset: Asset = "vehicle") -> Response:
    store = Store(visit, asset)
    mark_sale(store.workspace, key, store.sale(key)["batch"].iloc[0], action, visit.person.email, visit.reason)
    return visit.go(f"/data/sales/{key}?asset={asset}", f"The sale is {action}. The next retrain takes that in.")


@router.get("/rejected")
def rejected(visit: Analyst, q: Search = "", page: PageNumber = 1, asset: Asset = "vehicle") -> Response:
    store = Store(visit, asset)
    rows = tables.stored(store.workspace, "rejected", "batches")[::-1].filter(["file", "row", "reason", *SHOWN])
    return store.page("rejected", found=Paged.of(tables.search(rows, q), page))


@router.get("/upload")
def upload(visit: Analyst, asset: Asset = "vehicle") -> Response:
    store, kinds = Store(visit, asset), kinds_on("/data")
    recent = visit.site.jobs.recent([*kinds, "batch"])
    return store.page("upload", kinds=kinds, batches=list(store.ledger.batches.values())[::-1], jobs=recent)


@router.post("/batches/{name}/{verb}")
def mark_batch(visit: Analyst, name: str, verb: Literal["withdraw", "reinstate"], asset: Asset = "vehicle") -> Response:
    batch = Store(visit, asset).ledger.find(name)
    options = [f"--reason={visit.reason}", f"--asset={asset}"]
    return visit.run(visit.new_job("batch", f"{verb.capitalize()} {batch.file}"), verb, batch.batch, *options)


@router.api_route("/new", methods=["GET", "POST"])
def add(visit: Analyst, asset: Asset = "vehicle") -> Response:
    store = Store(visit, asset)
    market, required = store.ledger.market, [need[0] for need in TRAINING_NEEDS[asset] if len(need) == 1]
    fields = [field for name, field in all_fields(market, FIELDS[asset]).items() if name not in NOT_ASKED]
    form = Cells(fields, visit.sent, market.currency, required)
    if not (visit.sent and form.passes(one_of=AGE_FIELDS)):
        return store.page("new", form=form, first=[*required, *NAMES, *AGE_FIELDS, "new_price", "id"])
    job = visit.new_job("sales", "A sale added by hand")
    pd.DataFrame([form.row]).to_parquet(visit.site.jobs.folder(job) / "input" / "by-hand.parquet")
    return visit.run(job, "ingest", "by-hand.parquet", f"--asset={asset}")
