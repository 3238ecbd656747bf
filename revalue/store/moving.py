"""MLflow records absolute paths. After a workspace has moved, point those in its own store at the new place."""

import sqlite3
from contextlib import closing

from revalue.store.workspace import Workspace

PATH_COLUMNS = {
    "experiments": "artifact_location",
    "runs": "artifact_uri",
    "logged_models": "artifact_location",
    "model_versions": "storage_location",
}


def follow_move(workspace: Workspace) -> None:
    database, here = workspace.mlflow / "mlflow.db", f"{(workspace.mlflow / 'artifacts').as_uri()}/"
    if not database.exists():
        return
    with closing(sqlite3.connect(database, timeout=60)) as store, store:
        if not PATH_COLUMNS.keys() <= {name for (name,) in store.execute("SELECT name FROM sqlite_master")}:
            return
        found = store.execute("SELECT artifact_location FROM experiments WHERE artifact_location LIKE 'file:%'")
        for old in {f"{location.rpartition('/')[0]}/" for (location,) in found} - {here}:
            for table, column in PATH_COLUMNS.items():
                store.execute(
                    f"UPDATE {table} SET {column} = :here || substr({column}, length(:old) + 1) "
                    f"WHERE instr({column}, :old) = 1",
                    {"here": here, "old": old},
                )
