"""The Dask cluster of `servers.dask`."""

import logging
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from importlib.metadata import version
from importlib.util import find_spec
from itertools import chain, islice
from operator import call
from typing import Any, TypeVar

from revalue.errors import InputError, RevalueError

Piece = TypeVar("Piece")
Result = TypeVar("Result")
WAIT_SECONDS = 60
log = logging.getLogger(__name__)


@contextmanager
def connecting(address: str) -> Iterator[None]:
    if not find_spec("prefect_dask"):
        raise InputError('servers.dask needs the cluster extra: pip install "revalue[cluster]".')
    try:
        yield
    except OSError as error:
        raise RevalueError(f"Dask at {address} is down or has no worker. Start it, or unset servers.dask.") from error


def count_workers(client: Any) -> int:
    """Each must have this release, or it could give other numbers."""
    client.wait_for_workers(1, WAIT_SECONDS)
    releases = client.run(version, "revalue", on_error="return")
    if odd := [worker for worker, release in releases.items() if release != version("revalue")]:
        raise RevalueError(f"The Dask worker {odd[0]} lacks revalue {version('revalue')}. Install it there.")
    log.info("Spreading the work over %s Dask workers", len(releases))
    return len(releases)


def spread(address: str, work: Callable[[Piece], Result], pieces: Iterable[Piece]) -> Iterator[Result]:
    """Like `map`: in order, and with only a few pieces in memory. A single piece is not worth sending."""
    pieces = iter(pieces)
    first = list(islice(pieces, 2 if address else 0))
    if len(first) < 2:
        yield from map(work, chain(first, pieces))
        return
    with ExitStack() as stack:
        with connecting(address):
            from dask import config
            from distributed import Client

            # A piece travels inside its task, so that it is not lost with a worker. Dask would advise against it.
            stack.enter_context(config.set({"distributed.admin.large-graph-warning-threshold": "10GB"}))
            client = stack.enter_context(Client(address, set_as_default=False))
            workers = count_workers(client)
        # As a task and not by `scatter`, so that the scheduler can make it again if its worker dies.
        shared, under_way = client.submit(lambda: work, pure=False), deque[Any]()
        for piece in chain(first, pieces):
            under_way.append(client.submit(call, shared, piece, pure=False))
            if len(under_way) > workers:
                yield under_way.popleft().result()
        while under_way:
            yield under_way.popleft().result()
