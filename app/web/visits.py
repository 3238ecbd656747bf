"""One person's request for a page: who they are, whether they may, and what they sent."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Annotated, Any
from urllib.parse import urlencode

from fastapi import Depends, HTTPException, Request
from fastapi.responses import HTMLResponse, RedirectResponse
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import FormData, UploadFile
from wtforms import Form
from wtforms.csrf.session import SessionCSRF

from revalue.app.web.database import Credential, Job, User
from revalue.app.web.history import Asker
from revalue.app.web.rendering import render
from revalue.app.web.site import Site
from revalue.errors import InputError

MAX_FIELDS, MAX_FILES, MAX_REASON = 5000, 2, 500


@dataclass
class Visit:
    request: Request
    site: Site
    session: Credential | None
    sent: FormData = field(default_factory=FormData)  # a posted form's text
    files: dict[str, UploadFile] = field(default_factory=dict)

    @property
    def user(self) -> User | None:
        return self.session.user if self.session else None

    @property
    def person(self) -> User:
        """The user, on a page that needs one."""
        assert self.user
        return self.user

    @property
    def address(self) -> str:
        return self.request.client.host if self.request.client else ""

    @property
    def asker(self) -> Asker:
        return Asker(self.user.email, self.user.id) if self.user else Asker("the public")

    def may(self, role: str) -> bool:
        return bool(self.user and self.user.may(role))

    def text(self, name: str) -> str:
        return str(self.sent.get(name, "")).strip()

    @property
    def reason(self) -> str:
        if len(reason := self.text("reason")) > MAX_REASON:
            raise InputError(f"A reason may have {MAX_REASON} characters.")
        return reason

    @cached_property
    def csrf(self) -> Form:
        meta = {"csrf": True, "csrf_class": SessionCSRF, "csrf_time_limit": None}
        return Form(self.sent, meta=meta | {"csrf_secret": self.site.secret.encode(), "csrf_context": self.request})

    def page(self, template: str, code: int = 200, **context: Any) -> HTMLResponse:
        return HTMLResponse(render(template, self, **context), code)

    def go(self, path: str, notice: str = "") -> RedirectResponse:
        if notice:
            self.request.session["notice"] = notice
        return RedirectResponse(path, 303)

    def link(self, **changes: object) -> str:
        """This page, with some of its query changed."""
        return "?" + urlencode(dict(self.request.query_params) | changes)

    def new_job(self, kind: str, title: str) -> Job:
        return self.site.jobs.create(kind, title, self.person.email, self.site.settings.web.keep_files_days)

    def run(self, job: Job, *arguments: str, urgent: bool = False) -> RedirectResponse:
        self.site.jobs.start(job, arguments, self.person.email, urgent)
        return self.go(f"/jobs/{job.id}")


def _admit(role: str) -> Callable[[Request], Awaitable[Visit]]:
    async def admitted(request: Request) -> Visit:
        site: Site = request.app.state.site
        secret = request.session.get("secret")
        session = await run_in_threadpool(site.accounts.credential, "session", secret) if secret else None
        visit = request.state.visit = Visit(request, site, session)
        if role != "anyone" and not (role == "public" and site.settings.web.public_lookup):
            _require(visit, "viewer" if role == "public" else role)
        if request.method == "POST":
            parts = (await request.form(max_files=MAX_FILES, max_fields=MAX_FIELDS)).multi_items()
            visit.sent = FormData([(name, part.replace("\0", "")) for name, part in parts if isinstance(part, str)])
            visit.files = {name: part for name, part in parts if isinstance(part, UploadFile) and part.filename}
            if not visit.csrf.validate():
                raise HTTPException(403, "This form has expired. Go back, reload the page and try again.")
        return visit

    return admitted


def _require(visit: Visit, role: str) -> None:
    if visit.user is None:
        url = visit.request.url
        back = {"next": f"{url.path}?{url.query}".rstrip("?")} if visit.request.method == "GET" else {}
        raise HTTPException(303, "Sign in first.", {"Location": f"/sign-in?{urlencode(back)}".rstrip("?")})
    if not visit.may(role):
        raise HTTPException(403, f"This needs the {role} role, and yours is {visit.user.role}. An admin can change it.")


Anyone = Annotated[Visit, Depends(_admit("anyone"))]
Public = Annotated[Visit, Depends(_admit("public"))]  # a viewer, or anyone if web.public_lookup is on
Viewer = Annotated[Visit, Depends(_admit("viewer"))]
Analyst = Annotated[Visit, Depends(_admit("analyst"))]
Admin = Annotated[Visit, Depends(_admit("admin"))]
