"""The stages of a repricing."""

import logging

import pandas as pd
from prefect import task
from prefect.artifacts import create_table_artifact
from prefect.runtime import flow_run

from revalue.reprice import rounds, scores, verdicts
from revalue.reprice.cars import Stock
from revalue.reprice.rounds import Round
from revalue.store.listings import Book
from revalue.store.workspace import Workspace
from revalue.tracking.tracker import Tracker

log = logging.getLogger(__name__)


@task(name="gather listings")
def gather_listings(workspace: Workspace) -> Stock:
    book = Book.read(workspace.tables)
    return Stock.of(book.listings, book.market, workspace.settings)


@task(name="round 1: fit and flag")
def first_round(stock: Stock) -> Round:
    log.info("Round 1: fitting %s cars", f"{len(stock.cars):,}")
    return rounds.first_round(stock)


@task(name="round 2: correct and refit")
def second_round(first: Round, stock: Stock, latest: Stock) -> Round:
    log.info("Round 2: correcting %s flagged prices", f"{len(rounds.flagged(first, stock)):,}")
    return rounds.second_round(first, stock, latest.fresh)


@task(name="round 3: drop and refit")
def third_round(second: Round, stock: Stock) -> Round:
    log.info("Round 3: fitting without the prices that are still far off")
    return rounds.third_round(second, stock)


@task(name="value every listing")
def value_listings(kept: Round, latest: Stock) -> pd.DataFrame:
    log.info("Valuing every listing by round %s", kept.number)
    return verdicts.verdicts(kept, latest)


@task(name="log to MLflow", retries=2, retry_delay_seconds=2)
def log_rounds(workspace: Workspace, done: list[Round], table: pd.DataFrame, summary: dict[str, float]) -> str:
    params = workspace.settings.model_dump(include={"reprice", "scope"})
    params["table"] = {name: workspace.tables.version(name) for name in ("listings", "crawls")}
    tracker = Tracker(workspace)
    with tracker.run("reprice", "reprice", params, prefect_flow_run=str(flow_run.id)) as run:
        run.log_metrics(summary)
        run.log_table("rounds", table)
        for each in done:
            own = table[table["round"] == each.number].set_index(["figure", "band"])[scores.MEASURES].stack().dropna()
            named = {"/".join(name).replace("/all/", "/"): value for name, value in own.items()}
            with tracker.run("reprice", f"round {each.number}", params | {"round": each.number}) as child:
                child.log_metrics(named | {"validation_error": scores.validation_error(each)})
    return run.id


@task(name="store repricings")
def store_repricings(workspace: Workspace, repricings: pd.DataFrame, table: pd.DataFrame, run_id: str) -> None:
    workspace.tables.replace("repricings", repricings.assign(run_id=run_id))
    create_table_artifact(table[table["band"] == "all"].round(4).to_dict("records"), "repricing-rounds")
