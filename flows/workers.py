"""Where a flow's heavy tasks run: on the Dask cluster in the settings, or else in this process's threads."""

import logging
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version
from typing import Any, TypeVar

from prefect import Task, task
from prefect.futures import PrefectFuture
from prefect.task_runners import TaskRunner, ThreadPoolTaskRunner

from revalue.errors import InputError, RevalueError
from revalue.settings import Settings

Piece = TypeVar("Piece")
Result = TypeVar("Result")
WAIT_SECONDS = 60
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Workers:
    """Tasks given to them must not write to the workspace: a worker may be elsewhere, and may be killed."""

    runner: TaskRunner[Any]
    slots: int

    def submit(self, work: Task[..., Result], **parameters: object) -> PrefectFuture[Result]:
        return self.runner.submit(work, parameters)

    def map(self, work: Callable[[Piece], Result], pieces: Iterable[Piece]) -> Iterator[Result]:
        """Like the built-in: in order, and with only a few pieces in memory at once."""
        under_way: deque[PrefectFuture[Result]] = deque()
        for piece in pieces:
            under_way.append(self.submit(_call, work=partial(work, piece)))
            if len(under_way) > self.slots:
                yield under_way.popleft().result()
        while under_way:
            yield under_way.popleft().result()


@task(name="one piece")
def _call(work: Callable[[], Any]) -> Any:
    return work()


@contextmanager
def workers(settings: Settings, threads: int = 1) -> Iterator[Workers]:
    if not (address := settings.servers.dask):
        with ThreadPoolTaskRunner[Any](max_workers=threads) as local:
            yield Workers(local, threads)
        return
    try:
        from prefect_dask import DaskTaskRunner
    except ImportError:
        raise InputError('servers.dask needs the cluster extra: pip install ".[cluster]".') from None
    with DaskTaskRunner(address=address) as runner:
        try:
            runner.client.wait_for_workers(1, WAIT_SECONDS)
        except OSError as error:
            raise RevalueError(
                f"Dask at {address} does not answer, or has no worker. Start it, or unset servers.dask."
            ) from error
        releases = runner.client.run(version, "revalue", on_error="return")
        if odd := [worker for worker, release in releases.items() if release != version("revalue")]:
            raise RevalueError(f"The Dask worker {odd[0]} lacks revalue {version('revalue')}. Install it there.")
        log.info("Spreading the work over %s Dask workers", len(releases))
        yield Workers(runner, len(releases))
