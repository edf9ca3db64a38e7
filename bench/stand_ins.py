"""The Python package's classes beside those of dwave-samplers and scikit-learn."""

import os
import time
import warnings
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from statistics import fmean, median
from typing import Any

import dimod
import instances
import numpy as np
from dwave.samplers import SimulatedAnnealingSampler
from harness import Bench, Table, versions
from sklearn import datasets, linear_model, model_selection, neural_network, preprocessing

from heatbath import HeatbathWarning
from heatbath.dimod import AnnealingSampler
from heatbath.sklearn import BernoulliRBM

SEEDS = 3
TUNED: dict[str, Any] = {"learning_rate": 0.06, "n_iter": 10}


def timed(work: Callable[[], Any], repeats: int) -> tuple[float, Any]:
    """The median seconds, and the last result."""
    seconds = []
    for _ in range(repeats):
        started = time.perf_counter()
        result = work()
        seconds.append(time.perf_counter() - started)
    return median(seconds), result


def own_run(model: Any, reads: int, repeats: int, threads: int) -> tuple[float, Any]:
    """Runs in a fresh process, whose first call fixes the number of threads."""
    os.environ["RAYON_NUM_THREADS"] = str(threads)
    sample = partial(AnnealingSampler().sample, model, num_reads=reads, seed=1, progress=False)
    return timed(sample, max(repeats, 7))


def samplers(bench: Bench) -> Table:
    nodes, edges = instances.read_graph(instances.graph(bench, "G22"))
    couplings = {(int(i) - 1, int(j) - 1): weight for i, j, weight in edges}
    g22 = dimod.BinaryQuadraticModel(dict.fromkeys(range(nodes), 0.0), couplings, 0.0, "SPIN")
    signs = dimod.generators.ran_r(1, 10, seed=1)
    reals = dimod.BinaryQuadraticModel(np.random.default_rng(1).normal(size=(10, 10)), "BINARY")
    header = ["problem", "reads", "dwave, ms", "one thread, ms", "ratio"]
    header += [f"{bench.threads} threads, ms", "ratio", "mean energy", "dwave's"]
    table = Table(header, versions("dimod", "dwave-samplers"))
    for name, model, reads, repeats in [
        ("G22", g22, 256, 1),
        ("G22", g22, 1, 7),
        ("10 spins, all pairs ±1", signs, 1, 501),
        ("10 bits, real weights", reals, 1, 501),
    ]:
        sample = partial(SimulatedAnnealingSampler().sample, model, num_reads=reads, seed=1)
        peer_seconds, peer_samples = timed(sample, repeats)
        cells = [name, str(reads), f"{1000 * peer_seconds:.2f}"]
        for threads in (1, bench.threads):
            with ProcessPoolExecutor(1, get_context("spawn")) as process:
                seconds, samples = process.submit(own_run, model, reads, repeats, threads).result()
            cells += [f"{1000 * seconds:.2f}", f"{peer_seconds / seconds:.1f}×"]
        table.add(*cells, *(f"{x.record.energy.mean():.1f}" for x in (samples, peer_samples)))
    return table


def shifted_digits() -> list[Any]:
    """Training and test images and labels, with each digit also moved a pixel each way."""
    images, labels = datasets.load_digits(return_X_y=True)
    framed = np.pad(images.reshape(-1, 8, 8), [(0, 0), (1, 1), (1, 1)])
    corners = [(1, 1), (2, 1), (1, 2), (1, 0), (0, 1)]
    moved = np.concatenate([framed[:, y : y + 8, x : x + 8] for y, x in corners]).reshape(-1, 64)
    scaled = preprocessing.minmax_scale(moved)
    return list(
        model_selection.train_test_split(scaled, np.tile(labels, 5), test_size=0.2, random_state=0)
    )


def digits(bench: Bench) -> Table:
    train, test, train_labels, test_labels = shifted_digits()
    warnings.simplefilter("ignore", HeatbathWarning)
    table = Table(["features", "accuracy", "lowest", "fit, s"], versions("scikit-learn"))
    for name, make in [
        ("scikit-learn's, tuned", partial(neural_network.BernoulliRBM, 100, **TUNED)),
        ("heatbath's, with the same parameters", partial(BernoulliRBM, 100, **TUNED)),
        ("heatbath's, with its defaults", partial(BernoulliRBM, 100)),
    ]:
        accuracies, times = [], []
        for seed in range(SEEDS):
            seconds, rbm = timed(partial(make(random_state=seed).fit, train), 1)
            regression = linear_model.LogisticRegression(C=6000, solver="newton-cg")
            regression.fit(rbm.transform(train), train_labels)
            accuracies.append(regression.score(rbm.transform(test), test_labels))
            times.append(seconds)
        table.add(
            name, f"{fmean(accuracies):.1%}", f"{min(accuracies):.1%}", f"{median(times):.1f}"
        )
    return table
