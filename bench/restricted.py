"""An RBM of 784 by 500 units on one core, beside scikit-learn and PyTorch, both in float32."""

import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median

import instances
import numpy as np
import sklearn
import torch
from harness import RELEASE, Bench, Table, heatbath, versions
from numpy.typing import NDArray
from sklearn.neural_network import BernoulliRBM
from threadpoolctl import threadpool_limits

HIDDEN, CHAINS, SWEEPS, RATE = 500, 100, 500, 0.05
REPEATS = 5
EPOCH = ("--hidden", HIDDEN, "--epochs", 1, "--batch", CHAINS, "--chains", CHAINS, "--sweeps", 1)

Floats = NDArray[np.float32]


def seconds_of(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def in_turns(own: Callable[[], float], *peers: Callable[[], object]) -> list[float]:
    """Each one's median seconds. They take turns, so that a slow minute slows them all."""
    rounds = [[own(), *map(seconds_of, peers)] for _ in range(REPEATS)]
    return [median(times) for times in zip(*rounds, strict=True)]


class TorchMachine:
    """The usual few lines of PyTorch."""

    def __init__(self, weights: Floats, visible_bias: Floats, hidden_bias: Floats) -> None:
        self.weights = torch.tensor(weights)
        self.visible_bias = torch.tensor(visible_bias)
        self.hidden_bias = torch.tensor(hidden_bias)

    def hidden_means(self, visible: torch.Tensor) -> torch.Tensor:
        return torch.addmm(self.hidden_bias, visible, self.weights).sigmoid_()

    def draw_visible(self, hidden_means: torch.Tensor) -> torch.Tensor:
        hidden = torch.rand_like(hidden_means).lt_(hidden_means)
        means = torch.addmm(self.visible_bias, hidden, self.weights.T).sigmoid_()
        return torch.rand_like(means).lt_(means)

    def sweep(self, start: Floats) -> None:
        visible = torch.tensor(start)
        for _ in range(SWEEPS):
            visible = self.draw_visible(self.hidden_means(visible))

    def epoch(self, rows: Floats) -> None:
        free_hidden, step = torch.zeros(CHAINS, HIDDEN), RATE / CHAINS
        for batch in torch.from_numpy(rows).split(CHAINS):
            hidden, free = self.hidden_means(batch), self.draw_visible(free_hidden)
            free_hidden = self.hidden_means(free)
            self.weights.addmm_(batch.T, hidden, alpha=step)
            self.weights.addmm_(free.T, free_hidden, alpha=-step)
            self.visible_bias += step * (batch.sum(0) - free.sum(0))
            self.hidden_bias += step * (hidden.sum(0) - free_hidden.sum(0))


def arrays(peer: BernoulliRBM) -> tuple[Floats, Floats, Floats]:
    return peer.components_.T.copy(), peer.intercept_visible_, peer.intercept_hidden_


def sweep_seconds(peer: BernoulliRBM, start: Floats, path: Path) -> list[float]:
    def gibbs() -> None:
        visible = start
        for _ in range(SWEEPS):
            visible = peer.gibbs(visible).astype(np.float32)

    weights, visible_bias, hidden_bias = arrays(peer)
    np.savez(path, weights=weights, visible_bias=visible_bias, hidden_bias=hidden_bias)
    line = [str(word) for word in (RELEASE / "examples" / "sweep_rate", path, CHAINS, SWEEPS)]
    machine = TorchMachine(*arrays(peer))
    return in_turns(
        lambda: CHAINS * SWEEPS / float(subprocess.check_output(line, stderr=subprocess.DEVNULL)),
        gibbs,
        lambda: machine.sweep(start),
    )


def speed(bench: Bench) -> Table:
    header = ["job", "heatbath", "scikit-learn", "ratio", "PyTorch", "ratio"]
    table = Table(header, versions("scikit-learn", "torch"))

    def add(job: str, seconds: list[float], show: Callable[[float], str]) -> None:
        own, *others = seconds
        cells = [cell for other in others for cell in (show(other), f"{other / own:.1f}×")]
        table.add(job, show(own), *cells)

    def per_second(seconds: float) -> str:
        return f"{CHAINS * SWEEPS / seconds:,.0f}"

    bits = instances.digits(bench)
    rows, model = bits.astype(np.float32), bench.scratch / "rbm.npz"
    line = ["fit", instances.saved(bench, "digits", bits), "-o", model, *EPOCH]
    peer = BernoulliRBM(HIDDEN, learning_rate=RATE, batch_size=CHAINS, n_iter=1, random_state=0)
    torch.set_num_threads(1)
    with threadpool_limits(1), sklearn.config_context(assume_finite=True), torch.inference_mode():
        seconds = in_turns(
            lambda: heatbath(*line, threads=1)["seconds"],
            lambda: peer.fit(rows),
            lambda: TorchMachine(*arrays(peer)).epoch(rows),
        )
        add("an epoch of 60,000 rows, s", seconds, "{:.2f}".format)
        add("sweeps/s, trained weights", sweep_seconds(peer, rows[:CHAINS], model), per_second)
        random = np.random.default_rng(0)
        peer.components_[:] = random.uniform(-0.1, 0.1, peer.components_.shape)
        peer.intercept_visible_[:], peer.intercept_hidden_[:] = -2.0, -1.5
        add("sweeps/s, random weights", sweep_seconds(peer, rows[:CHAINS], model), per_second)
    return table
