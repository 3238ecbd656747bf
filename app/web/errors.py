"""A refusal as its reader wants it: JSON for the API, a page for a person."""

import json
from http import HTTPStatus

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from revalue.app.web.rendering import render
from revalue.errors import InputError, RevalueError

API = "/api/"
EXPLAINED = (HTTPException, RequestValidationError, RevalueError)


def refusal(request: Request, error: Exception) -> Response:
    status, message, headers = 422 if isinstance(error, InputError) else 503, str(error), None
    if isinstance(error, HTTPException):
        status, message, headers = error.status_code, error.detail, error.headers
    elif isinstance(error, RequestValidationError):
        faults = (f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}" for fault in error.errors())
        status, message = 422, "; ".join(faults)
    if request.scope["path"].startswith(API):
        return Response(json.dumps({"detail": message}), status, headers, "application/json")
    visit = getattr(request.state, "visit", None)
    if status == 503 and not (visit and visit.user):
        message = "The service needs attention. Please try again later."  # the cause names the server's files
    page = render("error.html", visit, title=HTTPStatus(status).phrase.capitalize(), message=message)
    return Response(page, status, headers, "text/html")
