"""The keywords of each command, for type checkers. `help()` on a function explains them."""

import os
from collections.abc import Iterable, Mapping
from typing import Any, Literal, TypeAlias, TypedDict

from heatbath._progress import Progress

Path: TypeAlias = str | os.PathLike[str]
Columns: TypeAlias = str | int | Iterable[str | int]
"""Names; columns without a header are 1, 2, …."""
States: TypeAlias = str | Mapping[Any, Any] | Iterable[Any]
"""States by unit, as in `{"a": 1, "b": -1}`, or one for each unit in order."""


class Problem(TypedDict, total=False):
    format: str | None
    maximize: bool
    instance: int | None
    vartype: Literal["spin", "binary"] | None


class _Computing(TypedDict, total=False):
    output: Path | None
    seed: int | None
    threads: int | None
    device: Literal["cpu", "gpu"]
    progress: Progress
    client: Any


class _Reading(TypedDict, total=False):
    drop: Columns | None
    columns: Columns | None
    transpose: bool
    weights: str | int | Iterable[float] | None
    threshold: float | None
    categorical: Columns | None
    sheet: str | int | None
    alphabet: str | None
    focus: str | None
    identity: float | Literal["off", False] | None


class _Shape(TypedDict, total=False):
    hidden: int | Iterable[int] | None
    order: int | None
    connect: Literal["all"] | None
    from_: Any
    temperature: float
    no_biases: bool


class _Activity(TypedDict, total=False):
    update: Literal["random", "fixed", "synchronous"]
    steps: int | None
    updates: int
    temperature: float
    cooling: str | Iterable[float]
    start: States | None
    clamp: States | None


class Fit(_Shape, _Reading, _Computing, total=False):
    method: str | None
    l2: float | None
    l1: float | None
    sparse: bool
    select: str | None
    gamma: float | None
    bootstrap: int | None
    block: int | None
    valid: Any
    time: float | None
    resume: bool
    curve: Path | None
    rate: float | None
    rate_decay: float | None
    epochs: int | None
    batch: int | None
    chains: int | None
    sweeps: int | None
    updates: int | None


class Sample(Problem, _Computing, total=False):
    temperature: float
    clamp: States | None
    method: Literal["exact", "sweeps", "tempering"] | None
    effort: float


class Anneal(Problem, _Computing, total=False):
    best: int | None
    start: States | Path | None
    clamp: States | None
    time: float | None
    target: float | None
    sweeps: int | None
    reads: int | None


class Score(Problem, _Reading, _Computing, total=False):
    method: str | None
    temperature: float
    sweeps: int | None
    chains: int | None


class Fill(Problem, _Reading, _Computing, total=False):
    noise: float | None
    probabilities: bool
    imputations: int | None


class Features(Problem, _Reading, _Computing, total=False):
    pass


class Recall(Problem, _Reading, _Computing, total=False):
    update: Literal["asynchronous", "synchronous", "continuous"]
    temperature: float | None
    activities: bool


class Run(_Activity, Problem, _Computing, total=False):
    pass


class Equilibrium(_Activity, Problem, _Computing, total=False):
    runs: int
    with_hidden: bool


class Posterior(_Shape, _Reading, _Computing, total=False):
    prior: float
    count: int


class Data(TypedDict, total=False):
    output: Path | None
    size: int | None
    count: int | None
    seed: int | None


class Show(Problem, _Reading, _Computing, total=False):
    matrix: bool
    pairs: bool
    coding: Literal["spin", "binary"] | None
    title: str | None
    samples: int | None
    effort: float


class Scan(Problem, _Reading, _Computing, total=False):
    row: int | None
