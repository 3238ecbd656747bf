"""From checked files, stored sales or a study's own table to the rows that it runs on."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from revalue.cleanse.scope import out_of_scope
from revalue.errors import InputError
from revalue.fields import VEHICLE
from revalue.lab.options import Options
from revalue.lab.splits import UNIT
from revalue.lab.study import Bench, Study
from revalue.listings.titles import with_names
from revalue.model.cars import car_key
from revalue.model.series import no_series
from revalue.reading.delivery import Checked, check_market
from revalue.reading.mapping import Mapping
from revalue.reading.text import header_key
from revalue.settings import Settings
from revalue.training import Context

FOLDER = "_folder"  # of each row's file


def of_files(files: list[Checked], settings: Settings, options: Options, cache: Path) -> Bench:
    deliveries = [checked.delivery for checked in files]
    market = deliveries[0].mapping
    for delivery in deliveries:
        check_market(str(delivery.path), delivery.mapping, market)
    tables = [
        (each.rows.assign(**{FOLDER: str(each.path.parent)}), each.others, checked.reasons.reindex(each.rows.index))
        for each, checked in zip(deliveries, files, strict=True)
    ]
    rows, others, reasons = (pd.concat(parts, ignore_index=True) for parts in zip(*tables, strict=True))
    origin = ", ".join(delivery.path.name for delivery in deliveries)
    context = Context(Mapping(**market.model_dump(include={"currency", "basis", "features"})), no_series(), settings)
    bench = Bench(origin, rows, context, options, cache, others)
    return bench.without(_all(reasons.dropna().index, "rejected when read"))


def of_stored(sales: pd.DataFrame, context: Context, options: Options, cache: Path) -> Bench:
    rows = sales[[*VEHICLE, *context.market.features.names]]
    return Bench("the stored sales", rows, context, options, cache, rows[[]])


def of_table(origin: str, rows: pd.DataFrame, settings: Settings, options: Options, cache: Path) -> Bench:
    rows = rows.reset_index(drop=True).assign(**{UNIT: np.arange(len(rows))})
    return Bench(origin, rows, Context(Mapping(), no_series(), settings), options, cache, rows[[]])


def column(bench: Bench, name: str) -> pd.Series | None:
    """One of the file's other columns, in any spelling."""
    found = [header for header in bench.others if header_key(header) == header_key(name)]
    cells = bench.others.loc[bench.rows.index, found].dropna(axis=1, how="all")
    return cells.iloc[:, 0] if cells.shape[1] else None


def named(bench: Bench, names: pd.DataFrame) -> Bench:
    titles = column(bench, "title")
    return bench if titles is None else replace(bench, rows=with_names(bench.rows, titles, names))


def ready(study: Study, markets: list[Bench]) -> Bench:
    if study.two_markets and len(markets) != 2:
        raise InputError("This study needs two markets. Give two files, or one file beside the stored sales.")
    by_size = sorted(markets, key=lambda bench: len(bench.rows))
    bench, *larger = [_sampled(bench if study.read else _in_scope(bench)) for bench in by_size]
    return study.prepare(replace(bench, donor=larger[0] if larger else None))


def _in_scope(bench: Bench) -> Bench:
    repeats = bench.rows.duplicated(bench.rows.columns.difference(["id", FOLDER]))
    bench = bench.without(_all(bench.rows.index[repeats], "repeats another row"))
    bench = bench.without(out_of_scope(bench.rows, bench.context.settings.scope))
    return replace(bench, rows=bench.rows.assign(**{UNIT: car_key(bench.rows)}))


def _sampled(bench: Bench) -> Bench:
    spare = np.random.default_rng(bench.seed).permutation(bench.rows.index)[bench.options.rows :]
    return bench.without(_all(pd.Index(spare), f"not in the random sample of --rows {bench.options.rows}"))


def _all(index: pd.Index, reason: str) -> pd.Series:
    return pd.Series(reason, index, "str")
