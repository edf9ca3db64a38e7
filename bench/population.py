"""The K-pairwise model against the pairwise one: the distribution of the number of units on."""

import instances
import numpy as np
from harness import Bench, Table, heatbath, yes_or_no
from numpy.typing import NDArray

Bits = NDArray[np.uint8]
DRAWS = 300_000
FEWEST_EXPECTED = 5


def common_input(rows: int, units: int) -> Bits:
    """Independent units whose one rate changes from row to row, and is 0 in a tenth of them."""
    random = np.random.default_rng(units)
    rates = random.beta(1.5, 12, (rows, 1)) * (random.random((rows, 1)) > 0.1)
    return np.asarray(random.random((rows, units)) < rates, np.uint8)


def two_parties(rows: int, units: int) -> Bits:
    """Votes that pass nearly unopposed, or fail along the party line."""
    random = np.random.default_rng(units)
    sides = np.where(np.arange(units) < 0.4 * units, 0.9, 0.05)
    chances = np.where(random.random((rows, 1)) < 0.5, 0.93, sides)
    return np.asarray(random.random((rows, units)) < chances, np.uint8)


def count_misfit(data: Bits, drawn: Bits) -> float:
    """Pearson's χ² over its degrees of freedom, for independent rows. Rare counts are pooled."""
    own, other = (np.bincount(x.sum(1), minlength=x.shape[1] + 1) for x in (data, drawn))
    sizes = np.array([len(data), len(drawn)])
    is_rare = (own + other) * sizes.min() / sizes.sum() < FEWEST_EXPECTED
    own, other = (np.append(x[~is_rare], x[is_rare].sum()) for x in (own, other))
    squares = (own / sizes[0] - other / sizes[1]) ** 2 * sizes.prod() / np.maximum(own + other, 1)
    return float(squares.sum() / (len(own) - 1))


def covariances(rows: Bits) -> NDArray[np.float32]:
    centred = rows - rows.mean(0, dtype=np.float32)
    return np.asarray(centred.T @ centred / len(rows))[np.triu_indices(rows.shape[1], 1)]


def counts(bench: Bench) -> Table:
    table = Table(["data", "model", "converged", "seconds", "silence: data", "silence: samples"])
    table.header += ["counts: χ²/df", "covariances: r"]
    sets = {"common input": common_input(20_000, 60), "two parties": two_parties(2000, 50)}
    if bench.data:
        sets["retina"] = np.load(bench.data / "tables/retina160.npz")["spikes"]
    model, samples = bench.scratch / "counts.safetensors", bench.scratch / "samples.csv"
    for name, rows in sets.items():
        data = instances.saved(bench, "counts", rows)
        for kind, options in [("pairwise", []), ("K-pairwise", ["--population"])]:
            fit = heatbath("fit", data, "-o", model, *options)
            heatbath("sample", model, "-n", DRAWS, "-o", samples, "--seed", 0)
            drawn = np.loadtxt(samples, np.uint8, delimiter=",", skiprows=1)
            silence = [f"{(own.sum(1) == 0).mean():.4f}" for own in (rows, drawn)]
            pearson = np.corrcoef(covariances(rows), covariances(drawn))[0, 1]
            ending = yes_or_no(fit), f"{fit['seconds']:.1f}"
            figures = f"{count_misfit(rows, drawn):.2f}", f"{pearson:.4f}"
            table.add(f"{name}, {rows.shape[1]} units", kind, *ending, *silence, *figures)
    return table
