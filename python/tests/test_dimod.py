import itertools
import math
import time
import unittest

import dimod
import dimod.testing
import numpy as np
import pytest

from heatbath.dimod import AnnealingSampler, BoltzmannSampler, to_machine

PAIR = dimod.BQM({}, {"ab": -1}, 0, "SPIN")
anneal = AnnealingSampler().sample


@dimod.testing.load_sampler_bqm_tests(AnnealingSampler)
class TestAnnealingConforms(unittest.TestCase):
    pass


@dimod.testing.load_sampler_bqm_tests(BoltzmannSampler)
class TestBoltzmannConforms(unittest.TestCase):
    pass


@pytest.fixture(params=[(AnnealingSampler, {}), (BoltzmannSampler, {"beta": math.inf})])
def seeking(request):
    """A sampler, and the keywords with which it finds ground states."""
    kind, keywords = request.param
    return kind(), keywords | {"num_reads": 20, "seed": 1}


def test_the_api(seeking):
    dimod.testing.assert_sampler_api(seeking[0])
    with pytest.warns(dimod.exceptions.SamplerUnknownArgWarning):
        seeking[0].sample(PAIR, annealing_time=20)


@pytest.mark.parametrize("vartype", ["SPIN", "BINARY"])
def test_composites_find_the_ground_state(seeking, vartype):
    sampler, keywords = seeking
    bqm = dimod.generators.gnp_random_bqm(list("abcdefgh"), 0.7, vartype, random_state=2)
    bqm.scale(-1, ignored_variables=list("abcd"))
    lowest = dimod.ExactSolver().sample(bqm).first.energy
    for composite in [
        dimod.TrackingComposite(sampler),
        dimod.TruncateComposite(sampler, 3),
        dimod.StructureComposite(sampler, list(bqm.variables), list(bqm.quadratic)),
    ]:
        samples = composite.sample(bqm, **keywords)
        dimod.testing.assert_sampleset_energies(samples, bqm)
        assert samples.first.energy == pytest.approx(lowest)


@pytest.mark.parametrize("vartype", ["SPIN", "BINARY"])
def test_polynomials(seeking, vartype):
    sampler, keywords = seeking
    terms = {"abc": 2, "bd": 1, "a": -0.5, "cde": -1.5, "abcdefg": -3, "fg": 0.25, "": 4}
    polynomial = dimod.BinaryPolynomial(terms, vartype)
    exact = dimod.ExactPolySolver().sample_poly(polynomial)
    for each in [sampler, dimod.PolyScaleComposite(sampler)]:
        lowest = each.sample_poly(polynomial, **keywords).first.energy
        assert lowest == pytest.approx(exact.first.energy)
    states = {name: exact.record.sample[:, place] for place, name in enumerate(exact.variables)}
    assert to_machine(polynomial).energy(states) == pytest.approx(exact.record.energy)


def test_boltzmann_samples_have_the_right_proportions():
    def agreement(beta, **keywords):
        samples = BoltzmannSampler().sample(PAIR, beta=beta, num_reads=10_000, seed=1, **keywords)
        assert samples.info["converged"]
        return -samples.record.energy.mean()

    assert agreement(1) == pytest.approx(0.7616, abs=0.03)
    assert agreement(0.5, method="sweeps") == pytest.approx(math.tanh(0.5), abs=0.04)
    assert agreement(0) == pytest.approx(0, abs=0.04)


@pytest.mark.parametrize(
    ("keywords", "flipped"),
    [
        ({"beta_range": (9, 0.5), "num_sweeps": 1}, math.exp(-1)),
        ({"beta_range": (9, 0), "num_sweeps": 2, "beta_schedule_type": "linear"}, 1),
        ({"beta_schedule": [0], "beta_schedule_type": "custom", "num_sweeps_per_beta": 2}, 0),
        ({"beta_range": (1, 1), "num_sweeps": 1, "proposal_acceptance_criteria": "Gibbs"}, 0.1192),
        # Of two updates, a variable gets exactly one half of the time.
        ({"beta_schedule": [0], "beta_schedule_type": "custom", "randomize_order": True}, 0.5),
        ({"num_sweeps": 0}, 0),
    ],
)
def test_each_keyword_has_its_meaning(keywords, flipped):
    fields = dimod.BQM({"a": -1, "b": -1}, {}, 0, "SPIN")
    starts = {"initial_states": {"a": 1, "b": 1}, "initial_states_generator": "tile"}
    samples = anneal(fields, num_reads=100_000, seed=1, **starts, **keywords)
    assert (samples.record.sample == -1).mean() == pytest.approx(flipped, abs=0.04)


@pytest.mark.parametrize("rule", ["Metropolis", "Gibbs"])
@pytest.mark.parametrize("randomize_order", [False, True])
def test_a_few_reads_follow_the_same_law(rule, randomize_order):
    pairs = dimod.BQM({}, {(k, k + 1): -0.5 for k in range(0, 4000, 2)}, 0, "SPIN")
    keywords = {"proposal_acceptance_criteria": rule, "randomize_order": randomize_order}
    samples = anneal(pairs, (1, 1), num_reads=3, num_sweeps=30, seed=1, **keywords)
    # In a fixed order, Metropolis too is sound here, since no flip is free.
    assert samples.record.energy.mean() / -1000 == pytest.approx(math.tanh(0.5), abs=0.04)
    assert len(samples.aggregate()) == 3


def test_initial_states_go_by_label_in_either_vartype():
    bqm = dimod.BQM({name: 1 for name in "cab"}, {}, 0, "BINARY")
    starts = ([[1, -1, -1], [1, 1, -1]], list("bca"))
    assert anneal(bqm, initial_states=starts, num_sweeps=0).record.sample.tolist() == [
        [0, 1, 0],
        [0, 1, 1],
    ]
    more = anneal(bqm, initial_states=starts, num_sweeps=0, num_reads=100, seed=1).record.sample
    assert more[1].tolist() == [0, 1, 1] and len(np.unique(more, axis=0)) == 8
    qubo = AnnealingSampler().sample_qubo({(0, 1): -1}, initial_states=[[0, 1]], seed=1)
    assert qubo.first.sample == {0: 1, 1: 1}


@pytest.mark.parametrize("scale", [1e-9, 1, 1e9])
def test_the_usual_schedule_suits_any_size_and_scale(scale):
    bqm = dimod.BQM(np.full(5000, -scale), {}, 0, "SPIN")
    assert (anneal(bqm, num_sweeps=10).record.sample == 1).all()


def test_a_seed_decides_the_reads_and_an_interrupt_keeps_the_first():
    bqm, calls = dimod.generators.ran_r(1, 40, seed=1), itertools.count(1)

    def reads(**keywords):
        return anneal(bqm, num_reads=400, num_sweeps=3, **keywords).record.sample

    whole = reads(seed=1)
    assert np.array_equal(reads(seed=1, interrupt_function=lambda: next(calls) == 300), whole[:300])
    assert not np.array_equal(reads(seed=2), whole)
    assert not np.array_equal(reads(), reads())


@pytest.mark.parametrize("keywords", [{}, {"num_sweeps": 10**9, "num_reads": 1000}])
def test_a_time_limit_gives_the_best_so_far(keywords):
    bqm, started = dimod.generators.ran_r(1, 100, seed=1), time.perf_counter()
    samples = anneal(bqm, time_limit=0.1, **keywords)
    assert 0.1 <= time.perf_counter() - started < 2
    assert samples.first.energy < -600


@pytest.mark.parametrize(
    ("keywords", "cause"),
    [
        ({"num_reads": 0}, "num_reads="),
        ({"num_reads": 10**12}, "memory"),
        ({"num_sweeps": 10, "num_sweeps_per_beta": 3}, "multiple"),
        ({"beta_range": (0, 1)}, "above 0"),
        ({"beta_range": (1, 2, 3)}, "two numbers"),
        ({"beta_schedule": [1]}, "custom"),
        ({"beta_schedule": [-1], "beta_schedule_type": "custom"}, "0 or more"),
        ({"beta_schedule": [1], "beta_schedule_type": "custom", "num_sweeps": 2}, "contradicts"),
        ({"initial_states": {"a": 0, "b": 10}}, "only"),
        ({"initial_states": {"a": 1}}, "variables"),
        ({"initial_states_generator": "none"}, "too few"),
        ({"proposal_acceptance_criteria": "greedy"}, "Gibbs"),
        ({"time_limit": 0}, "time_limit="),
        ({"seed": -1}, "seed="),
    ],
)
def test_mistakes_are_named(keywords, cause):
    with pytest.raises(ValueError, match=cause):
        anneal(PAIR, **keywords)


def test_a_nan_bias_is_refused(seeking):
    with pytest.raises(ValueError, match="nan"):
        seeking[0].sample_ising({"a": math.nan}, {})
