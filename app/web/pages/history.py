"""Past quotes, and their export."""

from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, HTTPException, Response
from pydantic import BeforeValidator

from revalue.app.web.history import matching
from revalue.app.web.rendering import PAGE_ROWS, Money, Paged, PageNumber, Search
from revalue.app.web.visits import Viewer
from revalue.reading.writing import write_table

MAX_EXPORTED = {"csv": 200_000, "xlsx": 20_000}
MaybeDay = Annotated[date | None, BeforeValidator(lambda text: text or None)]
router = APIRouter()


def _where(visit: Viewer, q: Search = "", first: MaybeDay = None, last: MaybeDay = None) -> list[Any]:
    return matching(None if visit.may("analyst") else visit.person.id, q, first, last)


Where = Annotated[list[Any], Depends(_where)]


@router.get("/history")
def history(visit: Viewer, where: Where, page: PageNumber = 1) -> Response:
    quotes = visit.site.history
    found = Paged(quotes.find(where, (page - 1) * PAGE_ROWS, PAGE_ROWS), quotes.count(where), page)
    return visit.page("history.html", found=found, money_in=Money)


@router.get("/history/quotes.{ending}")
def export(visit: Viewer, where: Where, ending: Literal["csv", "xlsx"]) -> Response:
    if (count := visit.site.history.count(where)) > MAX_EXPORTED[ending]:
        raise HTTPException(
            413, f"{count:,} quotes match, and the limit is {MAX_EXPORTED[ending]:,}. Narrow the dates."
        )
    quotes = visit.site.history.find(where)
    quotes["at"] = quotes["at"].map("{:%Y-%m-%dT%H:%M:%SZ}".format)
    with TemporaryDirectory() as folder:
        write_table(quotes, path := Path(folder, f"quotes.{ending}"))
        headers = {"Content-Disposition": f'attachment; filename="{path.name}"'}
        return Response(path.read_bytes(), headers=headers, media_type="application/octet-stream")
