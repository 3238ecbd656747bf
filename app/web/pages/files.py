"""Upload a file, check how it is read, and start the work on it."""

import hashlib
import shutil
from functools import lru_cache
from pathlib import Path
from typing import Any

import pandas as pd
from fastapi import APIRouter, HTTPException, Response
from wtforms import Form, IntegerField, SelectField, StringField
from wtforms.validators import NumberRange, Optional

from revalue.app.web.database import Job
from revalue.app.web.forms import checked_by
from revalue.app.web.rendering import Money
from revalue.app.web.uploads import KINDS, Preview, as_toml, kinds_on, safe_name
from revalue.app.web.visits import Analyst, Visit
from revalue.defaults import DEFAULT_TERM_MONTHS
from revalue.disk import write_text
from revalue.errors import InputError
from revalue.fields import MARKET, MAX_TERM_MONTHS
from revalue.reading.dates import parse_day
from revalue.reading.draft import draft_mapping
from revalue.reading.files import read_file
from revalue.reading.mapping import Mapping
from revalue.store.ledger import Ledger
from revalue.valuation.orders import Order, fill

PREVIEW_ROWS = 1000
QUICK_ROWS = 500  # so few are valued in less time than a flow takes to start
MAX_MAPPING_BYTES = 100_000
router = APIRouter()


class Options(Form):
    as_of = StringField("Date", [Optional(), checked_by(lambda text: parse_day(text, "The date"))])
    months = IntegerField(
        "Term (months)",
        [NumberRange(0, MAX_TERM_MONTHS)],
        default=DEFAULT_TERM_MONTHS,
        description="For rows with no term or end date.",
    )
    scenario = SelectField("Scenario", default="base")
    ending = SelectField("Result as", choices={"csv": "CSV", "xlsx": "Excel", "parquet": "Parquet"}, default="csv")


@lru_cache(4)
def _first_rows(file: Path, encoding: str, sheet: str | None) -> pd.DataFrame:
    """Kept, since a workbook is opened whole however few rows are wanted."""
    return read_file(file, encoding, sheet, PREVIEW_ROWS)


class Upload:
    def __init__(self, visit: Visit, job: Job) -> None:
        if job.kind not in KINDS:
            raise HTTPException(404, "There is no such upload.")
        self.visit, self.job, self.kind = visit, job, KINDS[job.kind]
        self.folder = visit.site.jobs.folder(job)
        self.file, self.mapping_file = self.folder / "input" / job.title, self.folder / "mapping.toml"
        if not self.file.is_file():
            raise HTTPException(410, "This file is no longer kept. Upload it again.")

    def preview(self) -> Preview:
        mapping = Mapping.from_toml(self.mapping_file)
        if mapping.catalogue:
            raise InputError("A catalogue is a second file, so this mapping works only on the command line.")
        cells = _first_rows(self.file, mapping.encoding, mapping.sheet)
        known = Ledger.read(self.visit.site.workspace(self.kind.asset).tables).market
        return Preview.of(cells, str(self.file), mapping, self.kind, known)

    def remembered(self, preview: Preview) -> Path:
        """Where the mapping last used for a file with these very headers is kept."""
        key = repr([self.job.kind, *(column.header for column in preview.columns)])
        return self.visit.site.database.folder / "mappings" / f"{hashlib.sha256(key.encode()).hexdigest()[:16]}.toml"

    def propose_mapping(self) -> dict[str, Any]:
        write_text(self.mapping_file, "")
        try:
            if (earlier := self.remembered(self.preview())).exists():
                shutil.copyfile(earlier, self.mapping_file)
                return {"advice": ["This is the mapping that was last used for a file with these columns."]}
            if self.kind.fields is not MARKET:
                draft = draft_mapping(self.file, rows=PREVIEW_ROWS, asset=self.kind.asset)
                write_text(self.mapping_file, draft.text)
                return {"advice": [line for line in draft.advice if line.split(":")[0] in self.kind.fields]}
        except InputError:
            pass  # the preview says why
        return {}

    def options(self) -> Options:
        form = Options(self.visit.sent)
        form.scenario.choices = list(self.visit.site.settings.all_scenarios)
        for name in ["months", "scenario"] * (self.job.kind != "forecasts") + ["ending"] * bool(self.kind.loads):
            del form[name]
        form.as_of.description = (
            "For a file with no date column." if self.kind.loads else "Left empty, each row's date, else today."
        )
        if self.job.kind == "series":
            del form.as_of
        return form

    def page(self, options: Options, fault: str = "") -> Response:
        try:
            preview = self.preview()
        except InputError as error:
            preview, fault = None, str(error)
        return self.visit.page(
            "preview.html",
            job=self.job,
            kind=self.kind,
            preview=preview,
            fault=fault.replace(f"{self.file.parent}/", "").replace(f"{self.folder}/", ""),
            options=options,
            money=Money(decimals=2),  # or a price kept in thousands would look rounded
            mapping=self.mapping_file.read_text(encoding="utf-8-sig", errors="replace"),
        )

    def start(self, preview: Preview, options: dict[str, Any]) -> Response:
        site, job, by = self.visit.site, self.job, self.visit.person.email
        write_text(self.remembered(preview), as_toml(preview.mapping))
        if self.kind.loads:
            dated = [f"--as-of={options['as_of']}"] if options.get("as_of") else []
            return self.visit.run(job, *self.kind.loads, job.title, "--mapping=../mapping.toml", *dated)
        valuer = site.valuer(self.kind.asset)
        out = self.folder / f"result.{options.pop('ending')}"
        order = Order.checked(kind=job.kind, file=self.file, out=out, mapping=self.mapping_file, **options)
        if preview.rows > QUICK_ROWS:
            write_text(self.folder / "order.json", order.model_dump_json())
            return self.visit.run(job, "fill-order", "../order.json")
        reply = fill(valuer, order)
        site.jobs.claim(job, by)
        site.jobs.finish(job, "done", reply.model_dump(mode="json"))
        return self.visit.go(f"/jobs/{job.id}")


@router.get("/files")
def files(visit: Analyst) -> Response:
    kinds = kinds_on("/files")
    return visit.page("files.html", kinds=kinds, jobs=visit.site.jobs.recent(list(kinds), 25))


@router.post("/uploads")
def upload(visit: Analyst) -> Response:
    kind, file, mapping = visit.text("kind"), visit.files.get("file"), visit.files.get("mapping")
    if kind not in KINDS or file is None:
        raise InputError("Choose a file, and say what it holds.")
    if mapping and (mapping.size or 0) > MAX_MAPPING_BYTES:
        raise InputError(f"A mapping may have {MAX_MAPPING_BYTES:,} bytes. Is {mapping.filename} one?")
    job = visit.new_job(kind, safe_name(file.filename or ""))
    with (visit.site.jobs.folder(job) / "input" / job.title).open("wb") as copy:
        shutil.copyfileobj(file.file, copy)
    kept = Upload(visit, job)
    if mapping:
        kept.mapping_file.write_bytes(mapping.file.read())
    else:
        visit.site.jobs.finish(job, "uploaded", kept.propose_mapping())
    return visit.go(f"/uploads/{job.id}")


@router.api_route("/uploads/{name}", methods=["GET", "POST"])
def check(visit: Analyst, name: str) -> Response:
    kept = Upload(visit, visit.site.jobs.get(name))
    if kept.job.state not in ("uploaded", "failed"):
        return visit.go(f"/jobs/{name}")
    options = kept.options()
    if not visit.sent:
        return kept.page(options)
    if "mapping" in visit.sent:
        write_text(kept.mapping_file, visit.text("mapping"))
        return visit.go(f"/uploads/{name}")
    try:
        preview = kept.preview()
        if (edited := preview.edited(visit.text)) != preview.mapping:
            write_text(kept.mapping_file, as_toml(edited))
        # Work starts only on a reading that its user has seen.
        if edited.columns == preview.mapping.columns and options.validate() and "start" in visit.sent:
            return kept.start(kept.preview(), options.data | {"as_of": visit.text("as_of") or None})
    except InputError as error:
        return kept.page(options, str(error))
    return kept.page(options)
