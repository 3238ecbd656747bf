"""What `mlflow.pyfunc.load_model` runs. MLflow keeps a copy of this file with each model, in place of a pickle."""

import json
from pathlib import Path
from typing import Any

import pandas as pd
from mlflow.models import set_model
from mlflow.pyfunc import PythonModel

from revalue.battery.model import PackModel
from revalue.battery.valuer import PackValuer
from revalue.model.published import Model
from revalue.valuation.valuer import Valuer


class Values(PythonModel):
    def load_context(self, context: Any) -> None:
        folder = Path(context.artifacts["model"])
        is_battery = json.loads((folder / "manifest.json").read_bytes()).get("asset") == "battery"
        self.valuer = PackValuer(PackModel.load(folder)) if is_battery else Valuer(Model.load(folder))

    def predict(self, context: Any, model_input: pd.DataFrame, params: Any = None) -> pd.DataFrame:
        return self.valuer.value(model_input)


set_model(Values())
