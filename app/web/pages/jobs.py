"""A piece of long work: its progress, and then its result."""

from pathlib import Path
from typing import Any

import pandas as pd
from fastapi import APIRouter, HTTPException, Response
from fastapi.responses import FileResponse

from revalue.app.web.database import Job
from revalue.app.web.rendering import Money
from revalue.app.web.site import Site
from revalue.app.web.uploads import KINDS
from revalue.app.web.visits import Analyst

router = APIRouter(prefix="/jobs")


def _progress(site: Site, job: Job) -> dict[str, Any]:
    step = next(filter(str.strip, reversed(site.jobs.log(job))), "Starting. The first step takes some seconds.")
    share = None
    if (counted := site.jobs.folder(job) / "progress").exists():
        done, total = map(int, counted.read_text().split())
        step, share = f"Valued {done:,} of {total:,} rows", done / total if done else None
    return {"running": job.state == "running", "step": step, "share": share}


@router.get("/{name}/progress")
def progress(visit: Analyst, name: str) -> dict[str, Any]:
    return _progress(visit.site, visit.site.jobs.get(name))


@router.get("/{name}")
def result(visit: Analyst, name: str) -> Response:
    job = visit.site.jobs.get(name)
    folder, reply = visit.site.jobs.folder(job), job.reply
    valuer = visit.site.models[KINDS[job.kind].asset].get() if "valued" in reply else None
    return visit.page(
        "job.html",
        job=job,
        section=KINDS[job.kind].page if job.kind in KINDS else "/data" if job.kind == "batch" else "/models",
        progress=_progress(visit.site, job),
        fault=reply.get("error", "").replace(f"{folder}/input/", "").replace(f"{folder}/", ""),
        log=visit.site.jobs.log(job),
        can_retry=(folder / "mapping.toml").exists(),
        money=Money.of(valuer) if valuer else Money(),
        first_rows=pd.DataFrame(reply.get("first_rows", [])).replace("", None),
        risk=pd.DataFrame(reply.get("risk", [])),
    )


@router.get("/{name}/{which}")
def download(visit: Analyst, name: str, which: str) -> Response:
    job = visit.site.jobs.get(name)
    found = [path for path in visit.site.jobs.folder(job).glob("*.*") if path.stem == which]
    if which not in ("result", "risk") or job.state != "done" or not found:
        raise HTTPException(404, "There is no such file. Results are kept for a limited time.")
    stem = Path(job.title).name.split(".")[0]
    return FileResponse(found[0], filename=f"{stem}-{which}-{job.reply['model_version']}{found[0].suffix}")
