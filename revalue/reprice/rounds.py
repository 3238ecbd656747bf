"""The three rounds. Validation and test cars go through them too, but never train, and never lend a price."""

from dataclasses import dataclass

import pandas as pd

from revalue.fields import GROUP
from revalue.reprice.cars import ASKED, FIRST, PART, Stock
from revalue.reprice.learners import learn
from revalue.reprice.neighbours import group_keys, nearest


@dataclass(frozen=True)
class Round:
    number: int
    cars: pd.DataFrame  # with the price that this round takes, and a `value` from a model that never saw the car
    untouched: pd.DataFrame  # the first crawl's validation and test cars, at their observed prices, with a `value`

    def off_by_over(self, share: float) -> pd.Series:
        return (self.cars["value"] - self.cars[ASKED]).abs() > share * self.cars[ASKED]


def first_round(stock: Stock) -> Round:
    return _fit(1, stock.cars, stock)


def flagged(first: Round, stock: Stock) -> pd.DataFrame:
    return first.cars[first.off_by_over(stock.context.settings.reprice.flag_above)]


def groups_to_recrawl(flags: pd.DataFrame) -> dict[str, list[tuple[str, ...]]]:
    """By source."""
    groups = flags[flags["gone_on"].isna()][["source", *GROUP]].fillna("").drop_duplicates()
    return {str(source): sorted(map(tuple, rows[list(GROUP)].to_numpy())) for source, rows in groups.groupby("source")}


def corrected(first: Round, stock: Stock, fresh: pd.DataFrame) -> pd.DataFrame:
    """Round 2's cars. A recrawled car that is new, or has a new price, stands at its observed price."""
    flags = flagged(first, stock)
    # Groups that only a held-out car led to must not add training rows.
    led_to = group_keys(fresh).isin(group_keys(flags[flags[PART] == "train"]))
    fresh = fresh[led_to | (fresh[PART] != "train")]
    news = fresh[fresh[ASKED] != first.cars[ASKED].reindex(fresh.index)].assign(**{FIRST: False})
    flags = flags[~flags.index.isin(news.index)]
    lenders = fresh[(fresh[PART] == "train") & ~fresh.index.isin(flags.index)]
    neighbours = nearest(flags, lenders, (*GROUP, "model")).fillna(nearest(flags, lenders))
    lent = lenders[ASKED].reindex(neighbours).set_axis(flags.index).fillna(flags["value"])
    cars = first.cars.assign(price=((flags["value"] + lent) / 2).reindex(first.cars.index).fillna(first.cars["price"]))
    return pd.concat([cars[~cars.index.isin(news.index)], news]).sort_index()


def second_round(first: Round, stock: Stock, fresh: pd.DataFrame) -> Round:
    return _fit(2, corrected(first, stock, fresh), stock)


def third_round(second: Round, stock: Stock) -> Round:
    leaves = second.cars[FIRST] & second.off_by_over(stock.context.settings.reprice.drop_above)
    return _fit(3, second.cars[~leaves], stock)


def _fit(number: int, cars: pd.DataFrame, stock: Stock) -> Round:
    trains, held = cars[PART] == "train", stock.cars[stock.cars[PART] != "train"]
    model, values = learn(cars[trains], stock.context), pd.Series(float("nan"), cars.index)
    values[~trains] = model.values(cars[~trains])
    if number < 3:
        values[trains] = model.out_of_fold()
    return Round(number, cars.assign(value=values), held.assign(value=model.values(held)))
