"""Long work, each piece in a child process with a folder of its own."""

import json
import os
import secrets
import shutil
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from threading import Lock, Thread
from typing import Any

from fastapi import HTTPException
from sqlalchemy import select, update

from revalue.app.cli.common import STOPPED_BY_GATE
from revalue.app.web.database import Database, Job, now

REVALUE = (sys.executable, "-P", "-c", "from revalue.app.cli.main import main; main()")
MAX_RUNNING = 4
NICENESS = 10  # quotes come first
LOG_BYTES = 4000
INTERRUPTED = {"error": "This ended without a result. Nothing is left half-written, so it can be started again."}


class Jobs:
    def __init__(self, database: Database, home: Path) -> None:
        self._database, self._home, self._lock = database, home, Lock()
        self._running: dict[str, subprocess.Popen[bytes]] = {}
        with database.sessions.begin() as session:
            session.execute(update(Job).where(Job.state == "running").values(state="failed", reply=INTERRUPTED))

    def folder(self, job: Job) -> Path:
        return self._database.folder / "jobs" / job.id

    def create(self, kind: str, title: str, by: str, keep_days: int) -> Job:
        for old in self._database.folder.glob("jobs/*"):
            if old.stat().st_mtime < time.time() - keep_days * 86_400:
                shutil.rmtree(old, ignore_errors=True)
        job = Job(id=secrets.token_hex(8), kind=kind, title=title, by=by, state="uploaded")
        (self.folder(job) / "input").mkdir(parents=True)
        with self._database.sessions.begin() as session:
            session.add(job)
        return job

    def get(self, name: str) -> Job:
        with self._database.sessions() as session:
            if job := session.get(Job, name):
                return job
        raise HTTPException(404, "There is no such job.")

    def recent(self, kinds: Sequence[str], most: int = 8) -> list[Job]:
        query = select(Job).where(Job.kind.in_(kinds), Job.state != "uploaded").order_by(Job.created.desc())
        with self._database.sessions() as session:
            return list(session.scalars(query.limit(most)))

    def claim(self, job: Job, by: str) -> None:
        """So that a button pressed twice starts one run."""
        with self._database.engine.begin() as connection:
            waiting = update(Job).where(Job.id == job.id, Job.state.in_(("uploaded", "failed")))
            if not connection.execute(waiting.values(state="running", by=by, created=now())).rowcount:
                raise HTTPException(409, "This was started already.")

    def start(self, job: Job, arguments: Sequence[str], by: str, urgent: bool = False) -> None:
        """Run a command with --json, in the job's `input` folder, so that its messages name files as the user does."""
        folder = self.folder(job)
        with self._lock:
            if len(self._running) >= MAX_RUNNING and not urgent:
                raise HTTPException(429, f"{MAX_RUNNING} jobs are running, which is the limit. Wait for one to end.")
            self.claim(job, by)
            with (folder / "reply.json").open("wb") as reply, (folder / "log.txt").open("wb") as log:
                process = self._running[job.id] = subprocess.Popen(
                    [*REVALUE, *arguments, f"--home={self._home}", "--json"],
                    cwd=folder / "input",
                    env=os.environ | {"LOGNAME": by},  # the name that the workspace records
                    stdin=subprocess.DEVNULL,
                    stdout=reply,
                    stderr=log,
                )
        if not urgent:
            os.setpriority(os.PRIO_PROCESS, process.pid, max(NICENESS, os.nice(0)))
        Thread(target=self._await, args=(job, process), daemon=True).start()

    def _await(self, job: Job, process: subprocess.Popen[bytes]) -> None:
        status = process.wait()
        with self._lock:
            del self._running[job.id]
        try:
            reply = json.loads((self.folder(job) / "reply.json").read_bytes())
        except (OSError, ValueError):
            self.finish(job, "failed", INTERRUPTED)
        else:
            self.finish(job, {0: "done", STOPPED_BY_GATE: "stopped"}.get(status, "failed"), reply)

    def finish(self, job: Job, state: str, reply: dict[str, Any]) -> None:
        with self._database.sessions.begin() as session:
            session.execute(update(Job).where(Job.id == job.id).values(state=state, reply=reply))

    def log(self, job: Job) -> list[str]:
        path = self.folder(job) / "log.txt"
        return path.read_bytes()[-LOG_BYTES:].decode(errors="replace").splitlines() if path.exists() else []

    def stop(self) -> None:
        with self._lock:
            for process in self._running.values():
                process.terminate()
