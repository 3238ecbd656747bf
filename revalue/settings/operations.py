"""Settings for running unattended. Secrets are never among them: they come from the environment."""

from datetime import datetime
from pathlib import Path
from typing import Annotated, Literal, Self
from zoneinfo import ZoneInfo

from cronsim import CronSim, CronSimError
from pydantic import AfterValidator, Field, model_validator

from revalue.settings.strict import Strict


def _address(*schemes: str) -> AfterValidator:
    def checked(address: str) -> str:
        if "@" in address:
            raise ValueError("must hold no user or password; give those in the environment")
        if address and not address.startswith(tuple(f"{scheme}://" for scheme in schemes)):
            raise ValueError(f"must start with {' or '.join(f'{scheme}://' for scheme in schemes)}")
        return address.rstrip("/")

    return AfterValidator(checked)


def _cron(cron: str) -> str:
    try:
        if cron and CronSim(cron, datetime.now()) and len(cron.split()) > 5:
            raise CronSimError("Seconds are not allowed")
    except CronSimError as error:
        raise ValueError(f'{error}. Give minute, hour, day, month and weekday, as in "0 3 2 * *"') from error
    return cron


def _zone(name: str) -> str:
    try:
        return ZoneInfo(name).key
    except (KeyError, OSError, ValueError) as error:
        raise ValueError('is no time zone. Give one such as "Europe/Berlin"') from error


Cron = Annotated[str, AfterValidator(_cron)]  # empty: never


class Servers(Strict):
    """Each is the workspace's own unless it is given."""

    name: str = Field(default="revalue", pattern=r"^[\w-]{1,60}$")  # of the registered model and the deployments
    prefect: Annotated[str, _address("http", "https")] = ""
    mlflow: Annotated[str, _address("http", "https")] = ""
    tables: Annotated[str, _address("s3")] = ""
    dask: Annotated[str, _address("tcp", "tls")] = ""


class Schedule(Strict):
    timezone: Annotated[str, AfterValidator(_zone)] = "UTC"
    retrain: Cron = "0 3 2 * *"
    crawl: Cron = "0 1 * * *"
    inbox: Path = Path("inbox")
    settle_seconds: float = Field(default=60, ge=0)
    grace_hours: float = Field(default=6, ge=0)
    retry_minutes: float = Field(default=30, ge=0)
    watch_seconds: float = Field(default=60, gt=0)


class Publish(Strict):
    export_dir: Path | None = None
    approval: bool = False


class Mail(Strict):
    """The server that sends alerts and password resets. Its password is REVALUE_SMTP_PASSWORD."""

    host: str = ""
    port: int = Field(default=587, ge=1, le=65535)
    security: Literal["starttls", "tls", "none"] = "starttls"
    user: str = ""
    sender: str = "revalue@localhost"
    alerts_to: tuple[Annotated[str, Field(pattern=r"^\S+@\S+$")], ...] = ()

    @model_validator(mode="after")
    def _has_a_server(self) -> Self:
        if self.alerts_to and not self.host:
            raise ValueError("alerts_to needs a host to send through")
        return self
