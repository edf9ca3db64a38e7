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


class _Objective(TypedDict, total=False):
    maximize: bool


class Problem(_Objective, total=False):
    format: str | None
    instance: int | None
    vartype: Literal["spin", "binary"] | None


class _Computing(TypedDict, total=False):
    output: Path | None
    seed: int | None
    threads: int | None
    progress: Progress
    client: Any


class _Chained(_Computing, total=False):
    device: Literal["cpu", "gpu"]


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


class _Counted(_Reading, total=False):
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
    temperature: float | None
    cooling: str | Iterable[float]
    start: States | Path | None
    clamp: States | None


class Fit(_Shape, _Counted, _Chained, total=False):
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


class Sample(_Objective, _Chained, total=False):
    temperature: float | None
    clamp: States | None
    method: Literal["exact", "sweeps", "tempering"] | None
    effort: float


class Anneal(_Objective, _Chained, total=False):
    best: int | None
    start: States | Path | None
    clamp: States | None
    time: float | None
    target: float | None
    sweeps: int | None
    reads: int | None


class Score(_Objective, _Counted, _Chained, total=False):
    method: str | None
    temperature: float | None
    effort: float
    sweeps: int | None
    chains: int | None


class Fill(_Objective, _Reading, _Chained, total=False):
    noise: float | None
    probabilities: bool
    imputations: int | None


class Features(_Objective, _Reading, _Chained, total=False):
    pass


class Recall(_Objective, _Reading, _Computing, total=False):
    update: Literal["asynchronous", "synchronous", "continuous"]
    temperature: float | None
    activities: bool


class Run(_Activity, _Objective, _Computing, total=False):
    pass


class Equilibrium(_Activity, _Objective, _Computing, total=False):
    runs: int
    with_hidden: bool


class Posterior(_Shape, _Counted, _Computing, total=False):
    prior: float
    count: int


class Data(TypedDict, total=False):
    output: Path | None
    size: int | None
    count: int | None
    seed: int | None


class Show(_Objective, _Counted, _Chained, total=False):
    matrix: bool
    pairs: bool
    strengths: bool
    coding: Literal["spin", "binary"] | None
    title: str | None
    count: int | None
    effort: float


class Scan(_Objective, _Reading, _Computing, total=False):
    row: int | None
