"""An integer program in whole numbers: its exact value, its LP file and its penalty QUBO."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

Whole = NDArray[np.int64]
Relation = Literal["<=", "=", ">="]


class Constraint(NamedTuple):
    variables: list[int]
    coefficients: list[int]
    relation: Relation
    bound: int

    def holds(self, total: Any) -> Any:
        """Compares a number, or a solver's expression."""
        if self.relation == "=":
            return total == self.bound
        return total <= self.bound if self.relation == "<=" else total >= self.bound


class Clause(NamedTuple):
    """Literals count from 1, as in DIMACS. A hard clause has no weight."""

    literals: list[int]
    weight: int | None


@dataclass
class Program:
    maximise: bool = False
    offset: int = 0
    names: list[str] = field(default_factory=list)
    bounds: list[tuple[int, int]] = field(default_factory=list)
    constraints: list[Constraint] = field(default_factory=list)
    clauses: list[Clause] = field(default_factory=list)
    # Rows of i, j and a weight, where i = j is linear.
    blocks: list[Whole] = field(default_factory=lambda: [np.zeros((3, 0), np.int64)])

    @property
    def sign(self) -> int:
        return -1 if self.maximise else 1

    def variables(self, stem: str, *shape: int, low: int = 0, high: int = 1) -> Whole:
        first = len(self.names)
        self.names += ["_".join([stem, *map(str, place)]) for place in np.ndindex(shape)]
        self.bounds += [(low, high)] * (len(self.names) - first)
        return np.arange(first, len(self.names)).reshape(shape)

    def add(self, weights: ArrayLike, first: ArrayLike, second: ArrayLike | None = None) -> None:
        """Adds weight · first, or weight · first · second, to the objective, with broadcasting."""
        parts = np.broadcast_arrays(first, first if second is None else second, weights)
        self.blocks.append(np.array([part[parts[2] != 0] for part in parts], np.int64))

    def require(
        self, variables: ArrayLike, relation: Relation, bound: int, weights: ArrayLike = 1
    ) -> None:
        which, sizes = (np.ravel(part).tolist() for part in np.broadcast_arrays(variables, weights))
        self.constraints.append(Constraint(which, sizes, relation, int(bound)))

    def one_of_each(self, groups: Iterable[ArrayLike]) -> None:
        for group in groups:
            self.require(group, "=", 1)

    def exclude(self, pairs: Whole) -> None:
        """Forbids both of each pair, which lies along the last axis."""
        self.constraints += [Constraint(x, [1, 1], "<=", 1) for x in pairs.reshape(-1, 2).tolist()]

    def terms(self) -> Whole:
        """The objective, with each pair once and in rising order."""
        first, second, weights = np.concatenate(self.blocks, axis=1)
        places = np.minimum(first, second), np.maximum(first, second)
        matrix = sparse.csr_array((weights, places), shape=(len(self.names),) * 2)
        matrix.eliminate_zeros()
        merged = matrix.tocoo()
        return np.array([merged.row, merged.col, merged.data], np.int64)

    def value(self, state: Sequence[int]) -> int | None:
        """The objective in Python's integers, or None where the state is infeasible."""
        if not all(low <= x <= high for x, (low, high) in zip(state, self.bounds, strict=True)):
            return None
        for row in self.constraints:
            products = zip(row.variables, row.coefficients, strict=True)
            if not row.holds(sum(size * state[i] for i, size in products)):
                return None
        total = self.offset
        for literals, weight in self.clauses:
            if not any(state[abs(literal) - 1] == (literal > 0) for literal in literals):
                if weight is None:
                    return None
                total += weight
        on = np.array(state) != 0
        for block in self.blocks:
            for i, j, size in block[:, on[block[0]] & on[block[1]]].T.tolist():
                total += size * state[i] * (1 if i == j else state[j])
        return total

    def write_lp(self, path: Path) -> None:
        names, terms = self.names, self.terms()
        linear = np.zeros(len(names), np.int64)
        alone = terms[0] == terms[1]
        linear[terms[0, alone]] = terms[2, alone]
        with path.open("w") as file:
            file.write("Maximize\n obj:\n" if self.maximise else "Minimize\n obj:\n")
            file.writelines(f" {w:+} {name}\n" for name, w in zip(names, linear, strict=True))
            if not alone.all():
                pairs = zip(*terms[:, ~alone].tolist(), strict=True)
                file.write(" + [\n")
                file.writelines(f" {2 * w:+} {names[i]} * {names[j]}\n" for i, j, w in pairs)
                file.write(" ] / 2\n")
            file.write(f" {self.offset:+}\nSubject To\n" if self.offset else "Subject To\n")
            for k, (which, sizes, relation, bound) in enumerate(self.constraints):
                total = " ".join(f"{w:+} {names[i]}" for i, w in zip(which, sizes, strict=True))
                file.write(f" c{k}: {total} {relation} {bound}\n")
            general = {n: b for n, b in zip(names, self.bounds, strict=True) if b != (0, 1)}
            file.write("Bounds\n")
            file.writelines(f" {low} <= {n} <= {high}\n" for n, (low, high) in general.items())
            file.writelines(["Binary\n", *(f" {n}\n" for n in names if n not in general)])
            file.writelines(["General\n", *(f" {n}\n" for n in general), "End\n"])

    def penalised(self, penalty: int) -> "Program":
        """The textbook QUBO of a binary program, to be minimised, with its slack bits last."""
        qubo = Program(False, self.sign * self.offset, [*self.names], [*self.bounds])
        qubo.blocks = [np.vstack([block[:2], self.sign * block[2]]) for block in self.blocks]
        conflicts = []
        for k, (which, sizes, relation, bound) in enumerate(self.constraints):
            if (relation, bound, set(sizes)) == ("<=", 1, {1}):
                conflicts += [(i, j) for place, i in enumerate(which) for j in which[:place]]
                continue
            if relation != "=":
                side = 1 if relation == "<=" else -1
                steps = slack_steps(side * bound - sum(min(side * size, 0) for size in sizes))
                which = [*which, *qubo.variables(f"slack{k}", len(steps))]
                sizes = [*sizes, *(side * step for step in steps)]
            x, a = np.array(which), np.array(sizes)
            i, j = np.triu_indices(len(x), 1)
            qubo.add(2 * penalty * a[i] * a[j], x[i], x[j])
            qubo.add(penalty * a * (a - 2 * bound), x)
            qubo.offset += penalty * bound**2
        qubo.add(penalty, *np.reshape(conflicts, (-1, 2)).T)
        return qubo

    def labels(self) -> Whole:
        """Where a COO file puts each variable, so that their order gives nothing away."""
        return np.random.default_rng(len(self.names)).permutation(len(self.names))

    def write_coo(self, path: Path) -> None:
        labels = self.labels()
        first, second, weights = self.terms()
        lines = np.array([labels[first], labels[second], weights])
        with path.open("w") as file:
            file.write(f"# vartype=BINARY\n# heatbath: {json.dumps({'offset': self.offset})}\n")
            for start in range(0, len(weights), 100_000):
                numbers = lines[:, start : start + 100_000].T.ravel().tolist()
                file.write("%d %d %d\n" * (len(numbers) // 3) % tuple(numbers))


def slack_steps(span: int) -> list[int]:
    """Powers of two and a remainder, whose subsets add up to 0, 1, ..., span."""
    powers = [1 << k for k in range(span.bit_length() - 1)]
    return [*powers, span - sum(powers)] if span else []
