"""Fits without hidden units, each judged by fresh samples."""

from pathlib import Path

import instances
import numpy as np
from harness import Bench, Table, heatbath
from numpy.typing import NDArray

SAMPLES = 100_000


def sources(bench: Bench) -> dict[str, tuple[Path, list[str]]]:
    """Each table, with the options that read it."""
    if bench.data:
        tables = bench.data / "tables"
        return {
            "court": (tables / "SCOTUS_n9_N895_Data.dat", []),
            "ADHD": (tables / "adhd.csv", ["--drop", "group"]),
            "verbal aggression": (tables / "verbal-aggression.csv", []),
            "retina": (tables / "retina40.csv.gz", []),
        }
    shapes = {
        "court": (895, 9, 0.5, 1.5),
        "ADHD": (355, 18, 0.35, 1.0),
        "verbal aggression": (316, 24, 0.45, 0.8),
        "retina": (283_041, 40, 0.04, 0.5),
    }
    rows = {name: instances.factor_rows(*shape) for name, shape in shapes.items()}
    return {name: (instances.saved(bench, name, bits), []) for name, bits in rows.items()}


def read_bits(path: Path) -> NDArray[np.float64]:
    bits = np.load(path) if path.suffix == ".npy" else np.loadtxt(path, delimiter=",", skiprows=1)
    return np.asarray(bits, np.float64)


def compared(data: Path, samples: Path) -> str:
    real, drawn = read_bits(data), read_bits(samples)
    pairs = np.triu_indices(real.shape[1], 1)
    likeness = np.corrcoef(np.cov(real.T)[pairs], np.cov(drawn.T)[pairs])[0, 1]
    return (
        f"{SAMPLES:,} fresh samples of the last machine have {drawn.sum(1).mean():.3f} units on "
        f"(the data: {real.sum(1).mean():.3f}), and their covariances correlate {likeness:.4f} "
        "with the data's."
    )


def fits(bench: Bench) -> Table:
    table = Table(["data", "units", "options", "method", "log-likelihood", "converged", "seconds"])
    files, model = sources(bench), bench.scratch / "fit.safetensors"
    jobs = [(name, "--l2 0") for name in ("court", "ADHD", "verbal aggression")]
    for name, options in [*jobs, ("court", "--method pcd --l2 0"), ("retina", "")]:
        path, reading = files[name]
        fit = heatbath("fit", path, "-o", model, *reading, *options.split())
        score = heatbath("score", model, path, *reading)
        figure = f"{score['log_likelihood']:.6f}"
        if not score["exact"]:
            figure = f"{score['log_likelihood']:.4f} ± {score['log_z_error']:.4f}"
        ending = "yes" if fit["converged"] else "NO", f"{fit['seconds']:.2f}"
        shown = f"`{options}`" if options else "none"
        table.add(name, str(fit["units"]), shown, fit["method"], figure, *ending)
    samples = bench.scratch / "samples.csv"
    heatbath("sample", model, "-n", SAMPLES, "-o", samples, "--seed", 0)
    table.note = compared(files["retina"][0], samples)
    return table
