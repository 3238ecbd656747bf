"""Form fields that are read as a file's cells are, and checked against the same registry."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import pandas as pd
from wtforms import StringField, ValidationError
from wtforms.form import BaseForm
from wtforms.validators import InputRequired, Length, Optional

from revalue.app.web.rendering import label
from revalue.errors import InputError
from revalue.fields import Field
from revalue.reading.mapping import Mapping as Columns
from revalue.reading.rows import read_rows

MAX_TEXT = 2000


def checked_by(check: Callable[[str], object]) -> Callable[[BaseForm, StringField], None]:
    def validate(_form: BaseForm, field: StringField) -> None:
        try:
            check(field.data or "")
        except InputError as error:
            raise ValidationError(str(error)) from None

    return validate


class Cell(StringField):
    def __init__(self, field: Field, currency: str | None, required: bool, **options: Any) -> None:
        keyboard = {"inputmode": "decimal"} if field.kind == "number" else {}
        super().__init__(
            validators=[InputRequired("Fill this in.") if required else Optional(), Length(max=MAX_TEXT)],
            render_kw={"autocomplete": "off"} | keyboard,
            **options,
        )
        self._field, self._currency = field, currency
        self.value: Any = None  # as it was read

    def pre_validate(self, form: BaseForm) -> None:
        field, text = self._field, (self.data or "")[:MAX_TEXT].strip()
        if not text:
            return
        try:
            cells = pd.DataFrame({field.name: [text]})
            value = read_rows(cells, Columns(currency=self._currency), "", {field.name: field}).rows[field.name].iloc[0]
        except InputError:
            value = None  # it could be read in two ways
        if field.kind == "text":
            self.value = None if pd.isna(value) else value
        elif pd.isna(value):
            how = "a date as 2022-03 or 2022-03-15" if field.kind == "date" else "a plain number, as in 48000 or 1.5"
            raise ValidationError(f"Write {how}.")
        elif field.kind == "date":
            self.value = value.date().isoformat()
        elif field.low <= value <= field.high:
            self.value = float(value)
        else:
            raise ValidationError(f"Give a number from {field.low:,.12g} to {field.high:,.12g}.")


class Cells(BaseForm):
    """One row of a file, as a form."""

    def __init__(
        self,
        fields: Iterable[Field],
        sent: Any,
        currency: str | None,
        required: Iterable[str] = (),
        hints: Mapping[str, str] = {},
    ) -> None:
        def cell(field: Field) -> Cell:
            title = label(field.name) + (f" ({currency})" if currency and field.unit == "money" else "")
            return Cell(field, currency, field.name in required, label=title, description=hints.get(field.name, ""))

        super().__init__({field.name: cell(field) for field in fields})
        self.process(sent)

    def passes(self, one_of: Iterable[str] = ()) -> bool:
        """Of the fields in `one_of`, at least one must be filled."""
        choices = [self[name] for name in one_of if name in self]
        self.validate()
        if choices and not any(each.errors or each.value is not None for each in choices):
            choices[0].errors = [f"Give this, or the {choices[-1].label.text.lower()}."]
        return not self.errors

    @property
    def row(self) -> dict[str, Any]:
        return {field.name: field.value for field in self if field.value is not None}
