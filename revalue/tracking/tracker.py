"""Runs, models and the `champion` alias in the workspace's MLflow store."""

import logging
import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

import mlflow
import pandas as pd

from revalue.store.versions import Record
from revalue.store.workspace import Workspace

REGISTERED_MODELS = {"vehicle": "revalue", "battery": "revalue-battery"}
ALIAS = "champion"
logging.getLogger("mlflow").setLevel(logging.ERROR)


@dataclass(frozen=True)
class Run:
    id: str

    def log_model(self, folder: Path, code: str = "pyfunc.py") -> str:
        """Call it before `log_metrics`: MLflow logs a run's metrics again for each model."""
        with warnings.catch_warnings(action="ignore"):  # MLflow asks for a signature, but any columns may be given
            logged = mlflow.pyfunc.log_model(
                name="model",
                python_model=str(Path(__file__).with_name(code)),
                artifacts={"model": str(folder)},
                pip_requirements=[f"revalue=={version('revalue')}"],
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

    def connect(self) -> mlflow.MlflowClient:
        self.workspace.mlflow.mkdir(parents=True, exist_ok=True)
        mlflow.set_tracking_uri(self.workspace.mlflow_uri)
        mlflow.set_registry_uri(self.workspace.mlflow_uri)
        return mlflow.MlflowClient()

    @contextmanager
    def run(self, experiment: str, name: str, params: Mapping[str, object], **tags: str) -> Iterator[Run]:
        """Inside another run, a child of it."""
        client = self.connect()
        if client.get_experiment_by_name(experiment) is None:
            client.create_experiment(experiment, (self.workspace.mlflow / "artifacts" / experiment).as_uri())
        mlflow.set_experiment(experiment)
        with mlflow.start_run(run_name=name, nested=mlflow.active_run() is not None, tags=tags) as active:
            mlflow.log_params(pd.json_normalize(dict(params)).iloc[0].to_dict())
            yield Run(active.info.run_id)

    def crown(self, record: Record) -> None:
        """Register this version if it never was, and point the alias at it."""
        client, name = self.connect(), REGISTERED_MODELS[self.workspace.asset]
        if not client.search_registered_models(f"name = '{name}'"):
            client.create_registered_model(name)
        found = client.search_model_versions(f"name = '{name}' and run_id = '{record.run_id}'")
        registered = next(iter(found), None) or client.create_model_version(
            name,
            record.model_uri,
            record.run_id,
            tags={"version": record.version},
            model_id=record.model_uri.removeprefix("models:/"),
        )
        client.set_registered_model_alias(name, ALIAS, registered.version)
