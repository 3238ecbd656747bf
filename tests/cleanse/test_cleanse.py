import numpy as np
import pytest

from benchmarks.product import context
from benchmarks.robustness import corrupted
from revalue import InputError
from revalue.cleanse.scope import in_scope
from revalue.reading.mapping import Features
from revalue.settings.training import Scope
from revalue.training import screen


def test_scope_rules_keep_lease_rental_and_fleet_cars(sales):
    rows = sales.head(100).assign(usage="private")
    rows.loc[:4, "usage"] = ["lease", "Rental", "fleet", "TAXI", "truck"]
    rows.loc[5, "price"] = rows.loc[5, "new_price"] + 1
    rows.loc[6, ["registered_on", "mileage_km"]] = [rows.loc[6, "date"] - np.timedelta64(400, "D"), 300_000]
    kept, reasons = in_scope(rows, Scope())
    assert len(kept) == 96
    assert reasons.to_dict() == {
        3: "commercial vehicle",
        4: "commercial vehicle",
        5: "price above the new price",
        6: "over 200,000 km a year",
    }


def test_too_few_sales_say_why(sales):
    with pytest.raises(InputError, match="100 left out as price above the new price"):
        in_scope(sales.head(100).assign(new_price=1.0), Scope())


@pytest.mark.parametrize("share", [0.01, 0.05])
def test_the_share_flagged_follows_the_wrong_prices(sales, share):
    spoilt, wrong = corrupted(sales[~sales["true_error"]], share)
    flagged = screen(spoilt, context(Features())).flagged
    assert flagged[wrong].mean() > 0.95
    assert flagged[~wrong].mean() < 0.005


def test_a_rare_car_at_a_fair_price_is_not_flagged(sales):
    rows = sales[~sales["true_error"]].reset_index(drop=True)
    rare = rows.index[::1000]
    rows.loc[rare, "model"] = [f"Exotic {number}" for number in rare]
    rows.loc[rare, ["price", "new_price"]] *= 8
    assert not screen(rows, context(Features())).flagged[rare].any()
