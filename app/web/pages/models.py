"""What is live and how well it does; retrain, approve, promote and roll back."""

from fastapi import APIRouter, HTTPException, Response
from fastapi.responses import FileResponse

from revalue.app.web import charts
from revalue.app.web.rendering import Search, month
from revalue.app.web.visits import Admin, Analyst, Viewer, Visit
from revalue.fields import Asset
from revalue.flows.servers import links
from revalue.operations.status import Status, status
from revalue.store.versions import Record

TRAINING = {"vehicle": ("retrain",), "battery": ("battery", "train")}
# The report is one file with its own styles and pictures. It gets no scripts, and none of this site's cookies.
REPORT_POLICY = "sandbox; default-src 'none'; style-src 'unsafe-inline'; img-src data:"
router = APIRouter(prefix="/models")


def _record(visit: Visit, asset: Asset, version: str) -> Record:
    versions = visit.site.workspace(asset).versions
    if version not in versions.names:
        raise HTTPException(404, f"There is no version {version}.")
    return versions.record(version)


@router.get("")
def models(visit: Viewer, asset: Asset = "vehicle", version: Search = "") -> Response:
    workspace = visit.site.workspace(asset)
    found, records = status(workspace), workspace.versions.records
    return visit.page(
        "models.html",
        asset=asset,
        status=found,
        shown=_record(visit, asset, version) if version else found.model or next(reversed(records), None),
        records=records[::-1],
        earlier=workspace.versions.pointer.stack[-2:-1],
        chart=_errors(found, records),
        links=links(workspace),
        jobs=visit.site.jobs.recent(["training", "publishing"], 5),
    )


def _errors(found: Status, records: list[Record]) -> charts.Lines | None:
    tested = {each.last_sale[:7]: each.metrics["median_error"] for each in records if each.status != "refused"}
    later = {each.month: each.median_error for each in (*found.live_errors, found.live_error) if each}
    months = sorted(tested | later)
    series = {"back-test": tested, "live model on later sales": later}
    known = {name: [errors.get(each, float("nan")) for each in months] for name, errors in series.items() if errors}
    return charts.lines(list(map(month, months)), known, "{:.1%}".format, from_zero=True) if months else None


@router.get("/{version}/report")
def report(visit: Viewer, version: str, asset: Asset = "vehicle") -> Response:
    path = visit.site.workspace(asset).versions.report(_record(visit, asset, version).version)
    if not path.exists():
        raise HTTPException(404, f"{version} has no report.")
    return FileResponse(path, headers={"Content-Security-Policy": REPORT_POLICY})


@router.post("/retrain")
def retrain(visit: Analyst, asset: Asset = "vehicle") -> Response:
    return visit.run(visit.new_job("training", f"Retrain the {asset} model"), *TRAINING[asset])


@router.post("/{version}/promote")
def promote(visit: Admin, version: str, asset: Asset = "vehicle") -> Response:
    version = _record(visit, asset, version).version
    job = visit.new_job("publishing", f"Make {asset} model {version} live")
    return visit.run(job, "promote", version, f"--reason={visit.reason}", f"--asset={asset}", urgent=True)


@router.post("/rollback")
def rollback(visit: Admin, asset: Asset = "vehicle") -> Response:
    # A button pressed twice, or on an old page, must not go back two versions.
    if visit.text("live") != visit.site.workspace(asset).versions.live:
        raise HTTPException(409, "The live version has changed since that page was shown. Look at Models again.")
    visit.site.ration("1 per 10 seconds", "rollbacks", asset)
    job = visit.new_job("publishing", f"Roll back {asset} model {visit.text('live')}")
    return visit.run(job, "rollback", f"--reason={visit.reason}", f"--asset={asset}", urgent=True)
