"""Typed settings, read from the workspace's revalue.toml."""

import os

from pydantic import Field

from revalue.errors import InputError
from revalue.settings.battery import Battery
from revalue.settings.listings import Crawling, Listings, Repricing, Site
from revalue.settings.operations import Mail, Publish, Schedule, Servers
from revalue.settings.scenarios import BUILT_IN_SCENARIOS, Scenario
from revalue.settings.strict import Strict
from revalue.settings.training import Gate, Ingest, Scope, Training
from revalue.settings.web import Web


class Settings(Strict):
    threads: int = Field(default_factory=lambda: min(os.cpu_count() or 1, 8), ge=1)
    ingest: Ingest = Ingest()
    scope: Scope = Scope()
    training: Training = Training()
    gate: Gate = Gate()
    publish: Publish = Publish()
    servers: Servers = Servers()
    schedule: Schedule = Schedule()
    mail: Mail = Mail()
    web: Web = Web()
    battery: Battery = Battery()
    crawl: Crawling = Crawling()
    sources: dict[str, Site] = {}
    listings: Listings = Listings()
    reprice: Repricing = Repricing()
    scenarios: dict[str, Scenario] = {}

    @property
    def all_scenarios(self) -> dict[str, Scenario]:
        return BUILT_IN_SCENARIOS | self.scenarios

    def scenario(self, name: str) -> Scenario:
        if name not in self.all_scenarios:
            known = ", ".join(self.all_scenarios)
            raise InputError(f"Unknown scenario '{name}'. Use one of {known}, or add it to revalue.toml.")
        return self.all_scenarios[name]
