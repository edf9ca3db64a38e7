"""The search on one core against the best known values, and at a million units."""

import math
import time
from concurrent.futures import ThreadPoolExecutor
from statistics import median
from typing import Any

import instances
import numpy as np
import problems
from harness import Bench, Table, heatbath

SEEDS = 5
USUAL_SECONDS = 10
SECONDS = {"G14": 120, "K2000": 120, "G55": 60, "G70": 60, "G81": 60}


def runs_on(bench: Bench, problem: problems.Problem, seeds: int) -> list[dict[str, Any]]:
    line = ["anneal", problem.path, *problem.options, "--target", problem.best_known]
    line += ["--time", SECONDS.get(problem.name, USUAL_SECONDS)]
    with ThreadPoolExecutor(bench.threads) as pool:
        return list(pool.map(lambda seed: heatbath(*line, "--seed", seed, threads=1), range(seeds)))


def records(bench: Bench) -> Table:
    table = Table(["problem", "best known", "limit, s", "seeds that reach it", "median", "in, s"])
    families: dict[str, list[dict[str, Any]]] = {}
    for problem in problems.real(bench):
        runs = runs_on(bench, problem, SEEDS)
        if problem.path.parent.name == "orlib":
            families.setdefault(problem.name.partition("-")[0], []).extend(runs)
            continue
        middle = sorted(runs, key=lambda run: (run["energy"], run["seconds"]))[SEEDS // 2]
        reached = f"{sum(run['reached_target'] for run in runs)} of {SEEDS}"
        limit, found = SECONDS.get(problem.name, USUAL_SECONDS), middle["history"][-1][0]
        values = f"{problem.best_known:.10g}", f"{middle['objective']:.10g}"
        table.add(problem.name, values[0], str(limit), reached, values[1], f"{found:.2g}")
        if problem.name == "G22":
            many = runs_on(bench, problem, 30)
            mean = sum(run["seconds"] for run in many) / sum(run["reached_target"] for run in many)
            table.note = f"Over 30 seeds, G22's time to solution is {math.log(100) * mean:.2f} s."
    for name, runs in families.items():
        reached = f"{sum(run['reached_target'] for run in runs)} of {len(runs)}"
        seconds = f"{median(run['seconds'] for run in runs):.2g}"
        table.add(f"{name}, all ten", "", str(USUAL_SECONDS), reached, "", seconds)
    return table


def scale(bench: Bench) -> Table:
    table = Table(["units", "edges", "reading, s", "ns for each edge and sweep", "peak MB"])
    random = np.random.default_rng(0)
    for units in (10_000, 100_000, 1_000_000):
        starts = random.integers(0, units, 3 * units)
        ends = (starts + random.integers(1, units, 3 * units)) % units
        edges = np.column_stack([starts + 1, ends + 1, random.normal(size=3 * units)])
        path = instances.write_graph(bench.scratch / "large.txt", units, edges)
        line, sweeps = ("anneal", path, "--reads", 64, "--sweeps"), 20_000_000 // units
        started = time.perf_counter()
        first = heatbath(*line, 1, threads=1)["seconds"]
        reading = time.perf_counter() - started - first
        each = (heatbath(*line, 1 + sweeps, threads=1)["seconds"] - first) / sweeps / len(edges)
        peak = heatbath("anneal", path, "--time", max(2, units / 50_000), threads=1)["megabytes"]
        figures = f"{reading:.2f}", f"{1e9 * each:.0f}", f"{peak:.0f}"
        table.add(f"{units:,}", f"{len(edges):,}", *figures)
    return table
