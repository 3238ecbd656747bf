"""A simulated listing site on loopback, with the troubles of a real one."""

import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.resources import files
from typing import Literal
from urllib.parse import parse_qsl, urlencode, urlsplit

import pandas as pd

from revalue.fields import GROUP
from revalue.simulate.adverts import Adverts

PAGE_SIZE = 20
SCRIPTED_EVERY = 3
HANG_SECONDS = 60
SELLER = '<p class="seller">Simulated Motors, +00 000 000 000</p>'
DETAILS = ("trim", "model_year", "new_price", "power_kw", "battery_kwh", "usage", "region")


@dataclass(frozen=True)
class Answer:
    text: str = ""
    status: int = 200
    headers: dict[str, str] = field(default_factory=dict)
    hangs: bool = False


TROUBLES = {
    "429": Answer("Slow down", 429, {"Retry-After": "1"}),
    "500": Answer("Error", 500),
    "403": Answer("Forbidden", 403),
    "hang": Answer(hangs=True),
    "challenge": Answer("<h1>Are you a robot?</h1><script></script>"),
}


@dataclass
class Site:
    adverts: Adverts
    day: int = 0
    scripts: Literal["none", "some", "all"] = "some"  # some: every third page of a search
    cap: int = 200
    redesigned: bool = False
    robots: str = "User-agent: *\nDisallow: /*sort=\n"
    troubles: dict[int, Answer] = field(default_factory=dict)  # by the number of the request, from 0
    requests: list[str] = field(default_factory=list)
    agents: set[str] = field(default_factory=set)
    url: str = ""
    _days: dict[int, tuple[pd.DataFrame, dict[str, dict]]] = field(default_factory=dict)

    @property
    def settings(self) -> str:
        """The revalue.toml that crawls it."""
        text = files(__package__).joinpath("site.toml").read_text()
        return text.replace("SITE", self.url).replace("CAP", str(self.cap))

    @contextmanager
    def served(self, port: int = 0) -> Iterator["Site"]:
        site, closed = self, threading.Event()

        class Handler(BaseHTTPRequestHandler):
            protocol_version, disable_nagle_algorithm = "HTTP/1.1", True

            def handle(self) -> None:
                with suppress(ConnectionError):
                    super().handle()

            def do_GET(self) -> None:
                site.agents.add(self.headers.get("User-Agent", ""))
                answer = site.answer(self.path)
                closed.wait(HANG_SECONDS * answer.hangs)
                body = answer.text.encode()
                self.send_response(answer.status)
                usual = {"Content-Type": "text/html; charset=utf-8", "Content-Length": str(len(body))}
                for name, value in (usual | answer.headers).items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(body)

            def log_message(self, format: str, *arguments: object) -> None:
                pass

        with ThreadingHTTPServer(("127.0.0.1", port), Handler) as server:
            self.url = f"http://127.0.0.1:{server.server_port}"
            threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
            try:
                yield self
            finally:
                closed.set()
                server.shutdown()

    def answer(self, target: str) -> Answer:
        self.requests.append(target)
        if trouble := self.troubles.get(len(self.requests) - 1):
            return trouble
        if self.day not in self._days:
            cars = self.adverts.on(self.day)
            self._days[self.day] = cars, cars.set_index("id", drop=False).to_dict("index")
        (cars, by_id), address = self._days[self.day], urlsplit(target)
        if address.path == "/robots.txt":
            return Answer(self.robots)
        if address.path == "/cars":
            with suppress(ValueError):
                return self._search(cars, by_id, dict(parse_qsl(address.query)))
        if car := by_id.get(address.path.removeprefix("/car/")):
            rows = "".join(f'<dd class="{name}">{car[name]}</dd>' for name in DETAILS if pd.notna(car[name]))
            return self._page(f"<h1>{car['make']} {car['model']}</h1><dl>{rows}</dl>{SELLER}", self.scripts == "all")
        return Answer("Not found", 404)

    def _search(self, cars: pd.DataFrame, by_id: dict[str, dict], query: dict[str, str]) -> Answer:
        wanted = cars["price"].between(float(query.get("low", 0)), float(query.get("high", "inf")))
        for name in query.keys() & set(GROUP):
            wanted &= cars[name] == query[name]
        ids, page = cars["id"][wanted], int(query.get("page", 1))
        shown = ids.iloc[: self.cap].iloc[(page - 1) * PAGE_SIZE : page * PAGE_SIZE]
        body = f'<p class="count">{len(ids):,} cars</p>' + "".join(self._card(by_id[each]) for each in shown)
        if page * PAGE_SIZE < min(len(ids), self.cap):
            body += f'<a rel="next" href="/cars?{urlencode(query | {"page": page + 1})}">Next</a>'
        return self._page(body, self.scripts == "all" or (self.scripts == "some" and page % SCRIPTED_EVERY == 0))

    def _card(self, car: dict) -> str:
        words = "".join(f'<li class="{name}">{car[name]}</li>' for name in (*GROUP, "model"))
        return (
            f'<article class="{"tile" if self.redesigned else "car"}" data-id="{car["id"]}">'
            f'<a href="/car/{car["id"]}">{car["make"]} {car["model"]}</a><b>€ {car["price"]:,.0f}</b><ul>{words}'
            f'<li class="use">{car["registered_on"]:%m/%Y}, {car["mileage_km"]:,.0f} km</li></ul>'
            f'<time datetime="{car["listed_on"]:%Y-%m-%d}"></time>{SELLER}</article>'
        )

    @staticmethod
    def _page(body: str, scripted: bool) -> Answer:
        if scripted:
            text = json.dumps(body).replace("<", "\\u003c")
            body = f"<script>setTimeout(() => document.body.innerHTML = {text})</script>"
        head = '<title>Simulated cars</title><link rel="icon" href="data:,">'
        return Answer(f"<!doctype html><html><head>{head}</head><body>{body}</body></html>")
