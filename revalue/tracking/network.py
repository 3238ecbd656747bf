"""What `mlflow.pyfunc.load_model` runs for a study's network. MLflow keeps a copy of this file with each."""

from pathlib import Path
from typing import Any

import pandas as pd
from mlflow.models import set_model
from mlflow.pyfunc import PythonModel

from revalue.lab.network import Network
from revalue.lab.serving import value_table


class Values(PythonModel):
    def load_context(self, context: Any) -> None:
        self.network = Network.load(Path(context.artifacts["model"]))

    def predict(self, context: Any, model_input: pd.DataFrame, params: Any = None) -> pd.DataFrame:
        return value_table(self.network, model_input)


set_model(Values())
