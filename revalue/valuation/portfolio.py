"""A lease book's gain or loss at maturity: its mean, and its bad tail."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import ndtr, ndtri

from revalue.errors import InputError
from revalue.model.cars import MODEL
from revalue.model.outlook import MODEL_STEP_SD
from revalue.model.schema import is_any_of
from revalue.valuation.quote import Quote
from revalue.valuation.request import Request

PATHS = 10_000
SHOCKS = np.linspace(-4, 4, 13)  # the market at a contract's end, in standard deviations
YES, NO = ("yes", "y", "true", "1", "x"), ("no", "n", "false", "0", "")
MAX_MAKES = 200


@dataclass(frozen=True)
class Portfolio:
    summary: pd.DataFrame  # by scenario: the whole book, each year of maturity and each make
    contracts: pd.DataFrame  # every input row, with its forecast and its expected gain in each scenario

    def against(self, live: "Portfolio") -> pd.DataFrame:
        """The summary, with how far it stands from the live model's."""
        keys, risks = ["scenario", "by", "group"], ["expected_gain", "tail_loss"]
        ours, theirs = (book.summary.set_index(keys) for book in (self, live))
        return ours.join((ours[risks] - theirs[risks]).round(2).add_suffix("_change")).reset_index()


def check_contracts(request: Request) -> None:
    rows = request.rows
    request.fault(rows["contract_rv"].isna(), "no contract_rv")
    request.fault(rows["end_date"].isna() & rows["term_months"].isna(), "no end_date or term_months")
    unclear = ~is_any_of(rows["purchase_option"], YES + NO)
    request.fault(
        unclear, "cannot read purchase_option '" + rows.loc[unclear, "purchase_option"] + "'; write yes or no"
    )


def assess(
    ended: Quote, shifts: dict[str, np.ndarray], selling_cost: float, level: float
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The summary and the contracts. `shifts` are each scenario's, in log value."""
    contracts = ended.table()
    if contracts["value"].isna().all():
        first = f" The first: {contracts['note'].iloc[0]}." if len(contracts) else ""
        raise InputError(f"No contract in the book can be valued.{first}")
    book, summaries = Book(ended, selling_cost, level), {}
    for name, shift in shifts.items():
        summaries[name], gains = book.assess(shift)
        contracts[f"expected_gain_{name}"] = ended.money(ended.spread(gains))
    summary = pd.concat(summaries, names=["scenario"]).reset_index("scenario").reset_index(drop=True)
    return summary.round(ended.model.pricer.schema.decimals).assign(model_version=ended.model.version), contracts


class Book:
    """Given the market's path, contracts are independent but for their model's own luck.

    So each is priced in closed form at a few market levels, and only the market is simulated.
    """

    def __init__(self, quote: Quote, selling_cost: float, level: float) -> None:
        estimate, ranges, outlook = quote.estimate, quote.model.ranges, quote.model.pricer.outlook
        self._kept, self._net, self._level = estimate.supported, 1 - selling_cost, level
        rows, ahead = quote.valid.rows[self._kept], np.maximum(estimate.ahead[self._kept], 1)
        self._contract = rows["contract_rv"].to_numpy()
        self._buyable = is_any_of(rows["purchase_option"], YES)
        self._market_sd = np.sqrt(outlook.market_variance(ahead))
        self._model_sd = MODEL_STEP_SD * np.sqrt(ahead - 1)
        nothing = np.zeros(len(self._kept))
        own_sd = (ranges.offset(0.9, estimate, nothing) - ranges.offset(0.1, estimate, nothing)) / (2 * ndtri(0.9))
        self._own_sd = np.hypot(np.maximum(own_sd[self._kept], 1e-4), self._model_sd)
        adjusted = estimate.log_value + (0 if quote.adjustment is None else np.log1p(quote.adjustment))
        self._log_mean = (adjusted + ranges.log_mean_over_median(estimate))[self._kept] + self._model_sd**2 / 2

        horizons, self._horizon = np.unique(ahead, return_inverse=True)
        self._paths, self._noise = _paths(horizons, outlook.step_sd, outlook.drift_sd)
        self._models = pd.factorize(estimate.cars.key(MODEL)[self._kept])[0]
        makes = rows["make"].fillna("unknown")
        makes = makes.groupby(makes.str.lower()).transform("first")
        makes = makes.where(makes.isin(makes.value_counts().index[:MAX_MAKES]), "other")
        groupings = {"book": pd.Series("all", rows.index), "maturity": rows["date"].dt.year, "make": makes}
        self._groupings = {by: pd.factorize(groups, sort=True) for by, groups in groupings.items()}

    def assess(self, shift: np.ndarray) -> tuple[pd.DataFrame, np.ndarray]:
        """The summary, and each estimated contract's expected gain, under a scenario's shift in log value."""
        log_mean = self._log_mean + shift[self._kept]
        overall = log_mean + self._market_sd**2 / 2
        expected, _ = self._gain(overall[:, None], np.hypot(self._own_sd, self._market_sd))
        means, variances = self._gain(log_mean[:, None] + self._market_sd[:, None] * SHOCKS, self._own_sd)
        # A model's own luck is shared by its cars, so it is counted by model, in place of once for each car.
        middle = len(SHOCKS) // 2
        luck = (means[:, middle] - means[:, middle - 1]) / (self._market_sd * np.diff(SHOCKS)[0]) * self._model_sd
        horizons, everyone = self._paths.shape[1] // len(SHOCKS), np.arange(len(luck))
        summaries = []
        for by, (groups, names) in self._groupings.items():
            cell = sparse.csr_array(
                (np.ones(len(luck)), (groups * horizons + self._horizon, everyone)),
                (len(names) * horizons, len(luck)),
            )
            mean, variance = (self._paths @ (cell @ each).reshape(len(names), -1).T for each in (means, variances))
            shared = (sparse.coo_array((luck, (groups, self._models))).tocsr() ** 2).sum(axis=1) - np.bincount(
                groups, luck**2
            )
            gains = mean + np.sqrt(np.maximum(variance + shared, 0)) * self._noise[:, None]
            worst = np.sort(gains, axis=0)[: max(round(PATHS * (1 - self._level)), 1)]
            columns = {
                "by": by,
                "group": names.astype(str),
                "contracts": np.bincount(groups),
                "contract_rv": np.bincount(groups, self._contract),
                "expected_value": np.bincount(groups, np.exp(overall)),
                "expected_gain": np.bincount(groups, expected[:, 0]),
                "value_at_risk": -worst[-1],
                "tail_loss": -worst.mean(axis=0),
            }
            summaries.append(pd.DataFrame(columns))
        each_contract = np.full(len(self._kept), np.nan)
        each_contract[self._kept] = expected[:, 0]
        return pd.concat(summaries, ignore_index=True), each_contract

    def _gain(self, log_mean: np.ndarray, sd: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Mean and variance at a lognormal price. A lessee who may buy does so when the car is worth more."""
        contract, sd, buyable = self._contract[:, None], sd[:, None], self._buyable
        returned = np.ones((3, *log_mean.shape))
        edge = (np.log(contract[buyable]) - log_mean[buyable]) / sd[buyable] + sd[buyable] / 2
        returned[:, buyable] = [ndtr(edge - power * sd[buyable]) for power in range(3)]
        net = self._net * np.exp(log_mean)
        mean = net * returned[1] - contract * returned[0]
        square = net**2 * np.exp(sd**2) * returned[2] - 2 * net * contract * returned[1] + contract**2 * returned[0]
        return mean, square - mean**2


def _paths(horizons: np.ndarray, step_sd: float, drift_sd: float) -> tuple[sparse.csr_array, np.ndarray]:
    """Market paths, as weights on `SHOCKS` at each horizon; and a draw of the book's own noise for each."""
    random = np.random.default_rng(0)
    steps = random.normal(size=(PATHS, len(horizons))) * step_sd * np.sqrt(np.diff(horizons, prepend=0))
    moves = steps.cumsum(axis=1) + random.normal(size=(PATHS, 1)) * drift_sd * horizons
    place = np.interp((moves - moves.mean(axis=0)) / moves.std(axis=0), SHOCKS, np.arange(len(SHOCKS)))
    below = np.minimum(place.astype(int), len(SHOCKS) - 2)
    columns, share = below + np.arange(len(horizons)) * len(SHOCKS), place - below
    layout = (np.hstack([columns, columns + 1]).ravel(), np.arange(PATHS + 1) * 2 * len(horizons))
    weights = sparse.csr_array((np.hstack([1 - share, share]).ravel(), *layout), (PATHS, len(horizons) * len(SHOCKS)))
    return weights, random.normal(size=PATHS)
