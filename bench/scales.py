"""Ordered and real columns: a personality inventory, and intervals on known machines."""

import csv
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from errors import Z_95
from harness import Bench, Table, heatbath
from inference import Floats

SWEEPS = 150
# An ordered unit has so many levels, a binary one 2, and a real one 0.
Kinds = list[int]


def write(path: Path, rows: Floats) -> Path:
    header = ",".join(f"x{column}" for column in range(rows.shape[1]))
    lines = (",".join("NA" if np.isnan(cell) else f"{cell:.9g}" for cell in row) for row in rows)
    path.write_text("\n".join([header, *lines]) + "\n")
    return path


def edges(bench: Bench, model: Path, units: int) -> tuple[Floats, Floats]:
    """The weights and errors of the pairs a < b, in that order."""
    listed = bench.scratch / "strengths.csv"
    heatbath("show", model, "--strengths", "-o", listed)
    weights, errors = np.zeros((2, units, units))
    for row in csv.DictReader(listed.read_text().splitlines()):
        place = tuple(sorted(int(row[end][1:]) for end in "ab"))
        weights[place], errors[place] = float(row["weight"]), float(row["error"] or "inf")
    upper = np.triu_indices(units, 1)
    return weights[upper], errors[upper]


def inventory(bench: Bench) -> Table:
    header = ["rows", "columns as", "seconds", "held-out log-likelihood"]
    table = Table([*header, "r with the partial correlations"])
    if not bench.data:
        return table
    answers = np.genfromtxt(bench.data / "tables" / "bfi.csv", delimiter=",")[1:, 1:26]
    complete = np.random.default_rng(0).permutation(answers[~np.isnan(answers).any(axis=1)])
    precision = np.linalg.inv(np.cov(complete.T))
    partial = -precision / np.sqrt(np.outer(np.diag(precision), np.diag(precision)))
    held = write(bench.scratch / "held.csv", complete[1900:])
    model = bench.scratch / "bfi.safetensors"
    for rows in [complete[:300], complete[:1900], answers]:
        data = write(bench.scratch / "bfi.csv", rows)
        for name, options in [("ordered", []), ("categorical", ["--categorical", "all"])]:
            started = time.perf_counter()
            heatbath("fit", data, "-o", model, "--levels", "1,2,3,4,5,6", *options)
            seconds = time.perf_counter() - started
            score = r = ""
            if rows is not answers:
                score = f"{heatbath('score', model, held)['log_likelihood']:.2f}"
            if not options:
                weights, _ = edges(bench, model, 25)
                r = f"{np.corrcoef(weights, partial[np.triu_indices(25, 1)])[0, 1]:.3f}"
            table.add(f"{len(rows):,}", name, f"{seconds:.1f}", score, r)
    return table


def gibbs(kinds: Kinds, couplings: Floats, count: int, random: np.random.Generator) -> Floats:
    """Independent chains' last states. Levels run from -1.5 to 1.5, and are skewed low."""
    slots = np.zeros((count, len(kinds)))
    for _ in range(SWEEPS):
        for unit, levels in enumerate(kinds):
            field = slots @ couplings[unit]
            if not levels:
                slots[:, unit] = field + random.standard_normal(count)
                continue
            values = np.linspace(-1, 1, levels) * (1.5 if levels > 2 else 1)
            logits = (field[:, None] - 0.2) * values - 0.3 * values**2
            slots[:, unit] = values[(logits + random.gumbel(size=logits.shape)).argmax(axis=1)]
    return slots


def chain(units: int, _: np.random.Generator) -> Floats:
    couplings = np.diag(np.resize([0.4, -0.15, 0.25], units - 1), 1)
    return couplings + couplings.T


def dense(units: int, random: np.random.Generator) -> Floats:
    couplings = np.triu(random.normal(0, 0.35 / units**0.5, (units, units)), 1)
    return couplings + couplings.T


# What the columns are, their kinds, the graph, rows, the missing share, and fits.
Graph = Callable[[int, np.random.Generator], Floats]
MACHINES: list[tuple[str, Kinds, Graph, int, float, int]] = [
    ("6 ordered", [5] * 6, dense, 500, 0, 30),
    ("16 ordered", [4] * 16, chain, 1000, 0, 8),
    ("12 real", [0] * 12, dense, 300, 0, 30),
    ("40 real", [0] * 40, chain, 300, 0, 10),
    ("10 real", [0] * 10, chain, 600, 0.2, 12),
    ("4 each of binary, ordered, real", [2, 5, 0] * 4, dense, 800, 0, 20),
    ("4 each of binary, ordered, real", [2, 5, 0] * 4, chain, 800, 0.15, 10),
]


def coverage(bench: Bench) -> Table:
    header = ["columns", "graph", "rows", "missing", "covered: all", "true edges"]
    table = Table([*header, "true edges' errors, over their misses", "seconds a fit"])
    for name, kinds, graph, count, missing, repeats in MACHINES:
        random, units = np.random.default_rng(0), len(kinds)
        couplings = graph(units, random)
        slots = gibbs(kinds, couplings, count * repeats, random)
        levels = np.array(kinds)
        # Real columns are written in units of their own, and the others as 0, 1, ….
        sizes = np.where(levels == 0, 10.0 ** (np.arange(units) % 3), 1.0)
        rows = np.where(levels == 0, 50 + sizes * slots, slots)
        for unit in np.flatnonzero(levels):
            rows[:, unit] = np.unique(slots[:, unit], return_inverse=True)[1]
        rows[random.random(rows.shape) < missing] = np.nan
        scales = np.where(levels > 2, slots.std(axis=0), 1 / sizes)
        upper = np.triu_indices(units, 1)
        truth = (couplings * np.outer(scales, scales))[upper]
        real = ",".join(f"x{unit}" for unit in np.flatnonzero(levels == 0))
        model, found, seconds = bench.scratch / "fit.safetensors", [], 0.0
        for part in np.split(rows, repeats):
            data, started = write(bench.scratch / "rows.csv", part), time.perf_counter()
            heatbath("fit", data, "-o", model, *(["--real", real] if real else []))
            seconds += (time.perf_counter() - started) / repeats
            found.append(edges(bench, model, units))
        weights, errors = np.array(found).transpose(1, 0, 2)
        misses, is_edge = (weights - truth) / errors, truth != 0
        covered = np.abs(misses) < Z_95
        shares = [f"{share:.1%}" for share in (covered.mean(), covered[:, is_edge].mean())]
        ratio = np.mean(misses[:, is_edge] ** 2) ** -0.5
        design = [name, graph.__name__, f"{count:,}", f"{missing:.0%}"]
        table.add(*design, *shares, f"{ratio:.2f}", f"{seconds:.2f}")
    return table
