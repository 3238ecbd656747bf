"""What each page of an unfinished crawl gave, so that a killed crawl resumes. It holds cells, never HTML."""

import hashlib
import json
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

from revalue.crawl.page import Page
from revalue.crawl.sources import Source


class Journal:
    """It serves only the day and the selectors that it was written with."""

    def __init__(self, folder: Path, source: Source, day: str) -> None:
        reading = source.site.model_dump_json(exclude={"currency", "decimal", "date_order", "browser"})
        name, plan = (hashlib.sha256(text.encode()).hexdigest()[:12] for text in (source.name, reading))
        folder.mkdir(parents=True, exist_ok=True)
        self._path = folder / f"{name}-{day}-{plan}.jsonl"
        for outdated in set(folder.glob(f"{name}-*.jsonl")) - {self._path}:
            outdated.unlink()
        self.pages: dict[str, Page] = {}
        for line in self._path.read_bytes().splitlines() if self._path.exists() else ():
            with suppress(ValueError):  # a kill can cut a line short
                url, page = json.loads(line)
                self.pages[url] = Page(**page)

    def keep(self, url: str, page: Page) -> None:
        self.pages[url] = page
        with self._path.open("a", encoding="ascii") as stream:
            stream.write("\n" + json.dumps([url, asdict(page)]))

    def discard(self) -> None:
        self._path.unlink(missing_ok=True)
