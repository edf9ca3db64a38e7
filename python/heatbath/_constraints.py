"""Constraints, and the problems that are stated with them."""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

from heatbath import _native

Term: TypeAlias = tuple[Any, ...]
"""Some variables, and then the coefficient of their product."""
Bounds: TypeAlias = tuple[float | None, float | None]
Softness: TypeAlias = tuple[str, float] | None
Row: TypeAlias = tuple[str, Iterable[Term], Bounds, Softness]
"""A constraint as the engine takes it."""


@dataclass(frozen=True, init=False)
class Constraint:
    """Bounds on a sum, as in `Constraint({"a": 4, "b": 3}, at_most=5, name="size")`.

    A list of variables stands for their plain sum, so `Constraint(["a", "b"], equals=1)` is a
    one-hot group. Without a `weight` it is hard. With one it is soft: breaking it costs the weight
    times the miss ("linear"), times its square ("quadratic"), or once ("constant").
    """

    terms: dict[Any, float]
    at_least: float | None
    at_most: float | None
    name: str | None
    weight: float | None
    growth: Literal["linear", "quadratic", "constant"]

    def __init__(
        self,
        terms: Any,
        *,
        at_least: float | None = None,
        at_most: float | None = None,
        equals: float | None = None,
        name: str | None = None,
        weight: float | None = None,
        growth: Literal["linear", "quadratic", "constant"] = "linear",
    ) -> None:
        if (equals is None) == (at_least is None and at_most is None):
            raise ValueError("a constraint needs either equals=, or at_least= or at_most= or both")
        if weight is not None and not weight >= 0:
            raise ValueError(f"weight= must be a number, 0 or more, not {weight}")
        if equals is not None:
            at_least = at_most = equals
        if not hasattr(terms, "items"):
            terms = Counter([terms] if isinstance(terms, str) else terms)
        bounds = dict(terms=dict(terms.items()), at_least=at_least, at_most=at_most)
        vars(self).update(bounds, name=name, weight=weight, growth=growth)

    def _row(self, number: int, terms: Iterable[Term]) -> Row:
        name = f"c{number}" if self.name is None else str(self.name)
        softness = None if self.weight is None else (self.growth, self.weight)
        return name, terms, (self.at_least, self.at_most), softness


def _numbered(given: Constraint | Iterable[Constraint], first: int) -> list[tuple[int, Constraint]]:
    constraints = [given] if isinstance(given, Constraint) else list(given)
    for constraint in constraints:
        if not isinstance(constraint, Constraint):
            raise TypeError(f"each constraint must be a heatbath.Constraint, not {constraint!r}")
    return list(enumerate(constraints, first))


def listed(machine: _native.Machine) -> list[Constraint]:
    return [
        Constraint(dict(terms), at_least=lower, at_most=upper, name=name, **_soft(softness))
        for name, terms, (lower, upper), softness in machine.constraints()
        if (lower, upper) != (None, None)
    ]


def _soft(softness: Softness) -> dict[str, Any]:
    return {} if softness is None else dict(zip(("growth", "weight"), softness, strict=True))


def constrained(
    machine: _native.Machine, constraints: Constraint | Iterable[Constraint]
) -> _native.Machine:
    rows = [
        own._row(number, [(str(label), size) for label, size in own.terms.items()])
        for number, own in _numbered(constraints, machine.constraint_count() + 1)
    ]
    return machine.with_constraints(rows)


def model(
    objective: Mapping[Any, float],
    constraints: Constraint | Iterable[Constraint],
    names: Iterable[Hashable] | None,
    integers: Mapping[Any, Bounds],
    offset: float,
    maximize: bool,
) -> tuple[_native.Machine, list[Hashable]]:
    """The machine, and its variables: `names`, or else all as they first appear."""
    declared = [*integers] if names is None else list(names)
    numbered = _numbered(constraints, 1)
    known = set(declared)

    def terms(weights: Mapping[Any, float]) -> Iterator[Term]:
        for key, weight in weights.items():
            is_product = isinstance(key, tuple | frozenset) and key not in known
            yield (*key, weight) if is_product else (key, weight)

    sums = [list(terms(own)) for own in (objective, *(own.terms for _, own in numbered))]
    used = dict.fromkeys([*(x for own in sums for term in own for x in term[:-1]), *integers])
    labels = [*used] if names is None else declared
    for label in used if names is not None else ():
        if label not in known:
            raise ValueError(f"there is no variable {label!r} among names=")
    variables = [
        (str(label), "INTEGER" if label in integers else "BINARY", integers.get(label, (0, 1)))
        for label in labels
    ]
    rows = (
        own._row(number, total) for (number, own), total in zip(numbered, sums[1:], strict=True)
    )
    places = {label: place for place, label in enumerate(labels)}
    return _native.model(variables, places, [*sums[0], (offset,)], rows, maximize), labels
