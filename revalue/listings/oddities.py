"""Listings that are not what they say, by rules that know no site, make or model."""

import pandas as pd

from revalue.cleanse.scope import first_broken
from revalue.model.schema import folded_cells

TEST, PLACEHOLDER, STRAY = "a test listing", "a placeholder price or mileage", "its title names another model"
_TEST = r"\b(?:test|dummy|fake)[ _-]?(?:listing|ad|advert|inserat|anzeige|annonce)\b|do not buy|测试车源"
_PLACEHOLDERS = [123_456, 1_234_567, 999_999, 9_999_999]
MIN_SEARCH_ROWS = 10


def oddities(rows: pd.DataFrame) -> pd.Series:
    """A reason, or nothing, for each row of one crawl."""
    titles = rows["title"].fillna(rows["trim"])
    rules = {
        TEST: titles.str.contains(_TEST, case=False),
        PLACEHOLDER: rows[["price", "mileage_km"]].isin(_PLACEHOLDERS).any(axis=1),
        STRAY: _strays(titles, rows["make"], rows["model"]),
    }
    return first_broken(rules, rows.index).reindex(rows.index)


def _strays(*columns: pd.Series) -> pd.Series:
    """Where titles run "make model …", a search has gone astray if its titles go on in many other ways.

    One model under another name ("3 Series", titled "320d") is no stray: its titles agree with each other.
    """
    texts = zip(*map(folded_cells, columns), strict=True)
    judged = pd.DataFrame(
        [
            (row, f"{make} {model}", title[len(make) :][:2], title[len(make) :].startswith(model[0]))
            for row, (title, make, model) in zip(columns[0].index, texts, strict=True)
            if make and model and title.startswith(make)
        ],
        columns=["row", "search", "opening", "agrees"],
    ).astype({"agrees": bool})
    searches = judged.groupby("search")["agrees"]
    size, alike = searches.transform("size"), judged.groupby(["search", "opening"])["agrees"].transform("size")
    scattered = alike.groupby(judged["search"]).transform("max") < size / 2
    astray = (
        (size >= MIN_SEARCH_ROWS) & (searches.transform("mean") < 0.5) & scattered & (searches.mean().median() > 0.9)
    )
    return columns[0].index.to_series().isin(judged["row"][astray & ~judged["agrees"]])
