"""How often `compare` calls equal networks different, and whether it finds a planted difference."""

import csv
import time
from collections.abc import Callable
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
from harness import Bench, Table, heatbath
from numpy.typing import NDArray

Floats = NDArray[np.float64]
# Draws so many rows, with every bias moved by a shift and a change in the first pair's coupling.
Source = Callable[[np.random.Generator, int, float, float], Floats]

# With 39 permutations, both a p-value and twice one can be exactly 0.05.
TRIALS, PERMUTATIONS, LEVEL = 600, 39, 0.05


def ring(units: int, weight: float, change: float) -> Floats:
    upper = weight * (np.eye(units, k=1) - np.eye(units, k=units - 1))
    upper[0, 1] += change
    return upper + upper.T


def discrete(units: int, levels: int, weight: float) -> Source:
    """Evenly spaced scores from -1 to 1 on a ring, drawn by enumeration."""
    states = np.array(list(product(range(levels), repeat=units)), dtype=float)
    scores = 2 * states / (levels - 1) - 1

    def draw(random: np.random.Generator, rows: int, shift: float, change: float) -> Floats:
        gains = ((scores @ ring(units, weight, change)) * scores).sum(1) / 2 + shift * scores.sum(1)
        odds = np.exp(gains)
        return states[random.choice(len(states), rows, p=odds / odds.sum())]

    return draw


def real(random: np.random.Generator, rows: int, shift: float, change: float) -> Floats:
    covariance = np.linalg.inv(np.eye(8) - ring(8, 0.3, change))
    return random.multivariate_normal(np.full(8, shift), covariance, rows)


def series(random: np.random.Generator, rows: int, shift: float, change: float) -> Floats:
    values = real(random, rows + 50, 0, change)
    for row in range(1, len(values)):
        values[row] = 0.8 * values[row - 1] + 0.6 * values[row]
    return values[50:] + shift


BINARY, ORDERED = discrete(8, 2, 0.3), discrete(6, 5, 0.6)
REAL = ("--real", "all")


@dataclass(frozen=True)
class Case:
    source: Source
    rows: tuple[int, int]
    options: tuple[str, ...] = ()
    shift: float = 0.0
    change: float = 0.0
    gaps: float = 0.0


CASES = {
    "binary": Case(BINARY, (300, 300)),
    "binary, other biases": Case(BINARY, (150, 600), shift=0.4),
    "binary, other biases in the smaller": Case(BINARY, (600, 150), shift=0.4),
    "ordered, other biases": Case(ORDERED, (400, 100), shift=0.6),
    "two unordered, other biases": Case(ORDERED, (400, 150), ("--categorical", "x0,x3"), 0.6),
    "real, other means": Case(real, (400, 100), REAL, 2),
    "real, other means, 20% gaps": Case(real, (400, 100), REAL, 2, gaps=0.2),
    "real, other means, survey weights": Case(
        real, (400, 150), (*REAL, "--sampling-weights", "w"), 2
    ),
    "real time series, other means": Case(series, (1500, 600), REAL, 2),
    "binary, one coupling 0.5 lower": Case(BINARY, (300, 300), change=-0.5),
    "ordered, one coupling 1 lower": Case(ORDERED, (300, 300), shift=0.6, change=-1),
}


def trial(bench: Bench, case: Case, seed: int) -> tuple[dict[str, Any], set[tuple[str, str]]]:
    """The result, and the pairs that differ."""
    random = np.random.default_rng(seed)
    first = case.source(random, case.rows[0], 0, 0)
    cells = np.vstack([first, case.source(random, case.rows[1], case.shift, case.change)])
    cells[random.random(cells.shape) < case.gaps] = np.nan
    columns = {f"x{unit}": values for unit, values in enumerate(cells.T)}
    columns["group"] = np.repeat([0, 1], case.rows)
    if "w" in case.options:
        columns["w"] = random.lognormal(0, 0.4 + 0.4 * columns["group"])
    data, out = bench.scratch / "groups.csv", bench.scratch / "differences.csv"
    rows = np.column_stack(list(columns.values()))
    np.savetxt(data, rows, "%.6g", ",", header=",".join(columns), comments="")
    words = ["--by", "group", "--permutations", PERMUTATIONS, "--seed", seed, *case.options]
    result = heatbath("compare", data, *words, "-o", out, threads=bench.threads)
    pairs = csv.DictReader(out.read_text().splitlines())
    return result, {(x["a"], x["b"]) for x in pairs if float(x["p_value"]) <= LEVEL}


def rejections(bench: Bench) -> Table:
    header = ["data", "rows", "networks differ", "strengths differ", "an equal edge differs"]
    table = Table(header, f"{TRIALS} tables each, with {PERMUTATIONS} permutations.")
    for name, case in CASES.items():
        planted = {("x0", "x1")} if case.change else set()
        verdicts = [
            (result["p_value"] <= LEVEL, result["strength_p_value"] <= LEVEL, bool(pairs - planted))
            for result, pairs in (trial(bench, case, seed) for seed in range(TRIALS))
        ]
        shares = (f"{share:.1%}" for share in np.mean(verdicts, axis=0))
        table.add(name, "{}, {}".format(*case.rows), *shares)
    return table


def questionnaire(bench: Bench) -> Table:
    table = Table(["data", "permutations", "p", "edges that differ", "seconds"])
    if not bench.data:
        return table
    items = ",".join(trait + number for trait, number in product("ACENO", "12345"))
    words = [bench.data / "tables/bfi.csv", "--by", "gender", "--columns", items]
    started = time.perf_counter()
    found = heatbath("compare", *words, threads=bench.threads)
    figures = f"{found['p_value']:.3f}", f"{found['significant']} of {found['pairs']}"
    seconds = f"{time.perf_counter() - started:.1f}"
    table.add("bfi by gender", f"{found['permutations']:,}", *figures, seconds)
    return table
