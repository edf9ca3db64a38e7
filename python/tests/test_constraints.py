"""Constrained models, checked against enumeration and dimod's exact solvers."""

import itertools
import math
import pickle
from pathlib import Path

import dimod
import numpy as np
import pandas
import pytest

import heatbath
from heatbath import Constraint, Machine
from heatbath.dimod import AnnealingSampler, to_machine

sampler = AnnealingSampler()
RULES = [
    Constraint({"a": 2.5, "n": 1}, at_least=-1, at_most=4, name="range"),
    Constraint(["b", "n"], equals=2, name="wish", weight=0.5, growth="quadratic"),
]


@pytest.fixture
def mixed():
    objective = {"a": 3, "n": -1, ("b", "n"): 0.1}
    return Machine.from_model(objective, RULES, integers={"n": (-3, 9)}, offset=1)


def test_energies_are_the_objective_and_infinite_where_infeasible(mixed):
    rows = list(itertools.product([0, 1], range(-5, 11), [0, 1]))
    wanted = [
        1 + 3 * a - n + 0.1 * b * n + 0.5 * (b + n - 2) ** 2
        if -1 <= 2.5 * a + n <= 4 and n >= -3
        else math.inf
        for a, n, b in rows
    ]
    frame = pandas.DataFrame(rows, columns=["a", "n", "b"])[["b", "a", "n"]]
    for form in (rows, np.array(rows), frame):
        assert mixed.energy(form) == pytest.approx(wanted)
    best = mixed.anneal()
    assert best.objective == pytest.approx(min(wanted))
    assert mixed.energy(best.to_dict()) == mixed.energy(best.state) == pytest.approx(best.energy)

    draws = mixed.sample(200, seed=1)
    assert draws.names == ["a", "n", "b"] and np.isfinite(mixed.energy(draws)).all()
    log_z = np.logaddexp.reduce(np.negative(wanted))
    with pytest.warns(heatbath.HeatbathWarning, match="by position"):
        scored = mixed.score(np.asarray(draws)).log_probabilities
    assert scored == pytest.approx(-mixed.energy(draws) - log_z)


def test_constraints_are_listed_as_stated_and_saved(mixed):
    copies = [mixed, pickle.loads(pickle.dumps(mixed))]
    for name in ("m.json", "m.safetensors"):
        mixed.save(name)
        copies.append(heatbath.load(name))
    for copy in copies:
        assert copy.constraints == RULES and copy.integers == {"n": (-3, 4)}
    with pytest.raises(ValueError, match="constraints"):
        mixed.to_networkx()


def test_constraints_are_added_to_spins_categories_and_integers(mixed):
    spins = Machine.from_terms({"a": 3, "b": 2, "c=red": 1}, states={"c": ["red", "blue"]})
    rule = Constraint({"c=red": 2, "a": 1, "b": 1}, equals=0, name="c1")
    balanced = spins.with_constraints(Constraint(rule.terms, equals=0))
    assert balanced.constraints == [rule]
    assert balanced.anneal().to_dict() == {"c": "blue", "a": 1, "b": -1}
    assert mixed.with_constraints([Constraint(["n"], at_most=-2)]).anneal().state == [1, -2, 1]
    with pytest.raises(ValueError, match='"d", which is neither'):
        spins.with_constraints(Constraint(["d"], equals=1))
    with pytest.raises(ValueError, match='no feasible state .* "never"'):
        spins.with_constraints(Constraint(["a", "b"], equals=1, name="never")).anneal()


def test_a_product_in_a_constraint_stays_out_of_sight():
    machine = Machine.from_model({1: -2, 2: -3}, Constraint({(1, 2): 1}, at_most=0))
    assert machine.anneal().to_dict() == {1: 0, 2: 1}
    assert machine.energy([[1, 0], [1, 1]]).tolist() == [-2, math.inf]


def test_whole_objectives_keep_every_digit():
    weights = {"a": 2**63 - 1, "b": 2**63 - 2, "c": 2**62 + 5, "d": 2**62 + 4}
    best = Machine.from_model(weights, Constraint([*weights], equals=3), maximize=True).anneal()
    assert best.objective == -best.energy == 2**64 + 2**62 + 2


def test_a_formulas_short_clauses_are_still_its_terms():
    Path("f.cnf").write_text("p cnf 2 1\n1 2 0\n")
    assert heatbath.load("f.cnf").to_matrix().tolist() == [[0, -0.25], [-0.25, 0]]


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: Constraint(["a"]), "equals="),
        (lambda: Constraint(["a"], equals=1, at_most=2), "equals="),
        (lambda: Machine.from_model({"a": math.nan}), "NaN"),
        (lambda: Machine.from_model({}, Constraint({"a": math.inf}, equals=1)), "finite"),
        (lambda: Machine.from_model({"n": 1}, integers={"n": (0, None)}), '"n" is unbounded'),
        (lambda: Machine.from_model({"a": 1}, names=["b"]), "no variable 'a'"),
    ],
)
def test_a_faulty_model_is_refused(make, cause):
    with pytest.raises(ValueError, match=cause):
        make()


def random_cqm(seed):
    draw = np.random.default_rng(seed).integers
    x, y, z = dimod.Binaries([1, "1", ("z", 0)])
    s, n = dimod.Spin("s"), dimod.Integer("n", lower_bound=-2, upper_bound=3)

    def total(*parts):
        return sum(int(draw(-4, 5)) * part for part in parts) + int(draw(-2, 3))

    cqm = dimod.ConstrainedQuadraticModel()
    cqm.set_objective(total(x, y, z, s, n, x * s, n * n, y * n) / 10)
    cqm.add_constraint(total(x, s, n, z * n) <= 0, label="most")
    cqm.add_constraint(total(y, z, s) >= 2, label=7)
    cqm.add_constraint(total(x, n) == 1, weight=0.3)
    cqm.add_constraint(total(x, y, s) <= -1, weight=0.2, penalty="quadratic")
    cqm.add_discrete(["p", "q", "r"])
    return cqm


def test_sample_cqm_agrees_with_dimods_exact_solver():
    outcomes = set()
    for seed in range(12):
        cqm = random_cqm(seed)
        every = dimod.ExactCQMSolver().sample_cqm(cqm).record
        samples = sampler.sample_cqm(cqm, seed=seed)
        assert list(samples.variables) == list(cqm.variables)
        assert samples.record.is_satisfied.shape == (1, 5)
        assert samples.first.is_feasible == every.is_feasible.any()
        if samples.first.is_feasible:
            assert samples.first.energy == pytest.approx(every.energy[every.is_feasible].min())
        outcomes.add(bool(samples.first.is_feasible))
    assert outcomes == {False, True}


def test_sample_cqm_refuses_real_variables_and_takes_fixed_ones():
    cqm = dimod.ConstrainedQuadraticModel()
    assert len(sampler.sample_cqm(cqm).variables) == 0
    cqm.set_objective(dimod.Real("flow", upper_bound=2.5) - dimod.Binary("on"))
    with pytest.raises(ValueError, match='"flow" is continuous'):
        sampler.sample_cqm(cqm)
    cqm.set_lower_bound("flow", 2.5)
    samples = sampler.sample_cqm(cqm, 0.1, num_reads=5, label="pipes")
    assert samples.record.sample.tolist() == [[2.5, 1], [2.5, 0]]
    assert to_machine(cqm).anneal().to_dict() == {"on": 1}


def test_sample_dqm_takes_any_number_of_cases():
    random, dqm = np.random.default_rng(0), dimod.DiscreteQuadraticModel()
    for label, cases in [("wide", 100), (("one", 1), 1), (3, 3), ("two", 2)]:
        dqm.add_variable(cases, label)
        dqm.set_linear(label, random.normal(size=cases))
    for a, b in itertools.combinations(dqm.variables, 2):
        dqm.set_quadratic(a, b, random.normal(size=(dqm.num_cases(a), dqm.num_cases(b))))
    dqm.offset = 5
    wanted = dimod.ExactDQMSolver().sample_dqm(dqm).first
    found = sampler.sample_dqm(dqm, seed=1).first
    assert (found.sample, found.energy) == (wanted.sample, pytest.approx(wanted.energy))
