"""Where a flow's heavy tasks run: on the Dask cluster in the settings, or else in this process's threads."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from prefect.task_runners import TaskRunner, ThreadPoolTaskRunner

from revalue.cluster import connecting, count_workers
from revalue.settings import Settings


@contextmanager
def workers(settings: Settings, threads: int = 1) -> Iterator[TaskRunner[Any]]:
    """Tasks given to them must write no table: a worker may be elsewhere, and may be killed."""
    with ExitStack() as stack:
        if address := settings.servers.dask:
            with connecting(address):
                from prefect_dask import DaskTaskRunner

                cluster = stack.enter_context(DaskTaskRunner(address=address))
                count_workers(cluster.client)
            yield cluster
        else:
            yield stack.enter_context(ThreadPoolTaskRunner[Any](max_workers=threads))
