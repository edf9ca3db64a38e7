"""Machines with real visible units: against their generators, a Gaussian mixture, and learnergy."""

import contextlib
import io
import itertools
import logging
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

import numpy as np
from harness import Bench, Table, heatbath, versions, yes_or_no
from numpy.typing import NDArray
from scipy.special import logsumexp, softmax
from scipy.stats import multivariate_normal
from sklearn.datasets import load_digits
from sklearn.mixture import GaussianMixture

ROWS, DIGIT_ROWS, DIGIT_SECONDS = 2000, 1400, 10
# The noise, whether it comes before the pixels are standardised, and the hidden units.
DIGIT_CASES = [
    (1.0, True, 64),
    (0.1, False, 64),
    (0.3, False, 128),
    (0.5, False, 32),
    (0.5, False, 64),
    (0.5, False, 128),
    (1.0, False, 32),
]
BATCH, EPOCHS, REPEATS = 128, 2, 3

Rows = NDArray[np.float64]


class Generated(NamedTuple):
    """Twice `ROWS` rows, the log density of each, and the options that fit them."""

    name: str
    rows: Rows
    log_densities: Rows
    options: tuple[object, ...]


def mixture(means: Rows, shares: Rows, random: np.random.Generator) -> tuple[Rows, Rows]:
    """Rows about these means with unit noise, and their log densities."""
    columns = means.shape[1]
    rows = means[random.choice(len(means), 2 * ROWS, p=shares)]
    rows = rows + random.normal(size=rows.shape)
    logs = np.log(shares) + rows @ means.T - 0.5 * (means**2).sum(axis=1)
    return rows, logsumexp(logs, axis=1) - 0.5 * (
        (rows**2).sum(axis=1) + columns * np.log(2 * np.pi)
    )


def generated() -> Iterator[Generated]:
    random = np.random.default_rng(0)
    for columns, hidden, length in [(16, 6, 1.5), (30, 8, 4.0)]:
        # Far from orthogonal, strong weights would leave one state with all of the mass.
        weights = length * np.linalg.qr(random.normal(size=(columns, hidden)))[0]
        weights += 0.1 * random.normal(size=weights.shape)
        states = np.array(list(itertools.product([-1.0, 1.0], repeat=hidden)))
        means = states @ weights.T
        shares = softmax(states @ random.normal(0, 0.5, hidden) + 0.5 * (means**2).sum(axis=1))
        name = f"Gaussian RBM, {columns} × {hidden}"
        yield Generated(name, *mixture(means, shares, random), ("--hidden", hidden))
    means, shares = 2 * random.normal(size=(6, 20)), random.dirichlet(np.full(6, 3.0))
    yield Generated("6 clusters in 20 columns", *mixture(means, shares, random), ("--hidden", 8))
    loadings, noise = random.normal(size=(30, 4)), random.uniform(0.2, 0.8, 30)
    normal = multivariate_normal(cov=loadings @ loadings.T + np.diag(noise**2), seed=random)
    rows = normal.rvs(2 * ROWS)
    for kind in [("gaussian",), ("relu", "--time", 4)]:
        options = ("--hidden", 4, "--hidden-units", *kind)
        yield Generated("4 factors in 30 columns", rows, normal.logpdf(rows), options)


def fit(
    bench: Bench, rows: Rows, *options: object, threads: int = 2
) -> tuple[dict[str, Any], Path]:
    data, model = bench.scratch / "real.npy", bench.scratch / "real.safetensors"
    np.save(data, rows)
    return heatbath("fit", data, "--real", "all", "-o", model, *options, threads=threads), model


def score(bench: Bench, model: Path, rows: Rows) -> float:
    np.save(bench.scratch / "held.npy", rows)
    return float(heatbath("score", model, bench.scratch / "held.npy")["log_likelihood"])


def generators(bench: Bench) -> Table:
    header = ["generator", "options", "its likelihood", "the fit's", "converged", "s"]
    table = Table(header, f"Nats per row on {ROWS:,} rows, after learning from as many others.")
    for name, rows, log_densities, options in generated():
        # Each column has units of its own.
        scales = np.geomspace(1e-3, 1e3, rows.shape[1])
        rows = (rows + 100) * scales
        result, model = fit(bench, rows[:ROWS], *options)
        table.add(
            name,
            f"`{' '.join(map(str, options))}`",
            f"{log_densities[ROWS:].mean() - np.log(scales).sum():.2f}",
            f"{score(bench, model, rows[ROWS:]):.2f}",
            yes_or_no(result),
            f"{result['seconds']:.1f}",
        )
    return table


def noisy_digits(noise: float, noise_first: bool = False) -> tuple[Rows, Rows]:
    """Training and held-out rows. Pixels are standardised before the noise is added, or after."""
    random = np.random.default_rng(0)
    pixels = random.permutation(load_digits().data)
    noises = noise * random.normal(size=pixels.shape)
    pixels = pixels + noise_first * noises
    rows = (pixels - pixels.mean(axis=0)) / np.maximum(pixels.std(axis=0), 1e-9)
    rows += (not noise_first) * noises
    return rows[:DIGIT_ROWS], rows[DIGIT_ROWS:]


def diagonal_mixture(train: Rows, test: Rows, hidden: int) -> tuple[int, float]:
    """The components that have as many parameters as an RBM, and their held-out likelihood."""
    columns = train.shape[1]
    count = round((columns * hidden + 2 * columns + hidden + 1) / (2 * columns + 1))
    peer = GaussianMixture(count, covariance_type="diag", random_state=0)
    return count, float(peer.fit(train).score(test))


def digits(bench: Bench) -> Table:
    header = ["noise", "hidden units", "heatbath", "components", "diagonal mixture"]
    note = f"Held-out nats per row, after {DIGIT_SECONDS} s on one core."
    table = Table(header, f"{note} {versions('scikit-learn')}")
    for noise, noise_first, hidden in DIGIT_CASES:
        train, test = noisy_digits(noise, noise_first)
        _, model = fit(bench, train, "--hidden", hidden, "--time", DIGIT_SECONDS, threads=1)
        own, (count, peer) = score(bench, model, test), diagonal_mixture(train, test, hidden)
        label = f"{noise} grey level" if noise_first else f"{noise} standard deviation"
        table.add(label, str(hidden), f"{own:.1f}", str(count), f"{peer:.1f}")
    return table


def learnergy_seconds(rows: Rows, hidden: int, epochs: int) -> float:
    """The rows are standard already, so it is spared doing that to each batch."""
    import torch
    from learnergy.models.gaussian import GaussianRBM

    torch.set_num_threads(1)
    logging.disable(logging.INFO)
    data = torch.utils.data.TensorDataset(torch.tensor(rows).float(), torch.zeros(len(rows)))
    peer = GaussianRBM(rows.shape[1], hidden, learning_rate=1e-3, normalize=False)
    with contextlib.redirect_stderr(io.StringIO()):
        started = time.perf_counter()
        peer.fit(data, batch_size=BATCH, epochs=epochs)
    return time.perf_counter() - started


def speed(bench: Bench) -> Table:
    note = "CD-1 in batches of 128, on one core. Each time is a longer fit's less a shorter one's."
    table = Table(["rows × columns × hidden", "heatbath, s", "learnergy, s", "ratio"])
    table.note = f"{note} {versions('learnergy', 'torch')}"
    wide = np.random.default_rng(0).normal(size=(2560, 784))
    for rows, hidden, epochs in [(noisy_digits(0.3)[0], 64, 10 * EPOCHS), (wide, 500, EPOCHS)]:

        def both(epochs: int, rows: Rows = rows, hidden: int = hidden) -> Rows:
            options = ("--hidden", hidden, "--method", "cd", "--batch", BATCH, "--epochs", epochs)
            own = fit(bench, rows, *options, threads=1)[0]["seconds"]
            return np.array([own, learnergy_seconds(rows, hidden, epochs)])

        rounds = [(both(1 + epochs) - both(1)) / epochs for _ in range(REPEATS)]
        own, peer = (median(times) for times in zip(*rounds, strict=True))
        shape = f"{len(rows):,} × {rows.shape[1]} × {hidden}"
        table.add(shape, f"{own:.4f}", f"{peer:.4f}", f"{peer / own:.1f}×")
    return table
