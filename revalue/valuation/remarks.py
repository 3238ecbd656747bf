"""The notes that go with a value: what is thin, unknown or far from the data."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from rapidfuzz import fuzz, process

from revalue.fields import VEHICLE
from revalue.model.cars import AGE, LOG_NEW_PRICE, MILEAGE, UNKNOWN, combine, distinct, usual
from revalue.model.pricer import Estimate, Pricer
from revalue.months import label, month_of
from revalue.reading.text import fold
from revalue.valuation.request import IDLE_KM_PER_YEAR, Request

FORECAST_AFTER_MONTHS = 3
MIN_HISTORY_MONTHS = 6  # what a replay needs before its first origin
HEAVY_KM_PER_YEAR = 60_000
ODD_NEW_PRICE_FACTOR = 3
MIN_LIKENESS = 70


def remark(request: Request, estimate: Estimate, pricer: Pricer) -> None:
    _names(request, estimate, pricer)
    why_not = request.notes.copy()
    _doubts(request, estimate, pricer)
    request.notes = np.where(estimate.supported, request.notes, why_not)


def _doubts(request: Request, estimate: Estimate, pricer: Pricer) -> None:
    rows, cars, schema = request.rows, estimate.cars, pricer.schema
    for name in schema.categorical:
        if name in VEHICLE and UNKNOWN in cars[name]:
            unknown = (cars[name] == UNKNOWN) & rows[name].notna().to_numpy()
            request.note(unknown, f"no sales with {name} '" + rows.loc[unknown, name] + "', so an average is used")
    request.note(estimate.guessed_new_price, "no new_price, so that of similar cars is used")
    request.note(estimate.guessed_equipment, "no known option in equipment, so those of similar cars are used")
    if schema.uses_new_price:
        odd = np.abs(cars[LOG_NEW_PRICE] - cars[usual(LOG_NEW_PRICE)]) > np.log(ODD_NEW_PRICE_FACTOR)
        request.note(odd, "new_price is far from that of similar cars; check its unit")
    else:
        above = np.exp(estimate.log_value) > rows["new_price"].to_numpy()
        request.note(above, "above its new_price, which the model does not use, as its sales had none")
    heavy = cars[MILEAGE] > np.minimum(pricer.backbone.last_knot(MILEAGE), HEAVY_KM_PER_YEAR * (cars[AGE] / 12 + 1))
    request.note(heavy, "very high mileage")
    idle = (cars[AGE] - estimate.ahead >= 12) & (cars[MILEAGE] < IDLE_KM_PER_YEAR * cars[AGE] / 12)
    request.note(idle, "very low mileage for its age; check its unit")
    request.note(cars[AGE] > pricer.backbone.last_knot(AGE), "older than the cars sold, so its curve is extended")
    request.note(
        month_of(rows["date"]) < schema.first_month,
        f"dated before the first sales ({label(schema.first_month)})",
    )

    tested = max(schema.last_month - schema.first_month + 1 - MIN_HISTORY_MONTHS, 0)

    def horizon(row: int) -> str:
        ahead = estimate.ahead[row]
        untested = f", beyond the {tested} that the history can test" * bool(ahead > tested)
        return f"forecast {ahead:.0f} months past the last sales ({label(schema.last_month)}){untested}"

    _note_each(request, estimate.ahead > FORECAST_AFTER_MONTHS, estimate.ahead, horizon)


def _names(request: Request, estimate: Estimate, pricer: Pricer) -> None:
    rows = request.rows
    if pricer.schema.has("trim") and (new_trim := ~estimate.unseen & (estimate.trim_sales == 0)).any():
        request.note(new_trim & rows["trim"].notna().to_numpy(), "no sales of this trim, so its model's are used")
    if not estimate.unseen.any():
        return
    titles, makes, models = (pricer.catalogue.models[name].to_numpy() for name in ("title", "make", "model"))
    cells = np.column_stack([rows[name].to_numpy(object, na_value="") for name in ("make", "model", "predecessor")])

    def borrowed(row: int) -> str:
        make, model, predecessor = cells[row]
        lenders = list(dict.fromkeys(estimate.lenders[row]))
        text = f"no sales of '{f'{make} {model}'.strip()}'" if model else "no model is given"
        if model:
            likeness = process.cdist([fold(model)], models, scorer=fuzz.ratio)[0]
            if make and pricer.schema.has("make"):
                likeness = np.minimum(likeness, process.cdist([fold(make)], makes, scorer=fuzz.ratio)[0])
                likeness += 0.01 * (makes == fold(make))
            if likeness.max() >= MIN_LIKENESS:
                text += f" (did you mean '{titles[likeness.argmax()]}'?)"
        if predecessor and fold(predecessor) != models[lenders[0]]:
            text += f", nor of its predecessor '{predecessor}'"
        if not estimate.supported[row]:
            return text + f", and no known make{' or new_price' * pricer.schema.uses_new_price} to go by"
        return text + ", so it borrows from " + ", ".join(titles[lender] for lender in lenders)

    kinds = combine(
        [*(pd.factorize(names)[0] for names in cells.T), *estimate.lenders.T, estimate.supported], len(rows)
    )
    _note_each(request, estimate.unseen, kinds, borrowed)


def _note_each(request: Request, where: np.ndarray, kinds: np.ndarray, write: Callable[[int], str]) -> None:
    """Writes one note for each kind of row, not for each row."""
    some, places = distinct(kinds[where])
    request.note(where, np.array([write(row) for row in np.flatnonzero(where)[some]], object)[places])
