"""Runs, models and the `champion` alias in the workspace's MLflow store."""

import logging
import sqlite3
import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from textwrap import shorten
from typing import Any

import mlflow
import pandas as pd
from mlflow.exceptions import MlflowException
from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository
from requests import RequestException
from sqlalchemy.exc import SQLAlchemyError

from revalue.errors import InputError, RevalueError
from revalue.store.moving import follow_move
from revalue.store.versions import Record
from revalue.store.workspace import Workspace

EXPERIMENTS = {"vehicle": "retrain", "battery": "battery"}
FLOW_RUN_TAG = "prefect_flow_run"
ALIAS = "champion"
logging.getLogger("mlflow").setLevel(logging.ERROR)


@dataclass(frozen=True)
class Run:
    id: str

    def log_model(self, folder: Path, code: str = "pyfunc.py", extra: str = "") -> str:
        """Call it before `log_metrics`: MLflow logs a run's metrics again for each model."""
        with warnings.catch_warnings(action="ignore"):  # MLflow asks for a signature, but any columns may be given
            logged = mlflow.pyfunc.log_model(
                name="model",
                python_model=str(Path(__file__).with_name(code)),
                artifacts={"model": str(folder)},
                pip_requirements=[f"revalue{f'[{extra}]' * bool(extra)}=={version('revalue')}"],
                signature=False,
            )
        return str(logged.model_uri)

    def log_metrics(self, metrics: Mapping[str, float], step: int | None = None) -> None:
        mlflow.log_metrics(dict(metrics), step)

    def log_table(self, name: str, table: pd.DataFrame) -> None:
        mlflow.log_text(table.to_csv(index=False), f"{name}.csv")

    def log_files(self, files: Iterable[Path]) -> None:
        for file in files:
            mlflow.log_artifact(str(file))


@dataclass(frozen=True)
class Tracker:
    workspace: Workspace

    @property
    def registered_name(self) -> str:
        return "-".join(filter(None, [self.workspace.settings.servers.name, self.workspace.folder]))

    @contextmanager
    def connected(self) -> Iterator[mlflow.MlflowClient]:
        workspace = self.workspace
        try:
            if not workspace.settings.servers.mlflow:
                workspace.mlflow.mkdir(parents=True, exist_ok=True)
                follow_move(workspace)
            mlflow.set_tracking_uri(workspace.mlflow_uri)
            mlflow.set_registry_uri(workspace.mlflow_uri)
            yield mlflow.MlflowClient()
        except (MlflowException, RequestException, SQLAlchemyError, sqlite3.Error) as error:
            cause = shorten(str(error), 300)
            raise RevalueError(
                f"MLflow at {workspace.mlflow_uri} failed: {cause} Check it and its database, then run this again."
            ) from error

    def check(self) -> None:
        """That the store answers, and that no other workspace's champion would be replaced."""
        with self.connected() as client:
            self._registered(client)

    @contextmanager
    def run(self, experiment: str, name: str, params: Mapping[str, object], **tags: str) -> Iterator[Run]:
        """Inside another run, a child of it."""
        servers = self.workspace.settings.servers
        with self.connected() as client:
            place = None if servers.mlflow else (self.workspace.mlflow / "artifacts" / experiment).as_uri()
            experiment = f"{servers.name}/{experiment}" if servers.mlflow else experiment
            if client.get_experiment_by_name(experiment) is None:
                client.create_experiment(experiment, place)
            mlflow.set_experiment(experiment)
            with mlflow.start_run(run_name=name, nested=mlflow.active_run() is not None, tags=tags) as active:
                mlflow.log_params(pd.json_normalize(dict(params)).iloc[0].to_dict())
                yield Run(active.info.run_id)

    def crown(self, record: Record) -> None:
        """Register this version if it never was, and point the alias at it."""
        name = self.registered_name
        with self.connected() as client:
            if not self._registered(client):
                client.create_registered_model(name, {"workspace": self.workspace.id})
            run_id, model_id = self._logged(client, record) or self._log_again(record)
            found = client.search_model_versions(f"name = '{name}' and run_id = '{run_id}'")
            registered = next(iter(found), None) or client.create_model_version(
                name, f"models:/{model_id}", run_id, tags={"version": record.version}, model_id=model_id
            )
            client.set_registered_model_alias(name, ALIAS, registered.version)

    def close_dead_runs(self, flow_run_ids: Iterable[str]) -> None:
        with self.connected() as client:
            for flow_run in flow_run_ids:
                for run in _search(client, f"tags.{FLOW_RUN_TAG} = '{flow_run}' and status = 'RUNNING'"):
                    client.set_terminated(run.info.run_id, "KILLED")

    def delete_models(self, record: Record) -> None:
        """Those of a version and of its candidates. Their runs and metrics stay."""
        with self.connected() as client:
            own = [f"run_id = '{record.run_id}'", f"tags.mlflow.parentRunId = '{record.run_id}'"]
            for run in (
                run for wanted in (*own, f"tags.copy_of = '{record.run_id}'") for run in _search(client, wanted)
            ):
                for model in _models(client, run):
                    get_artifact_repository(model.artifact_location).delete_artifacts()
                    client.delete_logged_model(model.model_id)

    def _registered(self, client: mlflow.MlflowClient) -> bool:
        found = client.search_registered_models(f"name = '{self.registered_name}'")
        if found and self.workspace.settings.servers.mlflow and found[0].tags.get("workspace") != self.workspace.id:
            raise InputError(
                f"The model {self.registered_name} at {self.workspace.mlflow_uri} is not this workspace's. "
                "Give this one its own servers.name in revalue.toml."
            )
        return bool(found)

    def _logged(self, client: mlflow.MlflowClient, record: Record) -> tuple[str, str] | None:
        for wanted in (f"run_id = '{record.run_id}'", f"tags.copy_of = '{record.run_id}'"):
            for run in _search(client, f"{wanted} and status = 'FINISHED'"):
                for model in _models(client, run):
                    return run.info.run_id, model.model_id
        return None

    def _log_again(self, record: Record) -> tuple[str, str]:
        """For a version that was pruned and rebuilt, or that is older than this store."""
        versions, asset = self.workspace.versions, self.workspace.asset
        experiment, tags = EXPERIMENTS[asset], {"version": record.version, "copy_of": record.run_id}
        with self.run(experiment, record.version, {"table": record.tables, "winner": record.winner}, **tags) as run:
            model_uri = run.log_model(versions.intact(record.version))
            run.log_metrics(record.metrics)
            run.log_files([versions.report(record.version)])
        return run.id, model_uri.removeprefix("models:/")


def _search(client: mlflow.MlflowClient, wanted: str) -> list[Any]:
    experiments = [experiment.experiment_id for experiment in client.search_experiments()]
    return list(client.search_runs(experiments, wanted)) if experiments else []


def _models(client: mlflow.MlflowClient, run: Any) -> list[Any]:
    return list(client.search_logged_models([run.info.experiment_id], f"source_run_id = '{run.info.run_id}'"))
