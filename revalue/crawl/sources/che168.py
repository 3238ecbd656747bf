"""che168.com (Autohome), by price band in units of 10,000 yuan. It is all selectors, so settings can change any."""

from revalue.settings.listings import Site

WAN = 10_000


def _spec(label: str) -> dict[str, str]:
    """A row of the specification page: its label, then its value."""
    return {"css": "tr", "extract": rf"^{label} (.+)"}


SITE = Site.checked(
    urls=["https://www.che168.com/china/{low}_{high}/a0_0msdgscncgpi1ltocsp1exx0/"],
    bands=[0, 3, 10, 20, 30, 50, 2000],
    cap=5000,  # about 100 pages of 56, less their adverts
    detail_url="/CarConfig/CarConfig.html?infoid={id}",
    currency="CNY",
    decimal=".",
    encoding="gb18030",
    card="li.cards-li[infoid]",
    next="a.page-item-next",
    refusal="div.fail-title",
    fields={
        "id": {"attribute": "infoid"},
        "title": {"attribute": "carname"},
        "model": {"attribute": "carname", "extract": r"^(.+?) ?\d{4}款"},
        "trim": {"attribute": "carname", "extract": r"(\d{4}款.*)$"},
        "model_year": {"attribute": "carname", "extract": r"(\d{4})款"},
        "price": {"attribute": "price", "times": WAN},
        "mileage_km": {"attribute": "milage", "times": WAN},
        "registered_on": {"attribute": "regdate"},
        "listed_on": {"attribute": "publicdate"},
        "new_price": {"css": "s", "extract": r"([\d.]+万)"},
    },
    details={
        "make": _spec("厂商"),
        "segment": _spec("级别"),
        "fuel": _spec("能源类型"),
        "body": _spec("车身结构"),
        "gearbox": _spec("变速箱类型"),
        "power_kw": _spec(r"(?:电动机总|最大)功率\(kW\)"),
        "torque_nm": _spec(r"(?:电动机总|最大)扭矩\(N·m\)"),
        "battery_kwh": _spec(r"电池[能容]量\(kWh\)"),
        "length_mm": _spec(r"长度\(mm\)"),
        "width_mm": _spec(r"宽度\(mm\)"),
        "height_mm": _spec(r"高度\(mm\)"),
        "motor_type": _spec("电机类型"),
        "battery_type": _spec("电池类型"),
        "front_suspension": _spec("前悬架类型"),
        "rear_suspension": _spec("后悬架类型"),
    },
    features={
        "numeric": ["torque_nm", "length_mm", "width_mm", "height_mm"],
        "categorical": ["motor_type", "battery_type", "front_suspension", "rear_suspension"],
    },
)
