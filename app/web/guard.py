"""What every request passes before its body is read: the API's token, and a limit on its size."""

from fastapi import HTTPException, Request
from starlette.concurrency import run_in_threadpool
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from revalue.app.web.errors import API, EXPLAINED, refusal
from revalue.app.web.history import Asker
from revalue.app.web.site import Site

MAX_JSON_MB, MAX_FORM_MB = 20, 1
POLICY = "default-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
_HEADERS = {
    b"content-security-policy": POLICY.encode(),
    b"x-content-type-options": b"nosniff",
    b"referrer-policy": b"same-origin",
    b"cache-control": b"private, no-cache",
}


class Guard:
    def __init__(self, app: ASGIApp, site: Site) -> None:
        self._app, self._site = app, site

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)

        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] += [*(pair for pair in _HEADERS.items() if pair[0] not in dict(message["headers"]))]
            await send(message)

        request = Request(scope)
        try:
            if scope["path"].startswith(API):
                request.state.asker = await run_in_threadpool(self._asker, request)
            answer: ASGIApp = RequestBodyLimitMiddleware(self._app, self._most_bytes(request))
        except EXPLAINED as error:
            answer = refusal(request, error)
        return await answer(scope, receive, with_headers)

    def _asker(self, request: Request) -> Asker:
        scheme, _, secret = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer" and (token := self._site.accounts.credential("token", secret.strip())):
            return Asker(f"token {token.name}", token.user_id)
        message = "Send a valid token as `Authorization: Bearer TOKEN`. `revalue token create NAME` makes one."
        raise HTTPException(401, message, {"WWW-Authenticate": "Bearer"})

    def _most_bytes(self, request: Request) -> int:
        path, length = request.scope["path"], request.headers.get("content-length", "")
        most = MAX_JSON_MB if path.startswith(API) else MAX_FORM_MB
        if path == "/uploads":
            most = self._site.settings.web.max_upload_mb
        if length.isdecimal() and int(length) > most << 20:
            raise HTTPException(413, f"That is too large: the limit is {most:,} MB. Send it in parts.")
        return most << 20
