"""When each scheduled job is due."""

from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

from cronsim import CronSim

from revalue.disk import is_held, write_text
from revalue.fields import Asset
from revalue.operations.inbox import Inbox
from revalue.settings.strict import Strict
from revalue.store.workspace import Workspace

TRAINING_JOBS: dict[str, Asset] = {"retrain": "vehicle", "train batteries": "battery"}


class Job(Strict):
    name: str
    cron: str
    timezone: str
    since: datetime  # when this schedule was first served: nothing was due before

    def _tick(self, moment: datetime, back: bool) -> datetime:
        """As in Prefect, a time that the clocks skip runs an hour later, and one that they repeat runs once."""
        zone = ZoneInfo(self.timezone)
        start = moment.astimezone(zone).replace(tzinfo=None) + timedelta(hours=1 if back else -1)
        ticks = (wall.replace(tzinfo=zone, fold=0).astimezone(UTC) for wall in CronSim(self.cron, start, back))
        return next(tick for tick in ticks if (tick <= moment) == back)

    def last_due(self, moment: datetime) -> datetime | None:
        return tick if (tick := self._tick(moment, back=True)) >= self.since else None

    def next_due(self, moment: datetime) -> datetime:
        return self._tick(moment, back=False)


class _Served(Strict):
    jobs: tuple[Job, ...] = ()


@dataclass(frozen=True)
class Timetable:
    workspace: Workspace

    @property
    def lock(self) -> Path:
        return self.workspace.home / "schedule.lock"

    @property
    def is_served(self) -> bool:
        return is_held(self.lock)

    @property
    def jobs(self) -> list[Job]:
        """Those that were last served, less any that the settings have since turned off, or that have no data."""
        crons = self.crons
        return [job for job in self._served if crons[job.name] and self.is_in_use(job.name)]

    @property
    def crons(self) -> dict[str, str]:
        settings = self.workspace.settings
        crawl = settings.schedule.crawl if settings.sources else ""
        return dict.fromkeys(TRAINING_JOBS, settings.schedule.retrain) | {"crawl": crawl, "reprice": ""}

    def is_in_use(self, job: str) -> bool:
        """A workspace may hold only listings or only batteries. One that holds nothing is waiting for vehicles."""
        if job not in TRAINING_JOBS:
            return True
        return self._has_data(TRAINING_JOBS[job]) or (
            job == "retrain" and not self._has_data("battery") and not self.workspace.settings.sources
        )

    def record(self, moment: datetime) -> None:
        zone = self.workspace.settings.schedule.timezone
        before = {(job.name, job.cron, job.timezone): job for job in self._served}
        jobs = tuple(
            before.get((name, cron, zone)) or Job(name=name, cron=cron, timezone=zone, since=moment)
            for name, cron in self.crons.items()
            if cron
        )
        write_text(self.workspace.home / "schedule.json", _Served(jobs=jobs).model_dump_json(indent=1))

    @property
    def _served(self) -> tuple[Job, ...]:
        file = self.workspace.home / "schedule.json"
        return _Served.model_validate_json(file.read_bytes()).jobs if file.exists() else ()

    def _has_data(self, asset: Asset) -> bool:
        workspace = replace(self.workspace, asset=asset)
        fed = asset == "vehicle" and workspace.settings.listings.feed_retrain
        return fed or Inbox(workspace).has_sales or workspace.tables.version("sales_history") is not None
