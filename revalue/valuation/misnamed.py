"""Fields that a file seems to hold under a header that nothing reads. No default may stand in for them unseen."""

from collections.abc import Iterator

from rapidfuzz import fuzz

from revalue.fields import AGE_FIELDS, NAMES, NEEDED_TO_VALUE, VEHICLE
from revalue.model.schema import Schema
from revalue.reading.rows import Reading
from revalue.reading.text import header_key, header_words

MIN_TYPO_LIKENESS = 85
_IDLE = ("id", "vehicle_id", "price")  # no value depends on them
_TERMS = (("end_date", "term_months"), ("km_per_year",))
_ALIASES = {alias: name for name, field in VEHICLE.items() for alias in field.aliases.split("|") if alias}
_TELLING_WORDS = {
    ("mileage_km",): {"km", "kms", "kilometers", "kilometres", "mileage", "miles", "odometer", "odo"},
    AGE_FIELDS: {"year", "age", "built", "registered", "registration", "reg"},
}


def needs(reading: Reading, leased: bool) -> Iterator[tuple[str, ...]]:
    """What this file must have a column for, to be valued without guessing."""
    keys = list(map(header_key, reading.other_headers))
    aliased = {_ALIASES[key] for key in keys if key in _ALIASES} | reading.absent.keys()
    words = {word for header in reading.other_headers for word in header_words(header)}
    # New cars need no age or mileage. A file that merely calls them something else must not pass for new cars.
    lacking = [need for need in NEEDED_TO_VALUE if not any(name in reading.rows for name in need)]
    if any(aliased.intersection(need) or words & _TELLING_WORDS[need] for need in lacking):
        yield from NEEDED_TO_VALUE
    yield ("make", "model", "new_price", "mileage_km")
    yield from (need for need in _TERMS if leased and aliased.intersection(need))
    for name, header in reading.absent.items():
        is_typo = any(fuzz.ratio(header_key(header), key) >= MIN_TYPO_LIKENESS for key in keys)
        if (is_typo or header_key(name) in keys) and name in VEHICLE and name not in _IDLE:
            yield (name,)


def unread(reading: Reading, schema: Schema) -> Iterator[tuple[str, str]]:
    """Each header that is a known alias of a field that the model uses and the file lacks, with that field."""
    for header in reading.other_headers:
        if (name := _ALIASES.get(header_key(header))) and name not in reading.rows:
            is_used = name in schema.features or (name in NAMES and schema.has(name))
            if is_used or (name == "new_price" and schema.uses_new_price):
                yield header, name
