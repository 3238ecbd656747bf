"""A refusal as its reader wants it: JSON for the API, a page for a person."""

import json
import logging
from http import HTTPStatus

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from sqlalchemy.exc import OperationalError
from starlette.exceptions import HTTPException

from revalue.app.web.rendering import render
from revalue.errors import InputError, RevalueError

API = "/api/"
log = logging.getLogger(__name__)
EXPLAINED = (HTTPException, RequestValidationError, RevalueError, OperationalError)


def refusal(request: Request, error: Exception) -> Response:
    status, message, headers = 422 if isinstance(error, InputError) else 503, str(error), None
    if isinstance(error, HTTPException):
        status, message, headers = error.status_code, error.detail, error.headers
    elif isinstance(error, RequestValidationError):
        faults = (f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}" for fault in error.errors())
        status, message = 422, "; ".join(faults)
    visit = getattr(request.state, "visit", None)
    if status == 503 and not (visit and visit.user):
        log.error("%s", message)  # it names the server's files and hosts
        message = "The service needs attention. Please try again later."
    if request.scope["path"].startswith(API):
        return Response(json.dumps({"detail": message}), status, headers, "application/json")
    page = render("error.html", visit, title=HTTPStatus(status).phrase.capitalize(), message=message)
    return Response(page, status, headers, "text/html")
