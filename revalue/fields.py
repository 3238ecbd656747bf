"""Every column that revalue knows, once: type, unit, range, header aliases and monotone direction."""

from dataclasses import dataclass, replace
from math import inf
from typing import Literal

Asset = Literal["vehicle", "battery"]
Kind = Literal["number", "text", "date"]
# name: says which car it is; spec: fixed at the factory; use: differs between two cars of one trim.
Role = Literal["name", "spec", "use", "record"]


@dataclass(frozen=True)
class Field:
    name: str
    kind: Kind
    role: Role = "record"
    unit: str = ""
    low: float = -inf
    high: float = inf
    direction: int = 0  # -1: the RV ratio, or a pack's price, never rises with it; +1: it never falls
    aliases: str = ""  # headers, split by "|", that `revalue init` proposes for it

    @property
    def bounded(self) -> bool:
        return self.low > -inf

    @property
    def range_text(self) -> str:
        return f"{self.low:.12g} to {self.high:.12g}"


def _registry(*fields: Field) -> dict[str, Field]:
    return {field.name: field for field in fields}


def _money(name: str, aliases: str, direction: int = 0) -> Field:
    return Field(name, "number", unit="money", low=0.001, high=1e11, direction=direction, aliases=aliases)


MAX_TERM_MONTHS = 84

# fmt: off
VEHICLE = _registry(
    Field("id", "text", aliases="saleid|listingid|carid|refid|cid|reference|adid"),
    Field("date", "date", aliases="saledate|solddate|soldon|tradetime|purchdate|scrapedon|crawldate|日期"),
    _money("price", "saleprice|soldprice|sellingprice|askingprice|vehbcost|preis|prix|报价|价格"),
    Field("channel", "text", "use", aliases="auction|sellertype"),
    Field("region", "text", "use", aliases="state|city|cityid|vnst|location|所在地"),
    Field("vehicle_id", "text", aliases="vin|chassis"),
    _money("new_price", "msrp|listprice|originalprice|neupreis|新车价", direction=-1),
    Field("make", "text", "name", aliases="brand|manufacturer|maker|marke|厂商|品牌"),
    Field("model", "text", "name", aliases="serial|series|modell|makemodel|车系"),
    Field("trim", "text", "name", aliases="variant|version|grade|derivative|名称"),
    Field("model_year", "number", low=1900, high=2100, direction=1, aliases="year|vehyear|baujahr|年份"),
    Field("fuel", "text", "spec", aliases="fueltype|oiltype|powertrain|动力类型"),
    Field("gearbox", "text", "spec", aliases="transmission|gearingtype|变速箱"),
    Field("body", "text", "spec", aliases="bodytype|bodystyle|submodel"),
    Field("segment", "text", "spec", aliases="class|size|级别"),
    Field("power_kw", "number", "spec", "kw", 1, 2000, aliases="power|hpkw|horsepower|hp|最大功率"),
    Field("engine_l", "number", "spec", "l", 0, 20,
          aliases="enginesize|displacement|displacementcc|enginecc|enginecapacity|排量"),
    Field("battery_kwh", "number", "spec", "kwh", 0, 300, aliases="batterycapacity|电池容量"),
    Field("equipment", "text", aliases="options|extras"),
    Field("registered_on", "date",
          aliases="registerdate|registrationdate|firstregistration|regdate|erstzulassung|上牌时间"),
    Field("age_months", "number", unit="months", low=0, high=1500, direction=-1, aliases="age"),
    Field("mileage_km", "number", unit="km", low=0, high=3e6, direction=-1,
          aliases="mileage|odometer|km|kilometers|kilometres|miles|vehodo|表显里程"),
    Field("usage", "text", "use", aliases="use|usetype"),
    Field("owners", "number", "use", low=0, high=50, aliases="previousowners|transfercount|过户次数"),
    Field("condition", "text", "use"),
    Field("battery_health", "number", "use", "share", 0.1, 1.1, direction=1, aliases="soh|stateofhealth"),
    Field("predecessor", "text"),
    Field("end_date", "date", aliases="maturity|maturitydate|leaseend"),
    Field("term_months", "number", unit="months", low=0, high=MAX_TERM_MONTHS, aliases="term"),
    Field("km_per_year", "number", unit="km", low=0, high=200_000, aliases="annualmileage"),
    _money("contract_rv", "residualvalue|contractresidual"),
    Field("purchase_option", "text", aliases="buyoption"),
)

BATTERY = _registry(
    *(VEHICLE[name] for name in ("id", "date", "price")),
    Field("pack_id", "text", aliases="serial|serialnumber|batteryid"),
    Field("battery_type", "text", "name", aliases="type|packtype|model|chemistry"),
    Field("capacity_kwh", "number", "spec", "kwh", 0.1, 2000, direction=1, aliases="capacity|batterycapacity|kwh"),
    Field("service_hours", "number", "use", "hours", 0, 500_000, direction=-1, aliases="servicetime|hours"),
    Field("cycles", "number", "use", low=0, high=100_000, direction=-1, aliases="cyclenumber|cyclecount"),
    Field("wear", "number", "use", low=0, high=10, direction=-1, aliases="appearanceweardegree|weardegree"),
    Field("repairs", "number", "use", low=0, high=100, direction=-1, aliases="repairtimes|repaircount"),
    replace(VEHICLE["battery_health"], name="health", aliases="soh|stateofhealth|batteryhealth"),
    *(_money(f"{metal}_price", metal, direction=1) for metal in ("nickel", "cobalt", "manganese", "lithium")),
    Field("retired_quantity", "number", low=0, high=1e12, direction=-1, aliases="retiredbatteryquantity"),
    # A change in percent, as in the paper, or a level.
    *(Field(f"{age}_price_index", "number", unit="percent", low=-100, high=100_000, direction=1,
            aliases=f"{age}batterypriceindex") for age in ("new", "retired")),
)
# fmt: on

# The paper's 13, in its order.
FACTORS = tuple(name for name, field in BATTERY.items() if field.direction)
# Market series of these names belong to the battery model.
BATTERY_SERIES = FACTORS[FACTORS.index("nickel_price") :]
FIELDS: dict[Asset, dict[str, Field]] = {"vehicle": VEHICLE, "battery": BATTERY}

# A market file has a column for each series, or names the series in each row.
MARKET = _registry(
    Field("date", "date", aliases="month|period"),
    Field("published_on", "date"),
    Field("segment", "text"),
    Field("series", "text"),
    Field("value", "number", unit="percent", low=1e-9, high=1e15),
)

# What a listing has besides the car.
ADVERT = _registry(Field("title", "text"), Field("url", "text"), Field("listed_on", "date"))

# The cars that a flagged listing is compared with: the same maker, body, class and propulsion.
GROUP = ("make", "body", "segment", "fuel")
AGE_FIELDS = ("registered_on", "age_months", "model_year")  # any one of them gives a car's age
NAMES = ("make", "model", "trim")
LEASE_FIELDS = ("end_date", "term_months", "km_per_year", "contract_rv", "purchase_option")

# Each inner tuple is one need, met by any of its fields.
NEEDED_TO_VALUE = (("mileage_km",), AGE_FIELDS)
NEEDED_TO_TRAIN = (("price",), ("date",), *NEEDED_TO_VALUE)
TRAINING_NEEDS: dict[Asset, tuple[tuple[str, ...], ...]] = {
    "vehicle": NEEDED_TO_TRAIN,
    "battery": (("price",), ("capacity_kwh",), ("health",)),
}
