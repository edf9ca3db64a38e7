"""Matrices, edge lists and dictionaries as the engine's terms."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from heatbath import _native
from heatbath._arrays import Floats, plain, reals, shaped

Vartype: TypeAlias = Literal["spin", "binary"]
Names: TypeAlias = Iterable[Hashable]
States: TypeAlias = Mapping[Any, Iterable[Any]]
Group: TypeAlias = tuple[NDArray[np.uint32], Floats]


def group(columns: Sequence[Any], weights: Any) -> Group:
    """Terms of one order, from an array for each of their members."""
    slots = np.array(columns, np.uint32).reshape(len(columns), len(weights))
    return plain(slots.T, np.uint32), reals(weights, "weights")


def items(values: Any) -> Iterable[tuple[Hashable, Any]]:
    """The entries of a dictionary or series, or of a list whose places name the units."""
    return values.items() if hasattr(values, "items") else enumerate(values)


def native_rbm(weights: Any, visible_bias: Any, hidden_bias: Any) -> _native.Rbm:
    weights = reals(weights, "weights")
    if weights.ndim != 2:
        raise ValueError(f"weights must be a matrix, but its shape is {weights.shape}")
    visible, hidden = weights.shape
    biases = [
        shaped(visible_bias, "the visible biases", visible),
        shaped(hidden_bias, "the hidden biases", hidden),
    ]
    return _native.Rbm(visible, np.concatenate(biases), weights)


def edge(row: Any) -> tuple[list[Hashable], Any]:
    if len(row) not in (2, 3):
        raise ValueError(f"an edge is (a, b) or (a, b, weight), not {row!r}")
    # In an array of weights, the ends are floats too.
    ends = [int(end) if isinstance(end, np.floating) and end % 1 == 0 else end for end in row[:2]]
    if ends[0] == ends[1]:
        raise ValueError(f"an edge joins {ends[0]!r} to itself; give it a bias instead")
    return ends, row[2] if len(row) == 3 else 1.0


def pairs(weights: Mapping[Any, float]) -> Iterable[tuple[Any, float]]:
    for key in weights:
        if not (isinstance(key, tuple) and len(key) == 2):
            raise ValueError(f"each key must be a pair of units, such as ('a', 'b'), not {key!r}")
    return weights.items()


class Declaration(NamedTuple):
    """What a unit is, unless it is plainly binary."""

    kind: str
    words: list[str]
    centre: float | None
    variance: float | None


def declarations(
    states: States | None, *others: Mapping[Any, Any] | None
) -> dict[Hashable, Declaration]:
    """From dictionaries of states, kinds, centres and variances. States alone are categorical."""
    given = [dict({} if part is None else part) for part in (states, *others)]
    words, kinds, centres, variances = ({str(k): v for k, v in part.items()} for part in given)
    labels = {str(label): label for part in given for label in part}
    return {
        label: Declaration(
            kinds.get(name, "categorical" if name in words else "binary"),
            [str(word) for word in words.get(name, ())],
            centres.get(name),
            variances.get(name),
        )
        for name, label in labels.items()
    }


@dataclass
class Terms:
    """Terms over named units, which are numbered as they first appear."""

    vartype: Vartype
    names: list[str] = field(default_factory=list)
    labels: list[Hashable] = field(default_factory=list)
    """The units as they were given, of which `names` are the text."""
    groups: list[Group] = field(default_factory=list)
    declared: dict[int, Declaration] = field(default_factory=dict)
    _slots: dict[str, int] = field(default_factory=dict)
    _closed: bool = False

    @classmethod
    def over(
        cls, names: Names | None, vartype: Vartype, declared: Mapping[Hashable, Declaration] = {}
    ) -> "Terms":
        """With `names`, any other unit is a mistake."""
        terms = cls(vartype)
        by_name = {str(label): own for label, own in declared.items()}
        for label in declared if names is None else names:
            terms._declare(label, by_name.get(str(label)))
        if strays := by_name.keys() - set(terms.names):
            raise ValueError(f"there is no unit {min(strays)!r} among names=")
        terms._closed = names is not None
        return terms

    def _declare(self, label: Hashable, declaration: Declaration | None = None) -> None:
        name = str(label)
        words = declaration.words if declaration and declaration.kind != "binary" else []
        if declaration:
            self.declared[len(self.names)] = declaration
        self.names.append(name)
        self.labels.append(label)
        for slot in [f"{name}={word}" for word in words] or [name]:
            if slot in self._slots:
                raise ValueError(f"the name {slot!r} is given twice; rename one")
            self._slots[slot] = len(self._slots)

    def add(self, terms: Iterable[tuple[Iterable[Hashable], Any]]) -> None:
        others = {self.names[unit] for unit, own in self.declared.items() if own.kind != "binary"}
        categorical = others - self._slots.keys()
        numeric = {self._slots[name]: name for name in others - categorical}
        by_order: dict[int, tuple[list[list[int]], list[Any]]] = defaultdict(lambda: ([], []))
        for members, weight in terms:
            slots = [self._slot(member, categorical) for member in members]
            for slot in numeric.keys() & slots if numeric else ():
                if slots.count(slot) > 1:
                    raise ValueError(f"a term names {numeric[slot]!r} twice; see variances=")
            by_order[len(slots)][0].append(slots)
            by_order[len(slots)][1].append(weight)
        for rows, weights in by_order.values():
            self.groups.append((plain(rows, np.uint32), shaped(weights, "weights", len(rows))))

    def _slot(self, label: Hashable, categorical: set[str]) -> int:
        name = str(label)
        if name not in self._slots:
            unit = name.rpartition("=")[0] or name
            if unit in categorical:
                raise ValueError(f"{name!r} is no state of a unit; write {unit}=STATE")
            if self._closed:
                raise ValueError(f"there is no unit {name!r}")
            self._declare(label)
        return self._slots[name]

    def add_biases(self, biases: Any) -> None:
        """Takes a dictionary by name, or one number for each unit."""
        if hasattr(biases, "items"):
            self.add(((name,), bias) for name, bias in biases.items())
        elif biases is not None:
            count = len(self._slots)
            self.groups.append(group([np.arange(count)], shaped(biases, "biases", count)))

    def machine(
        self, offset: float, hidden: Names = (), *, costs: bool = False, maximize: bool = False
    ) -> _native.Machine:
        """With `costs`, weights add to the user's objective, and do not lower an energy."""
        if self.vartype not in ("spin", "binary"):
            raise ValueError(f"vartype= is 'spin' or 'binary', not {self.vartype!r}")
        if self.vartype == "binary" and self.declared:
            raise ValueError("beside units of other kinds, binary ones are ±1; leave out vartype=")
        places = {name: place for place, name in enumerate(self.names)}
        hidden = [str(name) for name in ([hidden] if isinstance(hidden, str) else hidden)]
        for name in hidden:
            if name not in places:
                raise ValueError(f"hidden= names {name!r}, which is not a unit")
        offset = shaped(offset, "offset").item()
        return _native.Machine(
            self.names,
            [(slots, -w if costs and not maximize else w) for slots, w in self.groups],
            offset=-offset if maximize else offset,
            bits=self.vartype == "binary",
            hidden=[places[name] for name in hidden],
            declared=self.declared,
            maximize=maximize,
        )


@dataclass
class Square:
    """The entries of a square matrix that are not zero, row after row."""

    names: Names
    rows: NDArray[np.intp]
    columns: NDArray[np.intp]
    weights: Floats

    @classmethod
    def of(cls, matrix: Any, names: Names | None) -> "Square":
        sparse = hasattr(matrix, "tocsr")
        labels = list(matrix.columns) if hasattr(matrix, "columns") else None
        if labels and set(getattr(matrix, "index", ())) == set(labels):
            matrix = matrix.loc[labels]
        matrix = matrix.tocsr(copy=True) if sparse else reals(matrix, "weights")
        if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]:
            raise ValueError(f"the matrix must be square, but its shape is {matrix.shape}")
        size = matrix.shape[0]
        names = list(names) if names is not None else labels or [str(k + 1) for k in range(size)]
        if len(names) != size:
            raise ValueError(f"{len(names)} names were given for {size} units")
        if not sparse:
            rows, columns = matrix.nonzero()
            return cls(names, rows, columns, matrix[rows, columns])
        matrix.sum_duplicates()
        matrix.eliminate_zeros()
        entries = matrix.tocoo()
        return cls(names, entries.row, entries.col, reals(entries.data, "weights"))

    def part(self, chosen: NDArray[Any], order: int = 2) -> Group:
        return group([self.rows[chosen], self.columns[chosen]][:order], self.weights[chosen])

    def pairs_once(self) -> Group:
        """Each pair of a symmetric or triangular matrix."""
        if (self.rows == self.columns).any():
            raise ValueError("a matrix of couplings needs a zero diagonal; give biases= apart")
        upper = np.flatnonzero(self.rows < self.columns)
        lower = np.flatnonzero(self.rows > self.columns)
        if len(upper) and len(lower):
            mirror = lower[np.lexsort((self.rows[lower], self.columns[lower]))]
            if not (
                np.array_equal(self.rows[upper], self.columns[mirror])
                and np.array_equal(self.columns[upper], self.rows[mirror])
                and np.allclose(self.weights[upper], self.weights[mirror], rtol=1e-5, atol=0)
            ):
                raise ValueError("a matrix of couplings must be symmetric or triangular")
        return self.part(upper if len(upper) else lower)
