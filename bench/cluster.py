"""What a Dask cluster of one-thread workers gains on one computer, and what a task costs."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

import instances
import numpy as np
from distributed import Client, LocalCluster
from harness import Bench, Table, versions

import heatbath

Job = Callable[..., Any]


def seconds_on(client: Any, job: Job) -> float:
    started = time.perf_counter()
    job(client=client, threads=1)
    return time.perf_counter() - started


def scaling(bench: Bench) -> Table:
    table = Table(["job", "no cluster, s", "one worker, s", "two workers, s", "gain"])
    graph = heatbath.load(instances.graph(bench, "G22"))
    rows = np.asarray(instances.factor_rows(355, 18, 0.35, 1.0))
    jobs: dict[str, Job] = {
        "G22: 2,048 reads of 4,000 sweeps": partial(graph.anneal, reads=2048, sweeps=4000),
        "G22: AIS, 2,048 runs of 1,200 steps": partial(
            graph.score, chains=2048, sweeps=1200, temperature=4
        ),
        "355 × 18 table: 800 refits": partial(heatbath.fit, rows, bootstrap=800),
    }
    times = {name: [seconds_on(None, job)] for name, job in jobs.items()}
    for count in (1, 2):
        workers = LocalCluster(n_workers=count, threads_per_worker=1, dashboard_address=None)
        with workers, Client(workers) as client:
            trifle = partial(graph.anneal, reads=64 * 8 * count, sweeps=1)
            overheads = [seconds_on(client, trifle) - seconds_on(None, trifle) for _ in range(6)]
            for name, job in jobs.items():
                times[name].append(seconds_on(client, job))
    for name, (alone, one, two) in times.items():
        table.add(name, f"{alone:.1f}", f"{one:.1f}", f"{two:.1f}", f"{one / two:.2f}×")
    table.note = (
        f"Sending G22 and 16 parcels of next to no work adds {1000 * np.median(overheads):.0f} ms. "
        + versions("distributed").replace("Peers", "With")
    )
    return table
