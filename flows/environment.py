"""What Prefect and MLflow find in the environment. Set it before importing either."""

import os

from revalue.store.workspace import Workspace

HOST = "127.0.0.1"
PRIVATE = {
    "DO_NOT_TRACK": "1",
    "GX_ANALYTICS_ENABLED": "false",
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_ENABLE_AI_GATEWAY": "false",
    "MLFLOW_MODEL_CATALOG_URI": "",
    "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
    "MLFLOW_SKIP_PIP_REQUIREMENTS_CHECK": "true",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
    "PREFECT_TELEMETRY_ENABLE_RESOURCE_METRICS": "false",
}
QUIET = {
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
    "MLFLOW_UV_AUTO_DETECT": "false",
    "PREFECT_LOGGING_EXTRA_LOGGERS": "revalue",
    "PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL": "CRITICAL",
    "PREFECT_LOGGING_TO_API_WHEN_MISSING_FLOW": "ignore",
    "PREFECT_TASKS_DEFAULT_NO_CACHE": "true",
}
# A server that is down should fail a run in seconds, not the minutes that the clients' own retries take.
PATIENCE = {
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "2",
    "MLFLOW_HTTP_REQUEST_BACKOFF_FACTOR": "1",
    "PREFECT_CLIENT_MAX_RETRIES": "2",
}
CREDENTIALS = {
    "prefect": ("PREFECT_API_AUTH_STRING", "PREFECT_API_KEY", "PREFECT_API_SSL_CERT_FILE"),
    "mlflow": (
        "MLFLOW_TRACKING_USERNAME",
        "MLFLOW_TRACKING_PASSWORD",
        "MLFLOW_TRACKING_TOKEN",
        "MLFLOW_TRACKING_SERVER_CERT_PATH",
        "MLFLOW_S3_ENDPOINT_URL",
    ),
}


def configure(workspace: Workspace) -> None:
    """Settings meant for the user's other Prefect and MLflow projects must not send this one's data there."""
    kept = [name for key, names in CREDENTIALS.items() if getattr(workspace.settings.servers, key) for name in names]
    for name in [name for name in os.environ if name.startswith(("PREFECT_", "MLFLOW_")) and name not in kept]:
        del os.environ[name]
    bypass = ",".join(filter(None, [HOST, os.environ.get("no_proxy") or os.environ.get("NO_PROXY")]))
    os.environ["OMP_NUM_THREADS"] = str(workspace.settings.threads)  # for the libraries that take no setting of ours
    os.environ |= PRIVATE | QUIET | PATIENCE | {"PREFECT_HOME": str(workspace.home / "prefect"), "no_proxy": bypass}
