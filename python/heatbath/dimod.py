"""Samplers for dimod, with its sign: they seek the low energies of the model as it is written."""

import math
import os
import secrets
import time
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

try:
    import dimod
except ModuleNotFoundError as error:
    error.add_note("pip install 'heatbath[dimod]' installs it")
    raise

from heatbath import _native
from heatbath._arrays import plain, reals, whole
from heatbath._call import call
from heatbath._cluster import cluster_of
from heatbath._dimod_models import names_of, of_cqm, of_dqm
from heatbath._dimod_problem import Problem
from heatbath._progress import Progress, shown
from heatbath.machine import Machine

__all__ = ["AnnealingSampler", "BoltzmannSampler", "to_machine"]

SCHEDULE_TYPES = ("linear", "geometric", "custom")
USUAL_SWEEPS = 1000


def to_machine(model: Any) -> Machine:
    """The machine with the energies of a binary quadratic model or polynomial, or of a
    constrained or discrete quadratic model. Each case of a discrete one is a 0/1 unit."""
    if isinstance(model, dimod.ConstrainedQuadraticModel):
        return Machine(of_cqm(model), list(model.variables))
    if isinstance(model, dimod.DiscreteQuadraticModel):
        return Machine(of_dqm(model)[0])
    problem = Problem(model, named=True)
    return Machine(problem.machine, problem.labels)


def _seed(seed: int | None) -> int:
    return secrets.randbits(64) if seed is None else whole(seed, "seed=", 0)


def _schedule(
    kind: str, ends: Any, betas: Any, sweeps: int | None, sweeps_per_beta: int
) -> dict[str, Any]:
    if kind not in SCHEDULE_TYPES:
        raise ValueError(f"beta_schedule_type= is one of {SCHEDULE_TYPES}, not {kind!r}")
    if (kind == "custom") != (betas is not None):
        raise ValueError("beta_schedule= and beta_schedule_type='custom' go together")
    per_step = whole(sweeps_per_beta, "num_sweeps_per_beta=", 1)
    steps, rest = divmod(
        USUAL_SWEEPS if sweeps is None else whole(sweeps, "num_sweeps=", 0), per_step
    )
    if ends is not None:
        ends = reals(ends, "beta_range=").tolist()
        if np.shape(ends) != (2,):
            raise ValueError("beta_range= must be two numbers: the first beta and the last")
    if betas is not None:
        betas = plain(betas, np.float64)
        if betas.ndim != 1:
            raise ValueError("beta_schedule= must be a list of numbers")
        if sweeps not in (None, len(betas) * per_step):
            raise ValueError("num_sweeps= contradicts beta_schedule=; leave it out")
        if ends not in (None, [*betas[:1], *betas[-1:]]):
            raise ValueError("beta_range= contradicts beta_schedule=; leave it out")
    elif rest:
        raise ValueError("num_sweeps= must be a multiple of num_sweeps_per_beta=")
    linear = kind == "linear"
    return dict(steps=steps, linear=linear, ends=ends, betas=betas, sweeps_per_step=per_step)


def _starts(given: NDArray[np.uint8] | None, generator: str, count: int) -> Any:
    known = 0 if given is None else len(given)
    if generator not in ("none", "tile", "random"):
        raise ValueError(f"initial_states_generator= is none, tile or random, not {generator!r}")
    if known < {"none": count, "tile": 1, "random": 0}[generator]:
        raise ValueError(f"{known} initial_states are too few for the generator {generator!r}")
    if given is not None and generator == "tile":
        return given[np.arange(count) % known]
    return given


def _read(
    reads: _native.Reads,
    count: int,
    deadline: float | None,
    interrupt: Callable[[], Any] | None,
    progress: Progress,
    client: Any,
) -> NDArray[np.uint8]:
    """The reads' states, up to the one after which `interrupt` says to stop."""
    chunks = -(-count // _native.BATCH)
    at_once = (os.cpu_count() or 1) if interrupt else chunks
    parts: list[NDArray[np.uint8]] = []
    with shown(progress) as display, cluster_of(client) as cluster:
        for first in range(0, chunks, at_once):
            left = None if deadline is None else max(deadline - time.perf_counter(), 0.0)
            if parts and left == 0:
                break
            states = reads.run(first, first + at_once, left, display, cluster)
            asked = range(len(states) if interrupt else 0)
            last = next((read for read in asked if interrupt and interrupt()), None)
            parts.append(states if last is None else states[: last + 1])
            if last is not None:
                break
    return np.concatenate(parts)


def _check_time(limit: float | None) -> None:
    if limit is not None and not 0 < limit < 1e9:
        raise ValueError(f"time_limit= must be a number of seconds above 0, not {limit}")


def _search(
    machine: _native.Machine, began: float, given: dict[str, Any]
) -> tuple[list[dict[str, int]], dict[str, Any]]:
    """The full search's best states, feasible or not, and what a SampleSet's `info` says of it."""
    limit, count = given["time_limit"], given["num_reads"]
    _check_time(limit)
    keywords = dict(
        model=machine,
        or_nearest=True,
        time=limit and max(began + limit - time.perf_counter(), limit / 10),
        best=None if count is None else whole(count, "num_reads=", 1),
        seed=_seed(given["seed"]),
    ) | {name: given[name] for name in ("progress", "client")}
    found = call("anneal", keywords, lambda reply: reply.fields)
    states = [
        dict(zip(found["names"], own["state"], strict=True)) for own in found.get("best", [found])
    ]
    info = {name: found[name] for name in ("exact", "seconds")}
    return states, info | ({} if given["label"] is None else {"problem_label": given["label"]})


class _Sampler(dimod.Sampler, dimod.PolySampler):  # type: ignore[misc]
    parameters: dict[str, list[str]] = {}
    properties: dict[str, Any] = {}

    def sample_poly(self, polynomial: Any, **parameters: Any) -> Any:
        """As `sample`, for a `BinaryPolynomial` with terms of any order."""
        return self.sample(polynomial, **parameters)


class AnnealingSampler(_Sampler):
    """Simulated annealing, in place of dwave-samplers' `SimulatedAnnealingSampler`."""

    def __init__(self) -> None:
        self.parameters = {
            "beta_range": [],
            "num_reads": [],
            "num_sweeps": [],
            "num_sweeps_per_beta": [],
            "beta_schedule_type": ["beta_schedule_options"],
            "seed": [],
            "interrupt_function": [],
            "beta_schedule": [],
            "initial_states": [],
            "initial_states_generator": [],
            "randomize_order": [],
            "proposal_acceptance_criteria": [],
            "time_limit": [],
            "progress": [],
            "client": [],
        }
        self.properties = {"beta_schedule_options": SCHEDULE_TYPES}

    def sample(
        self,
        bqm: Any,
        beta_range: Sequence[float] | None = None,
        num_reads: int | None = None,
        num_sweeps: int | None = None,
        num_sweeps_per_beta: int = 1,
        beta_schedule_type: str = "geometric",
        seed: int | None = None,
        interrupt_function: Callable[[], Any] | None = None,
        beta_schedule: Any = None,
        initial_states: Any = None,
        initial_states_generator: str = "random",
        randomize_order: bool = False,
        proposal_acceptance_criteria: str = "Metropolis",
        *,
        time_limit: float | None = None,
        progress: Progress = None,
        client: Any = None,
        **unknown: Any,
    ) -> Any:
        """Anneals independent reads, and returns the last state of each as a `SampleSet`.

        Args:
            beta_range: The first and last inverse temperature; by default, from the weights.
            num_reads: By default one for each initial state, or one.
            num_sweeps: The length of a read; by default 1,000.
            num_sweeps_per_beta: Sweeps at each inverse temperature.
            beta_schedule_type: "geometric", "linear", or "custom" for `beta_schedule`.
            seed: By default a fresh one.
            interrupt_function: Asked once for each finished read; true makes it the last.
            beta_schedule: Each inverse temperature in turn.
            initial_states: Where the first reads begin.
            initial_states_generator: Further reads begin at "random", "tile" the given
                states, or are an error ("none").
            randomize_order: Each update is of a variable picked at random.
            proposal_acceptance_criteria: "Metropolis" or "Gibbs".
            time_limit: Seconds. With nothing else but a seed, heatbath's full search runs this
                long and returns its best state. Otherwise it is a deadline for the reads.
            progress: Whether to show a bar; by default, in a terminal or notebook.
            client: A Dask client, over whose workers the work is spread.
        """
        began = time.perf_counter_ns()
        self.remove_unknown_kwargs(**unknown)
        if interrupt_function is not None and not callable(interrupt_function):
            raise TypeError("interrupt_function= must be a function")
        _check_time(time_limit)
        rule = str(proposal_acceptance_criteria).lower()
        if rule not in ("metropolis", "gibbs"):
            raise ValueError("proposal_acceptance_criteria= is 'Metropolis' or 'Gibbs'")
        deadline = None if time_limit is None else time.perf_counter() + time_limit
        problem = Problem(bqm)
        given = None if initial_states is None else problem.starts(initial_states)
        usual_count = 1 if given is None else max(len(given), 1)
        count = usual_count if num_reads is None else whole(num_reads, "num_reads=", 1)
        settings = _schedule(
            beta_schedule_type, beta_range, beta_schedule, num_sweeps, num_sweeps_per_beta
        ) | dict(
            count=count,
            heat_bath=rule == "gibbs",
            random_order=bool(randomize_order),
            starts=_starts(given, initial_states_generator, count),
            seed=_seed(seed),
        )
        optional = (beta_range, num_reads, num_sweeps, interrupt_function, given)
        rest = (num_sweeps_per_beta, beta_schedule_type, rule, bool(randomize_order))
        by_default = rest == (1, "geometric", "metropolis", False)

        prepared = time.perf_counter_ns()
        states: NDArray[Any]
        info: dict[str, Any]
        if deadline is not None and by_default and all(value is None for value in optional):
            left = max(deadline - time.perf_counter(), 1e-6)
            best = Machine(problem.machine).anneal(
                time=left, seed=settings["seed"], progress=progress, client=client
            )
            states, info = np.array([best.state]) > 0, {"exact": best.exact}
        else:
            reads = _native.Reads(problem.machine, settings)
            states = _read(reads, count, deadline, interrupt_function, progress, client)
            ends = reads.ends() if beta_range is None else beta_range
            info = {"beta_range": ends, "beta_schedule_type": beta_schedule_type}
        sampled = time.perf_counter_ns()
        samples = problem.sample_set(states, info)
        samples.info["timing"] = {
            "preprocessing_ns": prepared - began,
            "sampling_ns": sampled - prepared,
            "postprocessing_ns": time.perf_counter_ns() - sampled,
        }
        return samples

    def sample_cqm(
        self,
        cqm: Any,
        time_limit: float | None = None,
        *,
        num_reads: int | None = None,
        seed: int | None = None,
        label: str | None = None,
        progress: Progress = None,
        client: Any = None,
    ) -> Any:
        """Searches a `ConstrainedQuadraticModel` of binary, spin and bounded integer variables.

        The `SampleSet` has dimod's `is_feasible` and `is_satisfied`. If no feasible state is found,
        it holds the nearest one. `info["exact"]` says whether the optimum, or that no state is
        feasible, was proved.

        Args:
            time_limit: Seconds; by default the length of the search follows from the size.
            num_reads: Give up to so many distinct states, from the best down; by default one.
            seed: By default a fresh one.
            label: Kept as `info["problem_label"]`.
            progress: Whether to show a bar; by default, in a terminal or notebook.
            client: A Dask client, over whose workers the work is spread.
        """
        given, began = dict(locals()), time.perf_counter()
        states, info = _search(of_cqm(cqm), began, given)
        # A real variable that equal bounds make a fraction has no column.
        named = list(zip(names_of(cqm), map(cqm.lower_bound, cqm.variables), strict=True))
        values = np.array([[state.get(name, fixed) for name, fixed in named] for state in states])
        samples = (values, list(cqm.variables))
        return dimod.SampleSet.from_samples_cqm(samples, cqm, info=info, sort_labels=False)

    def sample_dqm(
        self,
        dqm: Any,
        time_limit: float | None = None,
        *,
        num_reads: int | None = None,
        seed: int | None = None,
        label: str | None = None,
        progress: Progress = None,
        client: Any = None,
    ) -> Any:
        """Searches a `DiscreteQuadraticModel`. The keywords are those of `sample_cqm`."""
        given, began = dict(locals()), time.perf_counter()
        machine, groups = of_dqm(dqm)
        states, info = _search(machine, began, given)
        on = np.array([list(state.values()) for state in states])
        cases = np.array(
            [[row[own.start : own.stop].argmax() for own in groups] for row in on], int
        )
        samples = (cases, list(dqm.variables))
        return dimod.SampleSet.from_samples(
            samples, "DISCRETE", dqm.energies(samples), info, sort_labels=False
        )


class BoltzmannSampler(_Sampler):
    """Draws from `P(x) ∝ exp(−beta · E(x))`: exactly, or from chains whose mixing is checked."""

    def __init__(self) -> None:
        keywords = ["beta", "num_reads", "seed", "method", "effort", "time", "progress", "client"]
        self.parameters = {keyword: [] for keyword in keywords}
        self.properties = {}

    def sample(
        self,
        bqm: Any,
        beta: float = 1.0,
        num_reads: int = 1,
        seed: int | None = None,
        *,
        method: Any = None,
        effort: float = 1.0,
        time: float | None = None,
        progress: Progress = None,
        client: Any = None,
        **unknown: Any,
    ) -> Any:
        """Returns a `SampleSet`, whose `info` has the fields of `Machine.sample`.

        Args:
            beta: The inverse temperature. At infinity, only ground states are drawn.
            num_reads: How many states.
            seed: By default a fresh one.
            method: "exact", "sweeps" or "tempering" overrides the automatic choice.
            effort: Multiplies the work that chains may spend on mixing.
            time: Seconds, in place of the effort. If they run out, there are fewer reads.
            progress: Whether to show a bar; by default, in a terminal or notebook.
            client: A Dask client, over whose workers the work is spread.
        """
        self.remove_unknown_kwargs(**unknown)
        if not beta >= 0:
            raise ValueError(f"beta= must be a number, 0 or more, not {beta}")
        problem = Problem(bqm)
        frozen = math.isinf(beta)
        samples = Machine(problem.machine.scaled(1.0 if frozen else beta)).sample(
            whole(num_reads, "num_reads=", 1),
            temperature=0.0 if frozen else 1.0,
            method=method,
            effort=effort,
            time=time,
            seed=_seed(seed),
            progress=progress,
            client=client,
        )
        return problem.sample_set(samples > 0, {"beta": beta, **samples.fields})
