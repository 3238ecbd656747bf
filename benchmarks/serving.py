"""One quote over HTTP, from `revalue web` and from `mlflow models serve` on the same model."""

import json
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from http.client import HTTPConnection
from itertools import count, islice, takewhile
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.running import revalue, serving
from benchmarks.splits import DATA, ROOT
from revalue.flows.environment import HOST
from revalue.store.exporting import export
from revalue.store.workspace import Workspace

CLIENTS, ROUNDS, QUOTES_A_ROUND, WARM_UP = (1, 8), 10, 120, 30
Car = dict[str, Any]


@dataclass(frozen=True)
class Service:
    port: int
    path: str
    headers: dict[str, str]
    wrap: Callable[[list[Car]], object]
    unwrap: Callable[[Any], list[Car]]

    def quotes(self, cars: Iterator[Car]) -> list[dict[str, Any]]:
        """One car a request, on one connection. The standard library's client takes least from the servers."""
        found, headers = [], self.headers | {"Content-Type": "application/json"}
        with closing(HTTPConnection(HOST, self.port)) as connection:
            for car in cars:
                body, start = json.dumps(self.wrap([car])).encode(), time.perf_counter()
                connection.request("POST", self.path, body, headers)
                answer = connection.getresponse()
                text, seconds = answer.read(), time.perf_counter() - start
                found.append(
                    {"ms": 1000 * seconds} | (self.unwrap(json.loads(text))[0] if answer.status == 200 else {})
                )
        return found

    def under_load(self, shares: list[Iterator[Car]]) -> list[dict[str, Any]]:
        with ThreadPoolExecutor(len(shares)) as pool:
            return [quote for quotes in pool.map(self.quotes, shares) for quote in quotes]


def summary(server: str, clients: int, quotes: list[dict[str, Any]]) -> dict[str, object]:
    table = pd.DataFrame(quotes)
    median, p99 = np.percentile(table["ms"], [50, 99])
    counts = {"requests": len(table), "failed": table["model_version"].isna().sum()}
    versions = " ".join(sorted(table["model_version"].dropna().unique()))
    return {"server": server, "clients": clients, "median_ms": median, "p99_ms": p99, "versions": versions} | counts


def compare(home: Path) -> pd.DataFrame:
    """In a workspace whose live version is v2."""
    workspace = Workspace.at(home)
    sales = export(workspace, "sales").sample(ROUNDS * QUOTES_A_ROUND, random_state=0)
    sales = sales.filter(["make", "model", "trim", "registered_on", "model_year", "mileage_km", "new_price"])
    cars = json.loads(sales.astype({"registered_on": "str"}).to_json(orient="records"))
    token = {"Authorization": f"Bearer {revalue('token', 'create', 'benchmark', '--home', home)['token']}"}
    champion = ("models", "serve", "-m", "models:/revalue@champion", "--env-manager", "local")
    with (
        serving("/healthz", "revalue", "web", "--home", str(home)) as own_port,
        serving("/ping", "mlflow", *champion, MLFLOW_TRACKING_URI=workspace.mlflow_uri) as their_port,
    ):
        ours = Service(own_port, "/api/v1/values", token, list, list)
        theirs = Service(
            their_port, "/invocations", {}, lambda rows: {"dataframe_records": rows}, lambda got: got["predictions"]
        )
        services, rows = {"revalue web": ours, "mlflow models serve": theirs}, []
        values = [[quote["value"] for quote in each.quotes(iter(cars[:WARM_UP]))] for each in services.values()]
        assert values[0] == values[1], "the two servers disagree"
        for clients in CLIENTS:
            quotes: dict[str, list[dict[str, Any]]] = {name: [] for name in services}
            for turn in range(ROUNDS):  # in turns, so that both meet the same machine
                for name, service in services.items():
                    some = cars[turn::ROUNDS]
                    quotes[name] += service.under_load([islice(some, one, None, clients) for one in range(clients)])
            rows += [summary(name, clients, found) for name, found in quotes.items()]
        revalue("rollback", "--home", home)
        with ThreadPoolExecutor() as pool:
            promotion = pool.submit(revalue, "promote", "v2", "--home", home)
            turns = [takewhile(lambda _: not promotion.done(), count()) for _ in range(CLIENTS[-1])]
            during = ours.under_load([(cars[turn % len(cars)] for turn in each) for each in turns])
            promotion.result()
    return pd.DataFrame([*rows, summary("revalue web, during a promotion", CLIENTS[-1], during)])


def train(home: Path) -> None:
    """v1 without the last month of 58com, and v2 with it."""
    sales = pd.read_csv(DATA / "58com" / "sales.csv.gz", dtype="str")
    months = pd.to_datetime(sales["tradeTime"]).dt.to_period("M")
    home.mkdir(exist_ok=True)
    for is_last, rows in sales.groupby(months == months.max()):
        rows.to_csv(file := home / ("last-month.csv" if is_last else "history.csv"), index=False)
        revalue("retrain", file, "--mapping", ROOT / "examples" / "58com.toml", "--home", home)


def measure(full: bool) -> pd.DataFrame:
    with TemporaryDirectory() as home:
        train(Path(home))
        return compare(Path(home))
