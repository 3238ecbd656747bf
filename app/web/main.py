"""The app, put together."""

import hashlib
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from importlib.metadata import version

from fastapi import FastAPI
from fastapi.staticfiles import StaticFiles
from starlette.middleware.sessions import SessionMiddleware

from revalue.app.web import api
from revalue.app.web.errors import EXPLAINED, refusal
from revalue.app.web.guard import Guard
from revalue.app.web.pages import account, batteries, car, data, files, history, jobs, market, models, settings, signing
from revalue.app.web.site import Site
from revalue.errors import RevalueError

PAGES = (car, files, market, batteries, data, models, settings, history, jobs, signing, account)


def create_app(site: Site) -> FastAPI:
    @asynccontextmanager
    async def lifespan(_app: FastAPI) -> AsyncIterator[None]:
        with suppress(RevalueError):  # the Models page must open, to roll a damaged model back
            site.models["vehicle"].get()
        yield
        site.jobs.stop()

    app = FastAPI(
        title="revalue",
        summary="What a used vehicle is worth today and at the end of a lease.",
        version=version("revalue"),
        docs_url=None,  # both pages of docs load scripts from other hosts
        redoc_url=None,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
        lifespan=lifespan,
    )
    app.state.site = site
    for kind in EXPLAINED:
        app.add_exception_handler(kind, refusal)
    app.include_router(api.router)
    for page in PAGES:
        app.include_router(page.router, include_in_schema=False)
    app.mount("/static", StaticFiles(packages=[(__package__, "static")]))

    @app.get("/healthz", include_in_schema=False)
    def health() -> dict[str, str | None]:
        return {"status": "ok", "live": site.workspace().versions.live}

    app.add_middleware(
        SessionMiddleware,
        secret_key=site.secret,
        # Browsers share cookies among a host's ports, and two workspaces may be served side by side.
        session_cookie=f"revalue-{hashlib.sha256(bytes(site.home)).hexdigest()[:8]}",
        max_age=None,
        https_only=site.url.startswith("https:"),
    )
    app.add_middleware(Guard, site=site)
    return app
