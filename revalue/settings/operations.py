"""Settings for running unattended. Secrets are never among them: they come from the environment."""

from pathlib import Path
from typing import Literal

from pydantic import Field

from revalue.settings.strict import Strict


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
