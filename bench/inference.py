"""A scientist's table: held-out likelihoods, error bars, sparse graphs and long recordings."""

import csv
import json
import time
import warnings
from pathlib import Path

import instances
import numpy as np
from harness import Bench, Table, heatbath, versions
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_limits

Floats = NDArray[np.float64]
FOLDS, GAMMA, PENALTIES = 5, 0.25, 30


def five_folds(bench: Bench, rows: NDArray[np.uint8], *options: str) -> float:
    """The held-out log-likelihood per row, where a row's fold is its number mod 5."""
    model, folds, total = bench.scratch / "fold.safetensors", np.arange(len(rows)) % FOLDS, 0.0
    for fold in range(FOLDS):
        heatbath("fit", instances.saved(bench, "kept", rows[folds != fold]), "-o", model, *options)
        score = heatbath("score", model, instances.saved(bench, "held", rows[folds == fold]))
        total += score["log_likelihood"] * score["rows"]
    return total / len(rows)


def penalties(bench: Bench) -> Table:
    table = Table(["data", "rows", "default penalty", "`--l2 1`", "`--l2 0`"])
    if not bench.data:
        return table
    votes = np.loadtxt(bench.data / "tables/house-votes-84.data", str, delimiter=",")[:, 1:]
    symptoms = np.loadtxt(bench.data / "tables/adhd.csv", delimiter=",", skiprows=1)[:, 1:]
    house = votes[(votes != "?").all(1)] == "y"
    for name, cells in [("house votes, complete rows", house), ("ADHD symptoms", symptoms)]:
        rows = cells.astype(np.uint8)
        options = [[], ["--l2", "1"], ["--l2", "0"]]
        table.add(name, str(len(rows)), *(f"{five_folds(bench, rows, *x):.3f}" for x in options))
    return table


def draws(bench: Bench, biases: Floats, couplings: Floats, count: int, seed: int) -> Floats:
    """Rows of ±1 from a known machine."""
    names = [str(unit + 1) for unit in range(len(biases))]
    terms = [[[name], bias] for name, bias in zip(names, biases, strict=True)]
    terms += [[[names[a], names[b]], couplings[a, b]] for a, b in np.argwhere(np.triu(couplings))]
    model, rows = bench.scratch / "truth.json", bench.scratch / "draws.csv"
    model.write_text(json.dumps({"units": names, "terms": terms}))
    heatbath("sample", model, "-n", count, "-o", rows, "--seed", seed)
    return np.loadtxt(rows, delimiter=",", skiprows=1)


def pair_table(bench: Bench, model: Path, units: int) -> tuple[Floats, Floats]:
    """The upper triangles of the weights and of their errors."""
    path, (weights, errors) = bench.scratch / "pairs.csv", np.zeros((2, units, units))
    heatbath("show", model, "-o", path, threads=None)
    for pair in csv.DictReader(path.read_text().splitlines()):
        place = int(pair["a"].lstrip("x")) - 1, int(pair["b"].lstrip("x")) - 1
        weights[place], errors[place] = float(pair["weight"]), float(pair["error"])
    return weights, errors


def coverage(bench: Bench) -> Table:
    table = Table(["units", "spread", "mean bias", "rows", "missing", "weights", "covered"])
    runs = [(10, 0.3, 0.0, 500, 0.0, 40), (10, 0.3, 0, 2000, 0.2, 30), (40, 0.12, 0, 1000, 0, 2)]
    runs += [(40, 0.1, -0.8, 20_000, 0, 2), (40, 0.12, 0, 4000, 0.1, 2)]
    model, data = bench.scratch / "fit.safetensors", bench.scratch / "rows.csv"
    for units, spread, bias, count, missing, repeats in runs:
        pairs, covered = np.triu_indices(units, 1), []
        for seed in range(repeats):
            random = np.random.default_rng(seed)
            truth = np.triu(random.normal(0, spread, (units, units)), 1)
            rows = draws(bench, random.normal(bias, 0.3, units), truth, count, seed)
            cells = np.where(random.random(rows.shape) < missing, "NA", (rows > 0).astype(int))
            np.savetxt(data, cells, "%s", ",")
            heatbath("fit", data, "-o", model)
            weights, errors = pair_table(bench, model, units)
            covered += list((abs(weights - truth) < 1.96 * errors)[pairs])
        sizes = str(units), str(spread), f"{bias:g}", f"{count:,}", f"{missing:.0%}"
        table.add(*sizes, f"{len(covered):,}", f"{np.mean(covered):.1%}")
    return table


def lasso_neighbours(others: Floats, own: Floats) -> NDArray[np.bool_]:
    """One unit's logistic lasso path, as IsingFit has it, with the extended BIC's choice."""
    rows, columns = others.shape
    strongest = abs(others.T @ (own - own.mean())).max() / 2
    best = (np.inf, np.zeros(columns, bool))
    for penalty in np.geomspace(strongest, strongest / 100, PENALTIES):
        lasso = LogisticRegression(
            C=1 / penalty, l1_ratio=1, solver="liblinear", intercept_scaling=100
        ).fit(others, own)
        kept = lasso.coef_[0] != 0
        loss = np.logaddexp(0, -own * lasso.decision_function(others)).sum()
        score = 2 * loss + kept.sum() * (np.log(rows) + 2 * GAMMA * np.log(columns))
        best = min(best, (score, kept), key=lambda found: found[0])
    return best[1]


def nodewise_lasso(rows: Floats) -> NDArray[np.bool_]:
    units = rows.shape[1]
    chosen = np.zeros((units, units), bool)
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        for unit in range(units):
            others = np.arange(units) != unit
            chosen[unit, others] = lasso_neighbours(rows[:, others], rows[:, unit])
    return np.triu(chosen & chosen.T)


def sparse_graphs(bench: Bench) -> Table:
    header = ["rows", "sizes", "edges", "heatbath: missed, false", "seconds"]
    table = Table([*header, "lasso: missed, false", "seconds", "ratio"], versions("scikit-learn"))
    model = bench.scratch / "sparse.safetensors"
    for seed, (count, least, most) in enumerate(
        [(500, 0.2, 0.5), (2000, 0.1, 0.4), (5000, 0.2, 0.5)]
    ):
        random = np.random.default_rng(seed)
        edges = np.triu(random.random((50, 50)) < 0.06, 1)
        truth = edges * random.uniform(least, most, (50, 50)) * random.choice([-1, 1], (50, 50))
        rows = draws(bench, random.normal(0, 0.3, 50), truth, count, seed)
        data = instances.saved(bench, "planted", (rows > 0).astype(np.uint8))
        own = heatbath("fit", data, "--sparse", "-o", model, threads=1)["seconds"]
        started = time.perf_counter()
        theirs = nodewise_lasso(rows)
        peer = time.perf_counter() - started
        ours = pair_table(bench, model, 50)[0] != 0
        wrong = [f"{(edges & ~found).sum()}, {(found & ~edges).sum()}" for found in (ours, theirs)]
        sizes = f"{count:,}", f"{least} to {most}", str(edges.sum())
        table.add(*sizes, wrong[0], f"{own:.2f}", wrong[1], f"{peer:.1f}", f"{peer / own:.0f}×")
    return table


def recording(bench: Bench) -> Table:
    table = Table(["rows", "units", "l2", "converged", "seconds", "MB", "on: data", "on: samples"])
    if bench.data:
        spikes = np.load(bench.data / "tables/retina160.npz")["spikes"]
    else:
        spikes = instances.factor_rows(283_041, 160, 0.036, 0.5)
    model, samples = bench.scratch / "recording.safetensors", bench.scratch / "samples.csv"
    for rows in [spikes[::10], spikes]:
        data = instances.saved(bench, "spikes", rows)
        fit = heatbath("fit", data, "-o", model)
        heatbath("sample", model, "-n", 50_000, "-o", samples, "--seed", 0)
        drawn = np.loadtxt(samples, np.uint8, delimiter=",", skiprows=1)
        ending = (
            "yes" if fit["converged"] else "NO",
            f"{fit['seconds']:.0f}",
            f"{fit['megabytes']:.0f}",
        )
        counts = f"{rows.sum(1).mean():.2f}", f"{drawn.sum(1).mean():.2f}"
        table.add(f"{len(rows):,}", str(fit["units"]), f"{fit['l2']:g}", *ending, *counts)
    return table
