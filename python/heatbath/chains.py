"""Markov chains, stepped by hand."""

import secrets
from typing import Any, Generic, Literal, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from heatbath import _data, _native
from heatbath._arrays import Floats, each_unit, plain, shaped, spelled, whole
from heatbath._data import Data
from heatbath._progress import Progress, shown


class _Model(Protocol):
    """What chains need of a `Machine`."""

    _native: Any

    def with_weights(self, weights: Any) -> Any: ...


M = TypeVar("M", bound=_Model)


class Chains(Generic[M]):
    """Many states of one machine. They run in batches of 64, so fewer are no faster.

    The same seed and the same calls give the same states, on any number of threads. Unless one
    is given, `seed` is a fresh one.
    """

    def __init__(self, machine: M, count: int = 64, *, seed: int | None = None) -> None:
        self._machine, self._graph = machine, machine._native
        self._numeric = sum(length for _, words, length in self._graph.spellings() if not words)
        self._count = whole(count, "count", 1)
        self.seed = secrets.randbits(48) if seed is None else whole(seed, "seed", 0)
        self._random = np.random.default_rng(self.seed)
        self._native = _native.Chains(self._graph, self._count, self.seed)

    def __len__(self) -> int:
        return self._count

    @property
    def machine(self) -> M:
        """The machine with the present weights."""
        return self._machine

    @property
    def states(self) -> NDArray[Any]:
        """A copy of each chain's state of all the units."""
        codes, numbers = self._native.states()
        return spelled(codes, self._graph.spellings(), numbers)

    def set_weights(self, weights: Any) -> None:
        """Takes new weights, in the order of the machine's terms. The states stay."""
        machine = self._machine.with_weights(weights)
        self._native.set_weights(machine._native)
        self._machine = machine

    def set_states(self, rows: Data) -> None:
        """Puts the chains in these states, and frees every clamp.

        A row has all the units, or the visible ones; its missing cells keep their states. There
        is a row for each chain, or a number of rows that divides the chains', which then repeat.
        """
        self._put(rows, hold=False)

    def clamp(self, rows: Data) -> None:
        """Like `set_states`, and holds the given cells until the next of these calls."""
        self._put(rows, hold=True)

    def release(self) -> None:
        """Frees every clamp."""
        self._native.release()

    def _put(self, rows: Data, hold: bool) -> None:
        has_numbers = self._numeric > 0 and (
            self._graph.reads_numbers() or np.shape(rows)[-1:] == (self._graph.sizes()[0],)
        )
        cells = _data.cells(rows, self._graph, as_written=has_numbers)
        self._native.set_states(self._graph, cells, int(self._random.integers(2**63)), hold)

    def select(self, parents: Any) -> None:
        """Gives chain `c` the state of chain `parents[c]`, as resampling does."""
        self._native.select([whole(parent, "a parent", 0) for parent in parents])

    def sweep(
        self,
        sweeps: int = 1,
        *,
        beta: Any = 1.0,
        rule: Literal["heat_bath", "metropolis"] = "heat_bath",
        progress: Progress = None,
    ) -> None:
        """Updates every free unit `sweeps` times at an inverse temperature, or at each of a list.

        Metropolis searches faster, but in this fixed order it is not a sound sampler.
        """
        if rule not in ("heat_bath", "metropolis"):
            raise ValueError(f"rule= is 'heat_bath' or 'metropolis', not {rule!r}")
        betas = plain(np.atleast_1d(beta), np.float64)
        if betas.ndim != 1 or not (betas >= 0).all():
            raise ValueError("beta= must be a number, 0 or more, or a list of them")
        # Below 1 the engine keeps each variance as it is, which is not that temperature.
        if self._numeric and (rule == "metropolis" or (betas < 1).any()):
            raise ValueError(
                "real, rectified and binomial units are swept by the heat bath, at beta= 1 or "
                "more; machine.sample(temperature=) draws at any temperature"
            )
        with shown(progress) as display:
            self._native.sweep(betas, whole(sweeps, "sweeps", 0), rule == "heat_bath", display)

    def energies(self) -> Floats:
        """Each chain's energy."""
        return self._native.energies()

    def means(self, weights: Any = None) -> Floats:
        """Each term's mean over the chains, which count alike or by `weights`.

        A free unit may count by its mean at β = 1, given the others, and not by its state. That
        lowers the noise, and an RBM's hidden units then need no sweep after `clamp`.
        """
        weights = np.ones(len(self)) if weights is None else shaped(weights, "weights", len(self))
        return self._native.means(weights).astype(np.float64)

    def conditionals(self) -> Floats:
        """For each chain, the chance at β = 1 that each unit is on, given the others. A
        categorical unit has a column for each state, and a numeric one has its mean, less its
        centre."""
        return self._native.conditionals().astype(np.float64).reshape(len(self), -1)

    def draw(
        self, count: int, *, spacing: int = 1, beta: float = 1.0, progress: Progress = None
    ) -> dict[str, Floats]:
        """Records `count` states, `spacing` sweeps apart, in the form that ArviZ takes.

        Each unit's name has an array of chains × draws, and so has `"energy"`. A state that is
        not spelled as a number is given by its place in the unit's spelling.
        """
        names = self._graph.names()
        cells = np.empty((len(names), len(self), whole(count, "count", 1)), np.uint8)
        numbers, energies = (
            np.empty((self._numeric, len(self), count)),
            np.empty((len(self), count)),
        )
        with shown(progress) as display:
            for draw in range(count):
                self.sweep(whole(spacing, "spacing", 1), beta=beta, progress=False)
                cells[:, :, draw], numbers[:, :, draw] = (part.T for part in self._native.states())
                energies[:, draw] = self.energies()
                if display:
                    display("drawing", draw / count, None)
        levels = [
            (values if values.dtype.kind in "if" else np.arange(len(values))).astype(np.float64)
            for _, values in each_unit(self._graph.spellings())
        ]
        numeric, units = iter(numbers), zip(names, levels, cells, strict=True)
        draws = {name: own[x] if len(own) else next(numeric) for name, own, x in units}
        label = "energy"
        while label in draws:
            label += "_"
        return draws | {label: energies}
