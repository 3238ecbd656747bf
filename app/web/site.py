"""Everything that the app's requests share."""

import secrets
import time
from math import ceil
from typing import Any

from fastapi import HTTPException
from limits import parse
from limits.storage import MemoryStorage
from limits.strategies import MovingWindowRateLimiter

from revalue.app.web.accounts import Accounts
from revalue.app.web.database import Database
from revalue.app.web.history import History
from revalue.app.web.jobs import Jobs
from revalue.app.web.live import live_model, live_settings
from revalue.app.web.pooling import Pool
from revalue.disk import write_text
from revalue.fields import Asset
from revalue.settings import Settings
from revalue.store.workspace import Workspace

NO_MODEL = {
    "vehicle": "No model is live yet. Load sales on the Data page, then retrain; or run `revalue retrain FILE`.",
    "battery": "No battery model is live yet. Load pack sales on the Data page, or run `revalue battery train FILE`.",
}


class Site:
    def __init__(self, workspace: Workspace, address: str) -> None:
        self.home, self._address = workspace.home, address
        self.database = Database.open(workspace)
        self.accounts, self.history = Accounts(self.database), History(self.database)
        self.jobs = Jobs(self.database, self.home)
        self.pool = Pool()
        self._settings = live_settings(workspace)
        self.models = {asset: live_model(self.workspace(asset)) for asset in ("vehicle", "battery")}
        self._limiter = MovingWindowRateLimiter(MemoryStorage())
        key = self.database.folder / "secret"
        if not key.exists():
            write_text(key, secrets.token_hex(32), 0o600)
        self.secret = key.read_text()

    def workspace(self, asset: Asset = "vehicle") -> Workspace:
        return Workspace.at(self.home, asset)

    @property
    def settings(self) -> Settings:
        return self._settings.get()

    @property
    def url(self) -> str:
        """Never the request's Host header, which its sender chooses."""
        return self.settings.web.url.rstrip("/") or self._address

    @property
    def troubles(self) -> list[str]:
        return list(dict.fromkeys(each.trouble for each in (self._settings, *self.models.values()) if each.trouble))

    def valuer(self, asset: Asset = "vehicle") -> Any:
        if valuer := self.models[asset].get():
            return valuer
        raise HTTPException(409, NO_MODEL[asset])

    def ration(self, rate: str, what: str, who: str) -> None:
        """Count one more of `what`, or refuse it. `rate` is as in "10 per 15 minutes"."""
        limit = parse(rate)
        if not self._limiter.hit(limit, what, who):
            wait = max(ceil(self._limiter.get_window_stats(limit, what, who).reset_time - time.time()), 1)
            message = f"Too many {what}: the limit is {rate}. Try again in {ceil(wait / 60)} min."
            raise HTTPException(429, message, {"Retry-After": str(wait)})

    def forgive(self, rate: str, what: str, who: str) -> None:
        self._limiter.clear(parse(rate), what, who)
