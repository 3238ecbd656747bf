"""Settings for the web app."""

from pydantic import Field, field_validator

from revalue.settings.strict import Strict


class Web(Strict):
    url: str = Field(default="", pattern=r"^(https?://[^/\s]+/?)?$")  # as users reach it, for links in e-mail
    database: str = ""  # a SQLAlchemy URL; its password is REVALUE_WEB_DB_PASSWORD
    registration: bool = True
    public_lookup: bool = False
    public_quotes_per_minute: int = Field(default=20, ge=1)
    max_upload_mb: int = Field(default=200, ge=1)
    max_batch_rows: int = Field(default=10_000, ge=1)
    session_hours: int = Field(default=12, ge=1, le=24 * 365)
    keep_files_days: int = Field(default=30, ge=1, le=36_500)

    @field_validator("database")
    @classmethod
    def _no_password(cls, database: str) -> str:
        login = database.partition("://")[2].rpartition("@")[0]
        if ":" in login or "password=" in database:
            raise ValueError("leave the password out, and give it as REVALUE_WEB_DB_PASSWORD")
        return database
