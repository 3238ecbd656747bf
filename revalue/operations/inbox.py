"""The folder that the scheduled retrain takes its files from."""

import fcntl
import logging
import signal
import time
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from revalue.disk import write_text
from revalue.store.workspace import Workspace

MAPPING = "mapping.toml"
UNFINISHED = (".part", ".partial", ".filepart", ".tmp", ".crdownload")
MAX_WAIT_SECONDS = 3600
REASON = ".why.txt"
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Inbox:
    workspace: Workspace

    @property
    def top(self) -> Path:
        return self.workspace.home / self.workspace.settings.schedule.inbox.expanduser()

    @property
    def folder(self) -> Path:
        return self.top / "batteries" if self.workspace.asset == "battery" else self.top

    @property
    def market_folder(self) -> Path:
        return self.top / "market"

    @property
    def has_sales(self) -> bool:
        return any(file.parent == self.folder for file in self.files())

    def files(self) -> list[Path]:
        """Oldest first, so that a correction is loaded after what it corrects."""
        stamps = {}
        for file in (*self.market_folder.glob("*"), *self.folder.glob("*")):
            skipped = file.name.startswith((".", "~$")) or file.suffix.lower() in (*UNFINISHED, ".toml")
            with suppress(FileNotFoundError):
                if not skipped and file.is_file():
                    stamps[file] = file.stat().st_mtime, file.name
        return sorted(stamps, key=stamps.__getitem__)

    def settled(self) -> list[Path]:
        """Waits for files that are still arriving, rather than leave them for a month."""
        deadline, reported = time.monotonic() + MAX_WAIT_SECONDS, set[Path]()
        while True:
            files = self.files()
            arriving = set(filter(self._is_arriving, files))
            if not arriving or time.monotonic() > deadline:
                return [file for file in files if file not in arriving]
            for file in arriving - reported:
                log.info("Waiting for %s, which may still be arriving", file.name)
            reported |= arriving
            time.sleep(1)

    def mapping(self, file: Path) -> Path | None:
        return next(file.parent.glob(MAPPING), None)

    def file_away(self, file: Path, refusal: str = "") -> None:
        kept = self.folder / ("refused" if refusal else "loaded") / f"{datetime.now(UTC):%Y%m%dT%H%M%S.%f}-{file.name}"
        kept.parent.mkdir(parents=True, exist_ok=True)
        if refusal:
            write_text(kept.with_name(kept.name + REASON), refusal)
        file.rename(kept)

    def refusals(self) -> dict[Path, str]:
        notes = sorted((self.folder / "refused").glob(f"*{REASON}"))
        files = {note.with_name(note.name.removesuffix(REASON)): note for note in notes}
        return {file: note.read_text(encoding="utf-8") for file, note in files.items() if file.exists()}

    def _is_arriving(self, file: Path) -> bool:
        try:
            # A copy can keep its source's modification time, but not its change time.
            if time.time() - file.stat().st_ctime < self.workspace.settings.schedule.settle_seconds:
                return True
            with file.open("rb") as stream:
                # Linux gives no read lease while a writer has the file open, even a stalled one.
                fcntl.fcntl(stream, fcntl.F_SETSIG, signal.SIGURG)  # the default signal would end this process
                fcntl.fcntl(stream, fcntl.F_SETLEASE, fcntl.F_RDLCK)
        except OSError as error:
            return isinstance(error, BlockingIOError | FileNotFoundError)
        return False
