"""What a model lost because its sales lacked something."""

from revalue.model.cars import AGE
from revalue.model.outlook import MIN_SEASON_MONTHS
from revalue.model.pricer import Pricer
from revalue.model.regression import ASSUMED_YEARLY_AGEING


def limits(pricer: Pricer, tested_out_of_time: bool) -> list[str]:
    schema, months = pricer.schema, len(pricer.outlook.months)
    one_age = not any(table.variable == AGE for table in pricer.backbone.tables)
    losses = {
        "No new prices: the model learns prices, not ratios, and is weaker on new models.": not schema.uses_new_price,
        "No model names: there are no model or trim effects, and no embedding.": not schema.has("model"),
        "One month of sales: there is no market index, and forecasts hold the market flat.": months == 1,
        f"Under {MIN_SEASON_MONTHS} months of sales: forecasts have no season.": 1 < months < MIN_SEASON_MONTHS,
        "No split by time: the back-test is on random cars, and says nothing of next month.": not tested_out_of_time,
        f"Every car is of one age: ageing is assumed to cost {ASSUMED_YEARLY_AGEING:.0%} a year.": one_age,
    }
    return [text for text, lost in losses.items() if lost]
