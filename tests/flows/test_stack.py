"""The commands of docker/compose.yaml, outside containers, on a real PostgreSQL server."""

import json
import os
import re
import shutil
import socket
import subprocess
from contextlib import ExitStack, suppress
from pathlib import Path
from types import SimpleNamespace

import httpx
import mlflow
import pandas as pd
import pytest

from benchmarks.running import COMMAND
from benchmarks.unattended import until
from revalue import load
from revalue.flows.environment import HOST
from revalue.store.exporting import export
from revalue.store.workspace import Workspace
from tests.servers import Postgres, lacking, read_until, running, tracking

DOCKER = Path(__file__).parents[2] / "docker"
SERVICES = ("s3", "prefect", "mlflow")


def compose(passwords):
    if not (shutil.which("docker-compose") and shutil.which("weed")):
        lacking("docker-compose and weed are not on the PATH; see .ci/run")
    command = ["docker-compose", "-f", DOCKER / "compose.yaml", "--env-file", passwords, "config", "--format", "json"]
    return subprocess.run(command, capture_output=True, text=True)


def free_ports():
    """Each with the port 10,000 above it, which SeaweedFS takes too. Below the range that the system hands out."""
    for port in range(12_000 + os.getpid() % 500 * 20, 22_700):
        with suppress(OSError):
            for each in (port, port + 10_000):
                socket.create_server((HOST, each)).close()
            yield port


@pytest.fixture(scope="module")
def stack(tmp_path_factory, trained_home):
    """Only hosts, ports, paths and the scheduler's pace are changed. The workspace starts with two local versions."""
    folder = tmp_path_factory.mktemp("stack")
    subprocess.run([DOCKER / "passwords.sh", folder / ".env"], check=True)
    secrets = dict(line.split("=") for line in (folder / ".env").read_text().split())
    written = compose(folder / ".env").stdout
    shutil.copytree(trained_home, folder / "workspace", ignore=shutil.ignore_patterns("revalue.toml"))
    with ExitStack() as ending, pytest.MonkeyPatch.context() as patch:
        postgres = ending.enter_context(Postgres.started(secrets["POSTGRES_PASSWORD"]))
        ports = dict(zip(["4200", "5000", "8000", "8080", "8333", "8888", "9333"], free_ports(), strict=False))
        text = re.sub(r"\b(postgres|prefect|mlflow|s3)(?=:\d{4})|0\.0\.0\.0", HOST, written.replace("$$", "$"))
        text = re.sub(rf"\b({'|'.join(ports)}|5432)\b", lambda port: str(ports.get(port[0], postgres.port)), text)
        stack = json.loads(text.replace("/etc/", f"{folder}/"))
        for name in re.findall(r"CREATE DATABASE (\w+)", stack["configs"]["databases"]["content"]):
            postgres.new_database(name)
        outside = os.environ | {"PATH": f"{COMMAND.parent}:{postgres.programs}:{os.environ['PATH']}", "no_proxy": HOST}
        outside["AWS_EC2_METADATA_DISABLED"] = "true"

        def service(name):
            volume = next((each["source"] for each in stack["services"][name].get("volumes", [])), name)
            (folder / volume).mkdir(exist_ok=True)
            found = json.loads(re.sub(r"(?<=[\"= ])/data\b", str(folder / volume), json.dumps(stack["services"][name])))
            return SimpleNamespace(**found, options={"cwd": folder, "env": outside | found["environment"]})

        def start(name):
            own = service(name)
            for config in getattr(own, "configs", []):
                Path(config["target"]).write_text(stack["configs"][config["source"]]["content"])
            program = ["weed"] * (name == "s3")  # its image's entry point
            return ending.enter_context(running(program + own.command, folder / f"{name}.log", **own.options))

        def wait_for(name, process=None):
            own = service(name)
            kind, *command = own.healthcheck["test"]
            check = {"args": command, "shell": kind == "CMD-SHELL", "capture_output": True, **own.options}
            until(lambda: (process and process.poll() is not None) or not subprocess.run(**check).returncode, pause=2)
            assert not process or process.poll() is None, (folder / f"{name}.log").read_text()

        wait_for("postgres")
        for name, process in {name: start(name) for name in SERVICES}.items():
            wait_for(name, process)
        assert start("bucket").wait() == 0, (folder / "bucket.log").read_text()
        stack["configs"]["settings"]["content"] += "[schedule]\nwatch_seconds = 2\n"
        for name in ("scheduler", "web"):
            wait_for(name, start(name))
        for name, value in service("scheduler").environment.items():
            patch.setenv(name, value)
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        workspace = Workspace.at(folder / "workspace")
        yield SimpleNamespace(
            folder=folder,
            written=json.loads(written),
            postgres=postgres,
            workspace=workspace,
            secrets=secrets,
            ports=ports,
        )


def test_no_password_has_a_default_and_every_port_is_on_loopback_behind_one(stack):
    assert "passwords.sh" in compose(os.devnull).stderr
    services = stack.written["services"]
    assert {port["host_ip"] for service in services.values() for port in service.get("ports", [])} == {HOST}
    assert [name for name, service in services.items() if "healthcheck" not in service] == ["bucket"]
    doors = {
        "4200": "api/admin/version",
        "5000": "api/2.0/mlflow/experiments/get",
        "8333": "revalue",
        "8000": "api/v1/values",
    }
    for port, path in doors.items():
        assert httpx.request(
            "POST" if port == "8000" else "GET", f"http://{HOST}:{stack.ports[port]}/{path}", trust_env=False
        ).status_code in (401, 403)


def test_settings_alone_move_the_workspace_and_it_outlives_its_database(stack, monthly_files, revalue, cars, tmp_path):
    workspace, home = stack.workspace, stack.workspace.home
    with subprocess.Popen(
        [COMMAND, "retrain", monthly_files[2], "--home", home], stderr=subprocess.PIPE, text=True
    ) as run:
        read_until(run, "Writing the model")
        stack.postgres.stop()
        printed = run.stderr.read()
    assert run.returncode == 1 and "its database" in printed.splitlines()[-1] and "Traceback" not in printed, printed
    shutil.rmtree(home / "tables")
    assert workspace.versions.names == ["v1", "v2"] and load(home).value(cars)["value"].notna().all()
    assert "failed" in revalue("status", home=home, expect=4)["needs_a_person"][0]

    until(lambda: "Waiting for it to return" in (stack.folder / "scheduler.log").read_text())
    stack.postgres.start()
    (started,) = revalue("schedule", "--now", home=home)["started"]
    (run,) = until(lambda: [run for run in workspace.runs.all() if run.id == started and run.ended])
    assert run.state == "done", run.message
    assert sorted(export(workspace, "sales")["id"]) == sorted(pd.concat(map(pd.read_csv, monthly_files[:3]))["id"])
    tracking(workspace.mlflow_uri)
    for version in ("v3", "v2"):  # v2 is older than this MLflow server
        found = mlflow.pyfunc.load_model("models:/revalue@champion").predict(cars)
        assert found["value"].tolist() == load(home, version).value(cars)["value"].tolist()
        if version == "v3":
            revalue("rollback", home=home)

    revalue("backup", "-o", tmp_path / "backup.tar", home=home)
    revalue("restore", tmp_path / "backup.tar", home=tmp_path / "restored")
    assert len(export(Workspace.at(tmp_path / "restored"), "sales")) == len(export(workspace, "sales"))
    kept = [tmp_path / "backup.tar", *stack.folder.glob("*.log"), *(stack.folder / "mlflow").rglob("*.*")]
    everything = printed.encode() + b"".join(file.read_bytes() for file in kept if file.is_file())
    assert [name for name, secret in stack.secrets.items() if secret.encode() in everything] == []


def test_another_workspace_cannot_take_over_the_champion_or_the_tables(stack, trained, revalue):
    servers = stack.workspace.settings.servers
    (trained.home / "id").write_text("another")
    (trained.home / "revalue.toml").write_text(f'[servers]\nmlflow = "{servers.mlflow}"\n')
    assert "servers.name" in revalue("retrain", home=trained.home, expect=2)["error"]
    (trained.home / "revalue.toml").write_text(f'[servers]\ntables = "{servers.tables}"\n')
    assert "holds other tables" in revalue("withdraw", "1.csv", home=trained.home, expect=2)["error"]
