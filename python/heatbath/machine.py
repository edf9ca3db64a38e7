"""The machine: how it is made, what it holds, and the commands that take one."""

from __future__ import annotations

import html
import os
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np

from heatbath import _data, _native, options, results
from heatbath._arrays import Floats, floats, shaped, values_of
from heatbath._command import call, documented, warn
from heatbath._data import Data
from heatbath._terms import Names, Square, Terms, Vartype, edge, items, native_rbm, pairs
from heatbath.options import Path

if TYPE_CHECKING:
    from heatbath.chains import Chains

_LARGEST_DRAWN = 2_000_000


def _columns(network: dict[str, Any], first: str, second: str) -> dict[str, Any]:
    links = np.frombuffer(network.pop("links"), np.uint32)
    ends = np.array(network.pop("names"), object)[links]
    figures = {name: floats(values) for name, values in network.items()}
    return {first: ends[::2], second: ends[1::2], **figures}


class Machine:
    """A Boltzmann machine: `E(x) = offset − Σ weight · Π x` and `P(x) = exp(−E(x)/T) / Z`.

    `heatbath.fit`, `heatbath.load` and the `from_` methods make one, and it never changes. Its
    weights are always those of ±1 units, however its states are spelled.
    """

    def __init__(self, native: _native.Machine) -> None:
        if not isinstance(native, _native.Machine):
            raise TypeError("make a machine with Machine.from_matrix or another from_ method")
        self._native = native

    @staticmethod
    def from_matrix(
        couplings: Any,
        biases: Any = None,
        *,
        names: Names | None = None,
        hidden: Names = (),
        offset: float = 0.0,
        vartype: Vartype = "spin",
    ) -> Machine:
        """`E = offset − Σ biases[i]·xᵢ − Σ couplings[i, j]·xᵢxⱼ`, with each pair once.

        The matrix is symmetric or triangular, and dense, sparse or a data frame. Units are ±1, or
        0/1 with `vartype="binary"`. Without names they are 1, 2, ….
        """
        square, terms = Square.of(couplings, names), Terms(vartype)
        terms.declare(square.names)
        terms.close()
        terms.groups.append(square.pairs_once())
        terms.add_biases(biases)
        return Machine(terms.machine(offset, hidden))

    @staticmethod
    def from_terms(
        terms: Mapping[Any, float],
        *,
        names: Names | None = None,
        hidden: Names = (),
        offset: float = 0.0,
        vartype: Vartype = "spin",
        states: Mapping[Any, Iterable[Any]] | None = None,
    ) -> Machine:
        """`E = offset − Σ weight · Π x`, from `{"a": 0.2, ("a", "b"): -1, ("a", "b", "c"): 0.5}`.

        `states={"colour": ["red", "green", "blue"]}` makes a unit categorical. In a term,
        `"colour=red"` is then 1 in that state and 0 in the others.
        """
        built = Terms(vartype)
        built.declare((states or ()) if names is None else names, states)
        if names is not None:
            built.close()
        built.add(
            (key if isinstance(key, tuple | frozenset) else (key,), weight)
            for key, weight in terms.items()
        )
        return Machine(built.machine(offset, hidden))

    @staticmethod
    def from_edges(
        edges: Iterable[Any],
        biases: Any = None,
        *,
        names: Names | None = None,
        hidden: Names = (),
        offset: float = 0.0,
        vartype: Vartype = "spin",
    ) -> Machine:
        """`E = offset − Σ bias·x − Σ weight·xₐx_b`, from rows of `(a, b, weight)`.

        A row without a weight has 1, and repeats add up. Units come in the order of `names`, or
        else as they first appear. Biases are a dictionary, or a list in the order of `names`.
        """
        terms = Terms(vartype)
        if names is not None:
            terms.declare(names)
            terms.close()
        elif biases is not None and not hasattr(biases, "items"):
            raise ValueError("a list of biases needs names= for its order; or give a dictionary")
        rows = edges.itertuples(index=False) if hasattr(edges, "itertuples") else edges
        terms.add(map(edge, rows))
        terms.add_biases(biases)
        return Machine(terms.machine(offset, hidden))

    @staticmethod
    def from_networkx(
        graph: Any, *, weight: str = "weight", bias: str = "bias", vartype: Vartype = "spin"
    ) -> Machine:
        """As `from_edges`. Edges without the attribute `weight` have 1, and nodes without `bias`
        have 0. Nodes whose attribute `hidden` is true are hidden."""
        if graph.is_directed():
            raise ValueError("couplings have no direction; give graph.to_undirected()")
        return Machine.from_edges(
            graph.edges(data=weight, default=1.0),
            dict(graph.nodes(data=bias, default=0.0)),
            names=graph.nodes,
            hidden=[node for node, hidden in graph.nodes(data="hidden") if hidden],
            offset=graph.graph.get("offset", 0.0),
            vartype=vartype,
        )

    @staticmethod
    def from_qubo(
        q: Any, *, names: Names | None = None, offset: float = 0.0, maximize: bool = False
    ) -> Machine:
        """The objective `offset + xᵀQx` over 0/1, from a matrix or from `{(a, b): weight}`.
        Every entry counts once."""
        terms = Terms("binary")
        if isinstance(q, Mapping):
            terms.declare(() if names is None else names)
            terms.add(pairs(q))
        else:
            square = Square.of(q, names)
            terms.declare(square.names)
            diagonal = square.rows == square.columns
            terms.groups += [square.part(diagonal, order=1), square.part(~diagonal)]
        return Machine(terms.machine(offset, costs=True, maximize=maximize))

    @staticmethod
    def from_ising(
        h: Any, j: Mapping[Any, float], *, offset: float = 0.0, maximize: bool = False
    ) -> Machine:
        """The objective `offset + Σ h[a]·xₐ + Σ j[a, b]·xₐx_b` over ±1, with dimod's sign.
        Where `h` is a list, its units are 0, 1, …."""
        terms = Terms("spin")
        terms.add(((name,), bias) for name, bias in items(h))
        terms.add(pairs(j))
        return Machine(terms.machine(offset, costs=True, maximize=maximize))

    @staticmethod
    def from_rbm(
        weights: Any, visible_bias: Any, hidden_bias: Any, *, names: Names | None = None
    ) -> Machine:
        """`E = −v·visible_bias − h·hidden_bias − vᵀ weights h` over 0/1 units.
        The hidden units' states are then spelled ±1."""
        rbm = native_rbm(weights, visible_bias, hidden_bias)
        count = len(visible_bias)
        words = [str(name) for name in (range(1, count + 1) if names is None else names)]
        if len(words) != count:
            raise ValueError(f"{len(words)} names were given for {count} visible units")
        return Machine(rbm.machine(words, None))

    @property
    def units(self) -> int:
        """How many there are, hidden ones too."""
        return self._native.sizes()[0]

    @property
    def hidden(self) -> int:
        """How many units are hidden."""
        return len(self._native.hidden())

    @property
    def names(self) -> list[str]:
        return self._native.names()

    @property
    def spellings(self) -> dict[str, tuple[Any, ...]]:
        """Each unit's states; a binary unit's stand for −1 and +1."""
        states: list[tuple[Any, ...]] = []
        for words, length in self._native.spellings():
            states += [tuple(values_of(words).tolist())] * length
        return dict(zip(self.names, states, strict=True))

    @property
    def terms(self) -> list[tuple[str, ...]]:
        """What each weight multiplies: units, and `"unit=state"` for a categorical one."""
        orders, members = (np.frombuffer(part, np.uint32) for part in self._native.terms())
        named = np.array(self._native.slot_names(), object)[members].tolist()
        ends = orders.cumsum().tolist()
        return [tuple(named[start:end]) for start, end in zip([0, *ends], ends, strict=False)]

    @property
    def weights(self) -> Floats:
        """One for each term, biases first. It is read-only; see `with_weights`."""
        weights = floats(self._native.weights())
        weights.flags.writeable = False
        return weights

    @property
    def biases(self) -> Floats:
        return self.weights[: self._native.sizes()[1]]

    @property
    def offset(self) -> float:
        return self._native.offset()

    @property
    def standard_errors(self) -> Floats | None:
        """One standard error for each weight, where the fit gave them."""
        errors = self._native.origin()["errors"]
        return None if errors is None else floats(errors)

    @property
    def stability(self) -> Floats | None:
        """For each weight, the share of bootstrap refits that gave it the same sign."""
        stability = self._native.origin()["stability"]
        return None if stability is None else floats(stability)

    @property
    def curve(self) -> list[tuple[int, float]]:
        """The learning curve: a figure that should fall, after so many steps."""
        return list(self._native.origin()["curve"])

    @property
    def made_with(self) -> dict[str, str]:
        """The method, the penalty, the seed and the like."""
        return dict(self._native.origin()["notes"])

    def _pairs(self) -> tuple[Any, Any, Floats]:
        _, slots, terms, clauses = self._native.sizes()
        members = np.frombuffer(self._native.terms()[1], np.uint32)[slots:]
        if clauses or len(members) != 2 * (terms - slots):
            raise ValueError("this machine joins more than two units at a time; see its .terms")
        return members[::2], members[1::2], self.weights[slots:]

    def to_matrix(self, *, sparse: bool = False) -> Any:
        """The symmetric matrix of couplings, with a row for each bias; scipy's if `sparse`."""
        first, second, weights = self._pairs()
        shape = (len(self.biases),) * 2
        if sparse:
            import scipy.sparse

            upper = scipy.sparse.csr_array((weights, (first, second)), shape)
            return upper + upper.T
        matrix = np.zeros(shape)
        matrix[first, second] = matrix[second, first] = weights
        return matrix

    def to_networkx(self) -> Any:
        """A graph that `from_networkx` reads, without the couplings that are zero."""
        import networkx

        names, hidden = self._native.slot_names(), set(self._native.hidden())
        if len(names) != self.units:
            raise ValueError("two categorical units have a table of couplings; see .to_matrix()")
        graph = networkx.Graph(offset=self.offset)
        for unit, (name, bias) in enumerate(zip(names, self.biases.tolist(), strict=True)):
            graph.add_node(name, bias=bias, hidden=unit in hidden)
        links = zip(*(part.tolist() for part in self._pairs()), strict=True)
        graph.add_weighted_edges_from((names[a], names[b], w) for a, b, w in links if w)
        return graph

    def pairs(self, coding: Vartype = "spin") -> dict[str, Any]:
        """The columns `a`, `b`, `weight` and, where known, `error` and `stability`, for ±1 or for
        0/1 units. A data frame can be made from them."""
        if coding not in ("spin", "binary"):
            raise ValueError(f"coding= is 'spin' or 'binary', not {coding!r}")
        return _columns(self._native.network(False, coding == "binary"), "a", "b")

    def contacts(self) -> dict[str, Any]:
        """The columns `i`, `j` and `score` of a machine of sequences, from the likeliest down."""
        columns = _columns(self._native.network(True, False), "i", "j")
        columns["score"] = columns.pop("weight")
        return columns

    def to_rbm(self) -> tuple[Floats, Floats, Floats]:
        """A restricted machine's weights and biases over 0/1 units, as `from_rbm` takes them."""
        biases, weights = map(floats, _native.Rbm.of(self._native).weights())
        visible = self.units - self.hidden
        return weights.reshape(visible, -1), biases[:visible], biases[visible:]

    def with_weights(self, weights: Any) -> Machine:
        """The same graph with other weights, in the order of `terms`."""
        terms = self._native.sizes()[2]
        return Machine(self._native.with_weights(shaped(weights, "weights", terms)))

    def energy(self, states: Data) -> Any:
        """The energy of each row of all the units' states, or of one such row."""
        energies = floats(self._native.energies(_data.states(states, self._native)))
        return float(energies[0]) if _data.is_one_row(states) else energies

    def chains(self, count: int = 64, *, seed: int = 0) -> Chains:
        """Markov chains from random states, to step by hand."""
        from heatbath.chains import Chains

        return Chains(self, count, seed=seed)

    @documented("sample", without=("model", "count"))
    def sample(
        self, count: int | None = None, **keywords: Unpack[options.Sample]
    ) -> results.Samples:
        """Draws states of the visible units; 1,000 by default."""
        given = dict(model=self._native, count=count, **keywords)
        return call("sample", given, lambda outcome: outcome.rows(results.Samples))

    @documented("anneal", without=("problem",))
    def anneal(self, **keywords: Unpack[options.Anneal]) -> results.Solution:
        """Searches for the lowest energy."""
        solution = results.Solution()
        solution.names = self.names
        given = dict(problem=self._native, **keywords)
        return call("anneal", given, lambda outcome: outcome.filling(solution))

    @documented("score", without=("model", "data"))
    def score(self, data: Data | None = None, **keywords: Unpack[options.Score]) -> results.Score:
        """Finds log Z and, with data, its log-likelihood."""
        given = dict(model=self._native, **_data.inputs(keywords, self._native, data=data))
        return call("score", given, lambda outcome: outcome.filling(results.Score()))

    @documented("fill", without=("model", "data"))
    def fill(self, data: Data, **keywords: Unpack[options.Fill]) -> results.Filled:
        """Gives each missing cell its likeliest state, which also classifies."""
        given = dict(model=self._native, **_data.inputs(keywords, self._native, data=data))
        return call("fill", given, lambda outcome: outcome.rows(results.Filled, data))

    @documented("features", without=("model", "data"))
    def features(self, data: Data, **keywords: Unpack[options.Features]) -> results.Features:
        """Finds each row's hidden activations."""
        given = dict(model=self._native, **_data.inputs(keywords, self._native, data=data))
        return call("features", given, lambda outcome: outcome.rows(results.Features, data))

    @documented("recall", without=("model", "cues"))
    def recall(self, cues: Data, **keywords: Unpack[options.Recall]) -> results.Memories:
        """Settles each cue at zero temperature."""
        given = dict(model=self._native, **_data.inputs(keywords, self._native, cues=cues))
        return call("recall", given, lambda outcome: outcome.rows(results.Memories, cues))

    @documented("run", without=("model",))
    def run(self, **keywords: Unpack[options.Run]) -> results.Trace:
        """Follows one chain, step by step."""
        given = dict(model=self._native, **keywords)
        return call("run", given, lambda outcome: outcome.filling(results.Trace()))

    @documented("equilibrium", without=("model",))
    def equilibrium(self, **keywords: Unpack[options.Equilibrium]) -> results.Equilibrium:
        """Sets restarts and one long run beside the exact distribution."""
        given = dict(model=self._native, **keywords)
        return call("equilibrium", given, lambda outcome: outcome.filling(results.Equilibrium()))

    @documented("show", without=("model", "data"))
    def show(
        self, data: Data | None = None, **keywords: Unpack[options.Show]
    ) -> results.Description:
        """Describes the machine and, with data, checks it against them."""
        given = dict(model=self._native, **_data.inputs(keywords, self._native, data=data))
        if keywords.get("output") is not None:
            given["title"] = keywords.get("title") or ""
        return call("show", given, lambda outcome: outcome.filling(results.Description()))

    @documented("scan", without=("model", "sequence"))
    def scan(self, sequence: Data, **keywords: Unpack[options.Scan]) -> results.Scan:
        """Finds what each single change does to the log probability of a sequence or row."""
        given = dict(model=self._native, **_data.inputs(keywords, self._native, sequence=sequence))
        return call("scan", given, lambda outcome: outcome.filling(results.Scan()))

    def save(self, path: Path, *, to: str | None = None) -> None:
        """Writes the format that `to` names, or else the one that the extension does."""
        given = dict(input=self._native, output=os.fspath(path), to=to)
        for note in call("convert", given, lambda outcome: outcome.fields["notes"]):
            warn(note)

    def __eq__(self, other: object) -> bool:
        return self._native == other._native if isinstance(other, Machine) else NotImplemented

    def __hash__(self) -> int:
        return hash(tuple(self._native.sizes()))

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_native": self._native.to_bytes()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _native=_native.Machine.from_bytes(state["_native"]))

    def __repr__(self) -> str:
        return self.show().summary

    def _repr_html_(self) -> str | None:
        if sum(self._native.sizes()) > _LARGEST_DRAWN:
            return None
        # In a frame, the report's styles and the notebook's leave each other alone.
        return (
            f'<iframe sandbox title="Boltzmann machine" srcdoc="{html.escape(self._native.page())}"'
            ' style="width: 100%; height: 720px; border: 0; resize: vertical"></iframe>'
        )


class Fit(Machine, results.Result):
    """A learned machine, with the fields of the fit."""

    method: str
    rows: int
    converged: bool
    l2: float
    penalty: str
    couplings: int
    errors: str | None
    """How the `standard_errors` were found."""
    correlation: float | None = None
    steps: int
    log_likelihood: float | None = None
    kl: float | None = None
    effective_rows: float
    missing: int
    notes: list[str]
    categorical: list[str]
    alphabet: str | None
    identity: float | None
    held_out: float | None = None
    held_out_error: float | None = None

    def __repr__(self) -> str:
        return self.summary
