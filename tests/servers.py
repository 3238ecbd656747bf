"""Real servers on loopback, for the tests."""

import email.policy
import os
import secrets
import shutil
import signal
import subprocess
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import mlflow
import psutil
import pytest
from aiosmtpd.controller import Controller

from revalue.flows.environment import HOST
from revalue.flows.servers import free_port

POSTGRES_USER = "postgres" if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root


def lacking(what):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(what)


@dataclass(frozen=True)
class Postgres:
    programs: Path
    folder: Path
    port: int
    password: str

    @classmethod
    @contextmanager
    def started(cls, password=None):
        initdb = max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None) or shutil.which("initdb")
        if not initdb:
            lacking("PostgreSQL is not installed")
        with TemporaryDirectory() as folder:
            server = cls(Path(initdb).parent, Path(folder), free_port(), password or secrets.token_hex(8))
            (server.folder / "password").write_text(server.password)
            if POSTGRES_USER:
                shutil.chown(folder, POSTGRES_USER)
            server.run(
                "initdb", "data", "-U", "revalue", "-A", "scram-sha-256", "--pwfile=password", "-N", "-E", "UTF8"
            )
            server.start()
            try:
                yield server
            finally:
                server.stop()

    def run(self, program, *arguments):
        command, environment = [self.programs / program, *arguments], os.environ | {"PGPASSWORD": self.password}
        subprocess.run(
            command, cwd=self.folder, user=POSTGRES_USER, env=environment, check=True, stdout=subprocess.DEVNULL
        )

    def start(self):
        self.run("pg_ctl", "start", "-D", "data", "-l", "log", "-o", f"-F -h {HOST} -p {self.port} -k {self.folder}")

    def stop(self):
        self.run("pg_ctl", "stop", "-D", "data", "-m", "fast")

    def new_database(self, name=None):
        name = name or f"test_{secrets.token_hex(4)}"
        self.run("createdb", "-h", HOST, "-p", str(self.port), "-U", "revalue", name)
        return f"postgresql://revalue:{self.password}@{HOST}:{self.port}/{name}"


@contextmanager
def running(command, log, **options):
    """Ends it with all its children."""
    with log.open("a") as output:
        process = psutil.Popen(command, stdout=output, stderr=output, start_new_session=True, **options)
    try:
        yield process
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def read_until(process, words):
    printed = ""
    while words not in printed:
        printed += (line := process.stderr.readline())
        assert line, f"It ended without saying {words!r}:\n{printed}"


@contextmanager
def mailbox():
    """The port of a real SMTP server, and the messages that it has been given."""
    messages = []

    class Keeper:
        async def handle_DATA(self, server, session, envelope):
            messages.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
            return "250 OK"

    controller = Controller(Keeper(), hostname=HOST, port=free_port())
    controller.start()
    try:
        yield controller.port, messages
    finally:
        controller.stop()


def tracking(uri):
    """A client, with this store also the one that `mlflow.pyfunc` loads from."""
    mlflow.set_tracking_uri(uri)
    mlflow.set_registry_uri(uri)
    return mlflow.MlflowClient()
