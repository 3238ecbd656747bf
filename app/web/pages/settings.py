"""The gate's thresholds and the battery model's settings, saved to revalue.toml with its comments kept."""

from typing import Any, Literal, get_args, get_origin

import tomlkit
from fastapi import APIRouter, Response
from filelock import FileLock
from pydantic import ValidationError
from wtforms import Field, SelectField, StringField
from wtforms.form import BaseForm

from revalue.app.web.rendering import label
from revalue.app.web.visits import Admin
from revalue.disk import write_text
from revalue.settings import Settings

SECTIONS = {"gate": "Health gate", "publish": "Publishing", "battery": "Battery model"}
# What a browser may change. The rest names files, servers and who may enter, so it stays with the file's owner.
KEYS = [f"{section}.{name}" for section in ("gate", "battery") for name in getattr(Settings(), section).model_dump()]
KEYS.append("publish.approval")
HINTS = {
    "max_median_error": "Refuse a model whose median error is above this",
    "max_error_rise": "Refuse one whose error exceeds the live model's by this share",
    "max_worse_than_live": "Refuse one that is surely this much worse on the new sales",
    "max_type_shift": "Refuse if a segment, fuel or make moves this far from the market",
    "max_models_lost": "Refuse if this share of vehicle models can no longer be priced",
    "max_coverage_gap": "How far the 80% ranges' coverage may be from 80%",
    "min_yearly_depreciation": "The least that any type of car may lose in a year",
    "max_yearly_depreciation": "The most that any type of car may lose in a year",
    "alert_market_move": "Go live with an alert when the market moves this much",
    "hold_market_move": "Hold for approval when the market moves this much",
    "max_price_factor": "Quarantine a file whose prices are off by this factor",
    "max_scatter_factor": "Quarantine a file whose prices scatter this much more than usual",
    "approval": "Hold every model that passes, until an admin approves it",
}
router = APIRouter()


def _text(value: Any) -> str:
    return ", ".join(map(str, value)) if isinstance(value, tuple) else str(value).lower()


def _field(key: str, settings: Settings) -> Field:
    section, name = key.split(".")
    values = getattr(settings, section)
    known = type(values).model_fields[name]
    hint = f"{known.description or HINTS.get(name, label(name))}. Default: {_text(known.default)}."
    shared = {"label": label(name), "description": hint, "default": _text(getattr(values, name))}
    choices = get_args(known.annotation) if get_origin(known.annotation) is Literal else ()
    choices = ("false", "true") if known.annotation is bool else choices
    return SelectField(choices=list(choices), **shared) if choices else StringField(**shared)


def _changed(settings: Settings, form: BaseForm) -> dict[tuple[str, str], Any]:
    """The values that differ from those in force, as the settings' own types."""
    before = settings.model_dump(mode="json")
    given = settings.model_dump()
    for key in KEYS:
        section, name = key.split(".")
        text = (form[key].data or "").strip()
        given[section][name] = text.replace(",", " ").split() if isinstance(given[section][name], tuple) else text
    after = Settings.model_validate(given).model_dump(mode="json")
    places = [(section, name) for section, name in (key.split(".") for key in KEYS)]
    return {
        (section, name): after[section][name]
        for section, name in places
        if after[section][name] != before[section][name]
    }


@router.api_route("/settings", methods=["GET", "POST"])
def settings(visit: Admin) -> Response:
    path = visit.site.home / "revalue.toml"
    with FileLock(visit.site.database.folder / "settings.lock"):
        current = visit.site.workspace().settings
        form = BaseForm({key: _field(key, current) for key in KEYS})
        form.process(visit.sent)
        if visit.sent and form.validate():
            try:
                changes = _changed(current, form)
            except ValidationError as error:
                for fault in error.errors():
                    place = ".".join(map(str, fault["loc"][:2]))  # a whole section, if its keys disagree
                    key = place if place in form else next(key for key in KEYS if key.startswith(place))
                    form[key].errors = [fault["msg"].removeprefix("Value error, ")]
            else:
                document = tomlkit.parse(path.read_text(encoding="utf-8-sig"))
                for (section, name), value in changes.items():
                    document.setdefault(section, {})[name] = value
                write_text(path, tomlkit.dumps(document))
                return visit.go("/settings", f"Saved {len(changes)} change(s). They apply from the next training.")
    return visit.page("settings.html", form=form, sections=SECTIONS)
