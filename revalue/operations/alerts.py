"""Tell people what needs them, once on each channel. What could not be sent is tried again next time."""

import html
import json
import logging
import os
from collections.abc import Callable
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from typing import get_args

import httpx
from filelock import FileLock

from revalue.disk import write_text
from revalue.errors import RevalueError
from revalue.fields import Asset
from revalue.operations.mail import TIMEOUT_SECONDS, send_mail
from revalue.operations.needs import needs, when
from revalue.store.workspace import Workspace

WEBHOOK, HEARTBEAT = "REVALUE_WEBHOOK_URL", "REVALUE_HEARTBEAT_URL"
NEWS_LASTS = timedelta(days=7)
Channel = Callable[[str, str], None]
log = logging.getLogger(__name__)


def channels(workspace: Workspace) -> dict[str, Channel]:
    mail, found = workspace.settings.mail, dict[str, Channel]()
    if os.environ.get(WEBHOOK):
        # Escaped, so that a name from a file cannot become a link or a mention in Slack.
        found["webhook"] = lambda title, text: _call(WEBHOOK, {"text": html.escape(f"{title}\n{text}", quote=False)})
    if mail.alerts_to:
        found["e-mail"] = lambda title, text: send_mail(mail, mail.alerts_to, title, text)
    return found


def tell(workspace: Workspace) -> None:
    """Never raises: a run's outcome must not depend on whether it could be told."""
    try:
        if found := channels(workspace):
            with FileLock(workspace.home / "told.lock"):
                _tell(workspace, found)
    except (RevalueError, OSError) as error:
        log.warning("Alerts were not sent. %s", error)


def ping_heartbeat() -> None:
    try:
        if os.environ.get(HEARTBEAT):
            _call(HEARTBEAT)
    except RevalueError as error:
        log.warning("%s", error)


def _tell(workspace: Workspace, found: dict[str, Channel]) -> None:
    file, name = workspace.home / "told.json", workspace.settings.servers.name
    told: dict[str, list[str]] = json.loads(file.read_bytes()) if file.exists() else {}
    notices = dict.fromkeys(_news(workspace), "has a new live model") | dict.fromkeys(needs(workspace), "needs you")
    # A need that ended is forgotten, so that it is told again if it returns.
    now = {channel: [text for text in told.get(channel, []) if text in notices] for channel in found}
    for channel, send in found.items():
        try:
            for text in (text for text in notices if text not in now[channel]):
                send(f"{name} {notices[text]} ({workspace.home})", text)
                now[channel].append(text)
        except RevalueError as error:
            log.warning("%s It will be tried again.", error)
    if now != told:
        write_text(file, json.dumps(now, indent=1))


def _news(workspace: Workspace) -> list[str]:
    news = []
    for asset in get_args(Asset):
        versions = replace(workspace, asset=asset).versions
        for change in versions.pointer.changes[-1:]:
            if datetime.now(UTC) - datetime.fromisoformat(change.at) < NEWS_LASTS:
                alerts = [check.detail for check in versions.record(change.version).checks if check.outcome == "alert"]
                act = f"{change.action} at {when(change.at)} by {change.by}" + f" ({change.reason})" * bool(
                    change.reason
                )
                news.append(". Alert: ".join([f"{change.version} is the live {asset} model: {act}", *alerts]) + ".")
    return news


def _call(variable: str, message: dict[str, str] | None = None) -> None:
    """Such an address is itself a secret, so no error may quote it."""
    try:
        method = "POST" if message else "GET"
        httpx.request(method, os.environ[variable], json=message, timeout=TIMEOUT_SECONDS).raise_for_status()
    except httpx.HTTPStatusError as error:
        raise RevalueError(f"{variable} answered {error.response.status_code}.") from None
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise RevalueError(f"{variable} cannot be reached ({type(error).__name__}).") from None
