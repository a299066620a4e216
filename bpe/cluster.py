"""A Dask cluster as a standard executor, for `shard` and `train`."""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from concurrent.futures import CancelledError, Executor
from contextlib import contextmanager


@contextmanager
def connect(address: str, *, timeout: float = 30) -> Iterator[Executor]:
    """Connect to a running scheduler, such as "tcp://10.0.0.1:8786".

    On leaving, unfinished tasks are cancelled; the cluster itself keeps running.
    """
    try:
        import distributed
    except ImportError as error:
        raise ImportError("a cluster needs Dask: pip install 'dask[distributed]'") from error
    if not address:  # Dask would start a cluster of its own, with a server on every interface
        raise ValueError("the scheduler's address is empty")
    try:
        client = distributed.Client(address, timeout=timeout, set_as_default=False)
    except (OSError, ValueError) as error:
        raise ConnectionError(f"no Dask scheduler answers at {address}: {error}") from error
    with client:
        if not client.nthreads():
            warnings.warn(f"the scheduler at {address} has no workers yet; waiting", stacklevel=3)
        try:
            yield client.get_executor(pure=False)
        except distributed.KilledWorker as error:
            raise OSError(f"a task kept killing its workers: {error}") from error
        except CancelledError as error:
            raise ConnectionError(f"lost the Dask scheduler at {address}") from error
