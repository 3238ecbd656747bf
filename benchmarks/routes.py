"""Every page and API route, over HTTP. A button that only starts a command is timed as that command."""

import json
import re
import subprocess
import time
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import httpx
import numpy as np
import pandas as pd

from benchmarks.budgets import PAGE, Timing
from benchmarks.running import COMMAND, revalue, serving
from revalue.flows.environment import HOST

EMAIL, PASSWORD = "admin@example.com", "a long enough password"
REPEATS = 3
BATCH, UPLOADED_ROWS = 10_000, 1_000_000
PLAIN_PAGES = (
    *("/", "/files", "/market", "/market?by=make", "/market/movers", "/market/listings", "/batteries", "/data"),
    *("/data/withdrawn", "/data/rejected", "/data/upload", "/data/new", "/models", "/models?asset=battery"),
    *("/models/v1/report", "/settings", "/history", "/account", "/people", "/register", "/forgot", "/healthz"),
    *("/openapi.json", "/api/v1/model", "/api/v1/prices"),
)


class Stopwatch:
    def __init__(self, client: httpx.Client) -> None:
        self.client, self.timings = client, list[Timing]()

    def ask(
        self, method: str, path: str, label: str = "", rows: int = 0, repeats: int = REPEATS, **sent: Any
    ) -> httpx.Response:
        """The first time counts apart, since it may fill a cache."""
        seconds = []
        for _ in range(1 + repeats):
            start, answer = time.perf_counter(), self.client.request(method, path, **sent).raise_for_status()
            seconds.append(time.perf_counter() - start)
        work = f"{method} {label or path}"
        self.timings.append(Timing(work, rows, float(np.median(seconds[1:] or seconds)), PAGE))
        if repeats:
            self.timings.append(Timing(f"{work}, first", rows, seconds[0], PAGE))
        return answer

    def submit(self, path: str, label: str = "", rows: int = 0, files: Any = None, **fields: str) -> httpx.Response:
        token = re.findall('name="csrf_token" value="([^"]+)"', self.client.get("/sign-in").text)[0]
        return self.ask("POST", path, label, rows, 0, data=fields | {"csrf_token": token}, files=files)


def routes(home: Path, cars: Path, packs: Path) -> Iterator[Timing]:
    """In a workspace that has both live models, and repriced listings."""
    create: list[Any] = [COMMAND, "user", "create", EMAIL, "--role", "admin", "--home", home]
    subprocess.run(create, input=PASSWORD, text=True, check=True, capture_output=True)
    bearer = {"Authorization": f"Bearer {revalue('token', 'create', 'benchmark', '--home', home)['token']}"}
    with (
        serving("/healthz", "revalue", "web", "--home", str(home)) as port,
        httpx.Client(
            base_url=f"http://{HOST}:{port}", headers=bearer, follow_redirects=True, timeout=600, trust_env=False
        ) as client,
    ):
        watch, (some_cars, some_packs) = Stopwatch(client), map(_first_rows, (cars, packs))
        watch.submit("/sign-in", email=EMAIL, password=PASSWORD)
        _api(watch, some_cars, some_packs)
        _pages(watch, some_cars[0], some_packs[0])
        _upload(watch, cars)
    yield from watch.timings


def _first_rows(file: Path) -> list[dict[str, Any]]:
    return json.loads(pd.read_csv(file, nrows=BATCH).to_json(orient="records"))


def _api(watch: Stopwatch, cars: list[dict[str, Any]], packs: list[dict[str, Any]]) -> None:
    batches = {"values": cars, "forecasts": cars, "grids": cars[:400], "explanations": cars[:100], "batteries": packs}
    for name, rows in batches.items():
        path, cells = f"/api/v1/{name}", 25 if name == "grids" else 1
        watch.ask("POST", path, f"{path}, one", json=rows[0])
        watch.ask("POST", path, f"{path}, a batch", len(rows) * cells, json=rows)


def _pages(watch: Stopwatch, car: dict[str, Any], pack: dict[str, Any]) -> None:
    for path in PLAIN_PAGES:
        watch.ask("GET", path)
    watch.ask("GET", "/", "/, with a car", params={name: cell for name, cell in car.items() if cell is not None})
    watch.ask("GET", "/batteries", "/batteries, with a pack", params=pack)
    watch.ask("GET", "/names/model", params={"make": car["make"], "model": car["model"][:2]})
    for path in ("/market/movers", "/market/listings", "/history", "/data"):
        found = watch.ask("GET", path, f"{path}, a search", params={"q": f"{car['make']} {car['model']}"})
    sale = re.findall(r'href="(/data/sales/-?\d+)', found.text)[0]
    watch.ask("GET", sale, "/data/sales/KEY")
    watch.submit(f"{sale}/withdrawn", "/data/sales/KEY/withdrawn", reason="timing")
    quotes = int(re.findall(r"of ([\d,]+)", watch.client.get("/history").text)[-1].replace(",", ""))
    watch.ask("GET", "/history/quotes.csv", rows=quotes, repeats=0)
    watch.submit("/account/tokens", name="timing")


def _upload(watch: Stopwatch, cars: Path) -> None:
    with cars.open("rb") as lines:
        text = b"".join(islice(lines, UPLOADED_ROWS))
    files, rows = {"file": (cars.name, text)}, text.count(b"\n")
    preview = watch.submit("/uploads", rows=rows, files=files, kind="values").url.path
    watch.ask("GET", preview, "/uploads/ID")
