"""Hands the engine's tasks to a Dask client. Scheduling and retries are Dask's own."""

import contextlib
import hashlib
import time
import warnings
from collections.abc import Iterator
from typing import Any

from heatbath import _native

LONGEST_WAIT = 0.05


def perform(job: bytes, parcel: bytes) -> bytes:
    return _native.perform(job, parcel)


class Cluster:
    """What one call has on the cluster."""

    def __init__(self, client: Any) -> None:
        self._client = client
        self._jobs: dict[bytes, Any] = {}
        self._parcels: list[Any] = []
        self._started = 0.0

    def threads(self) -> int:
        return sum(self._client.nthreads().values())

    def start(self, job: bytes, parcels: list[bytes]) -> None:
        digest = hashlib.blake2b(job).digest()
        if digest not in self._jobs:
            # Scattered data dies with its worker; a task's argument stays with the scheduler.
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "Sending large graph")
                self._jobs[digest] = self._client.submit(bytes, job, pure=False)
        jobs = [self._jobs[digest]] * len(parcels)
        self._parcels = self._client.map(perform, jobs, parcels, pure=False)
        self._started = time.monotonic()

    def wait(self) -> float:
        """The share of the parcels that are done, a moment later; 1 as soon as one has failed."""
        time.sleep(min((time.monotonic() - self._started) / 50 + 0.001, LONGEST_WAIT))
        states = [parcel.status for parcel in self._parcels]
        failed = "error" in states or "cancelled" in states
        return 1.0 if failed or not states else states.count("finished") / len(states)

    def gather(self) -> list[bytes]:
        return list(self._client.gather(self._parcels))

    def release(self) -> None:
        """Dask drops the tasks that nobody holds."""
        self._parcels, self._jobs = [], {}


@contextlib.contextmanager
def cluster_of(client: Any) -> Iterator[Cluster | None]:
    if client is None:
        yield None
        return
    if not all(hasattr(client, method) for method in ("nthreads", "submit", "map", "gather")):
        raise TypeError(f"client= must be a dask.distributed Client, not {type(client).__name__}")
    cluster = Cluster(client)
    try:
        yield cluster
    finally:
        cluster.release()
