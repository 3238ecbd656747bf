"""The units and currencies that cells and mappings may name."""

_MILE, _HP, _PS = 1.609344, 0.7457, 0.7355

# For each unit that a field is stored in: what one of each other unit amounts to.
UNITS: dict[str, dict[str, float]] = {
    "km": {"km": 1, "kms": 1, "公里": 1, "mi": _MILE, "mile": _MILE, "miles": _MILE},
    "kw": {"kw": 1, "hp": _HP, "bhp": _HP, "ps": _PS, "cv": _PS, "cp": _PS, "马力": _PS},
    "l": {"l": 1, "t": 1, "升": 1, "cc": 1e-3, "cm3": 1e-3, "ccm": 1e-3, "ml": 1e-3},
    "kwh": {"kwh": 1, "wh": 1e-3},
    "months": {"months": 1, "month": 1, "mo": 1, "years": 12, "year": 12, "days": 12 / 365.25},
    "hours": {"h": 1, "hours": 1, "hrs": 1, "days": 24, "months": 730.5, "years": 8766},
    "percent": {"%": 1},
    "share": {"%": 0.01},
}

MULTIPLIERS = {"万": 1e4, "千": 1e3, "k": 1e3}

# Any other currency is written as its three-letter code.
CURRENCY_SIGNS = {
    "£": ("GBP",),
    "€": ("EUR",),
    "$": ("USD", "CAD", "AUD", "NZD", "MXN", "SGD", "HKD"),
    "us$": ("USD",),
    "¥": ("CNY", "JPY"),
    "元": ("CNY",),
    "rmb": ("CNY",),
    "₩": ("KRW",),
    "₹": ("INR",),
    "kr": ("DKK", "SEK", "NOK", "ISK"),
    "zł": ("PLN",),
    "ft": ("HUF",),
    "lei": ("RON",),
}
_KNOWN_CODES = {code.lower() for codes in CURRENCY_SIGNS.values() for code in codes}


def currencies(mark: str) -> tuple[str, ...]:
    """The currencies that a sign or code can stand for."""
    is_code = len(mark) == 3 and mark.isascii() and mark.isalpha()
    return CURRENCY_SIGNS.get(mark, (mark.upper(),) if is_code else ())


def named_currencies(words: list[str]) -> tuple[str, ...]:
    """Those that the first sign or well-known code among a header's words can stand for."""
    return next((currencies(word) for word in words if word in CURRENCY_SIGNS or word in _KNOWN_CODES), ())
