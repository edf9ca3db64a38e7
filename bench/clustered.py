"""Default fits to data with several clusters: does each keep its share?"""

from pathlib import Path

import instances
import numpy as np
from disguise import read_draws
from harness import Bench, Runner, Table, heatbath, yes_or_no
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline

SHARES = [0.5, 0.3, 0.15, 0.05]
HEADER = [
    *("data", "hidden", "fit seconds", "converged", "worst share", "worst mean"),
    *("`sample` seconds", "converged", "test log-likelihood", "log Z's error", "`score` seconds"),
]


def generated(bench: Bench) -> list[Path]:
    """Four random patterns of 800 bits, with a tenth of the bits flipped in each row."""
    random = np.random.default_rng(4)
    patterns = random.integers(2, size=(len(SHARES), 800), dtype=np.uint8)
    files = []
    for part, count in {"train": 4000, "test": 1000}.items():
        rows = patterns[random.choice(len(SHARES), count, p=SHARES)]
        files.append(instances.saved(bench, part, rows ^ (random.random(rows.shape) < 0.1)))
    return files


def data_sets(bench: Bench) -> dict[str, list[Path]]:
    found = {"clusters": generated(bench)}
    if bench.data:
        folder = bench.data / "density"
        found["genomes"] = [folder / f"genomes805.{part}.data.gz" for part in ("train", "test")]
    return found


def measure(bench: Bench, files: list[Path], hidden: int, run: Runner) -> list[str]:
    train, test = files
    model, path = bench.scratch / "clustered.safetensors", bench.scratch / "draws.csv"
    fit = run("fit", train, "-o", model, "--hidden", hidden)
    sample = run("sample", model, "-n", 10_000, "--seed", 1, "-o", path)
    score = run("score", model, test)
    rows = np.load(train) if train.suffix == ".npy" else np.loadtxt(train, delimiter=",")
    rows, draws = rows.astype(float), (read_draws(path) == ord("1")).astype(float)
    groups = make_pipeline(PCA(4, random_state=0), KMeans(4, n_init=10, random_state=0)).fit(rows)
    shares = [np.bincount(groups.predict(each), minlength=4) / len(each) for each in (rows, draws)]
    return [
        f"{fit['seconds']:.0f}",
        yes_or_no(fit),
        f"{np.abs(shares[0] - shares[1]).max():.3f}",
        f"{np.abs(rows.mean(0) - draws.mean(0)).max():.3f}",
        f"{sample['seconds']:.1f}",
        yes_or_no(sample),
        f"{score['log_likelihood']:.1f}",
        "exact" if score["exact"] else f"{score['log_z_error']:.3f}",
        f"{score['seconds']:.1f}",
    ]


def fits(bench: Bench) -> Table:
    table = Table(HEADER)
    for name, files in data_sets(bench).items():
        for hidden in (16, 100):
            table.add(name, str(hidden), *measure(bench, files, hidden, heatbath))
    return table
