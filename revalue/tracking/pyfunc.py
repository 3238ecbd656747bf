"""What `mlflow.pyfunc.load_model` runs. MLflow keeps a copy of this file with each model, in place of a pickle."""

from pathlib import Path
from typing import Any

import pandas as pd
from mlflow.models import set_model
from mlflow.pyfunc import PythonModel

from revalue.model.published import Model
from revalue.valuation.valuer import Valuer


class Values(PythonModel):
    def load_context(self, context: Any) -> None:
        self.valuer = Valuer(Model.load(Path(context.artifacts["model"])))

    def predict(self, context: Any, model_input: pd.DataFrame, params: Any = None) -> pd.DataFrame:
        return self.valuer.value(model_input)


set_model(Values())
