"""The workspace's tables, kept in memory between requests, and searched by words."""

from functools import lru_cache

import numpy as np
import pandas as pd

from revalue.fields import NAMES
from revalue.store import listings
from revalue.store.exporting import export
from revalue.store.workspace import Workspace


@lru_cache(8)
def _kept(workspace: Workspace, table: str, version: str | None, _stamp: int | None) -> pd.DataFrame:
    return export(workspace, table, version).reset_index(drop=True)


def published(workspace: Workspace, table: str, version: str) -> pd.DataFrame:
    return _kept(workspace, table, version, None)


def stored(workspace: Workspace, table: str, committed_by: str) -> pd.DataFrame:
    return _kept(workspace, table, None, workspace.tables.version(committed_by))


@lru_cache(1)
def _listed_currency(workspace: Workspace, _stamp: int | None) -> str | None:
    return listings.listed_currency(workspace.tables)


def listed_currency(workspace: Workspace) -> str | None:
    return _listed_currency(workspace, workspace.tables.version("crawls"))


def searchable(rows: pd.DataFrame) -> pd.DataFrame:
    """With each name held once, so that a search of a million rows reads a few hundred."""
    return rows.astype(dict.fromkeys(rows.columns.intersection([*NAMES, "battery_type"]), "category"))


def search(rows: pd.DataFrame, words: str) -> pd.DataFrame:
    """The rows that hold every word, in any of their columns of text."""
    for word in words.split():
        texts = rows.select_dtypes(["str", "category"]).items()
        holds = [cells.str.contains(word, case=False, regex=False, na=False) for _, cells in texts]
        rows = rows[np.any(holds, axis=0)] if holds else rows[:0]
    return rows
