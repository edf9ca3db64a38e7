"""Ordered, real and hidden numeric units: made by hand, and in arrays and frames."""

import pickle

import numpy as np
import pandas
import pytest

import heatbath
from heatbath import Machine

pytestmark = pytest.mark.filterwarnings("ignore::heatbath.HeatbathWarning")
SIZES = ["small", "middling", "large"]


@pytest.fixture
def mixed():
    """Given `ill` = ±1, the dose is normal about 1000 ± 1, with a variance of 4."""
    return Machine.from_terms(
        {"ill": 0.3, ("ill", "dose"): 0.25, ("ill", "size=large"): 0.5},
        names=["ill", "dose", "size"],
        states={"size": SIZES},
        kinds={"dose": "real", "size": "ordered"},
        centres={"dose": 1000},
        variances={"dose": 4},
    )


def test_a_machine_gives_back_what_it_was_made_from(mixed):
    assert mixed.kinds == {"ill": "binary", "dose": "real", "size": "ordered"}
    assert (mixed.centres, mixed.variances) == ({"dose": 1000}, {"dose": 4})
    again = Machine.from_terms(
        dict(zip(mixed.terms, mixed.weights, strict=True)),
        states=mixed.spellings,
        kinds=mixed.kinds,
        centres=mixed.centres,
        variances=mixed.variances,
    )
    assert again == mixed == pickle.loads(pickle.dumps(mixed)) == mixed.with_weights(mixed.weights)
    assert mixed.energy({"ill": 1, "dose": 1002, "size": "large"}) == pytest.approx(0.5 - 1.3)


def test_a_hidden_units_energy_is_that_of_its_kind():
    terms, kinds = {("v", "r"): 0.5, ("v", "k"): 2.0}, {"r": "relu", "k": "binomial:3"}
    machine = Machine.from_terms(
        terms, names="vrk", hidden=["r", "k"], kinds=kinds, centres={"r": -1}
    )
    assert machine.kinds == {"v": "binary", "r": "rectified", "k": "binomial:3"}
    assert machine.energy([1, -0.5, 3]) == 0.125 - 0.25 - 6
    for row in [[1, -1.5, 3], [1, 0.5, 4], [1, 0.5, 1.5]]:
        with pytest.raises(ValueError, match="never below -1|counts from 0 to 3"):
            machine.energy(row)


@pytest.mark.parametrize(
    ("terms", "keywords", "cause"),
    [
        ({("a", "b"): 1.5}, {"kinds": {"a": "real", "b": "real"}}, "cannot be normalised"),
        ({"a": 1}, {"kinds": {"a": "real"}, "variances": {"a": 0}}, "variance above 0"),
        ({("a", "a"): 1}, {"kinds": {"a": "real"}}, "'a' twice"),
        ({"a": 1}, {"kinds": {"a": "rael"}}, 'unit "a": .*not "rael"'),
        ({"a": 1}, {"kinds": {"a": "ordered"}}, 'unit "a": .*words'),
        ({"a": 1}, {"centres": {"a": 5}}, "kinds="),
        ({"a": 1}, {"kinds": {"b": "real"}, "names": "a"}, "no unit 'b'"),
        ({"a": 1}, {"kinds": {"a": "real"}, "vartype": "binary"}, "vartype="),
    ],
)
def test_a_wrong_declaration_is_refused(terms, keywords, cause):
    with pytest.raises(ValueError, match=cause):
        Machine.from_terms(terms, **keywords)


def test_what_has_no_meaning_for_a_real_unit_is_refused(mixed):
    constraint = heatbath.Constraint(["ill", "dose"], at_most=1)
    for job in [mixed.anneal, lambda: mixed.with_constraints(constraint)]:
        with pytest.raises(ValueError, match="dose"):
            job()
    rbm = Machine.from_terms({("v", "h"): 1}, names="vh", hidden="h", kinds={"v": "real"})
    for job in [rbm.to_rbm, rbm.to_networkx]:
        with pytest.raises(ValueError, match="two states|real units"):
            job()


def test_draws_keep_their_numbers_and_their_order(mixed):
    draws = mixed.sample(4000, clamp={"ill": 1}, seed=0)
    frame = pickle.loads(pickle.dumps(draws)).to_frame()
    assert frame["size"].dtype == pandas.CategoricalDtype(SIZES, ordered=True)
    assert frame["dose"].agg(["mean", "var"]).tolist() == pytest.approx([1001, 4], abs=0.3)
    assert set(mixed.sample(9, clamp={"dose": np.float64(998.5)})[:, 1]) == {998.5}
    for data in [mixed.sample(4000, seed=1), mixed.sample(4000, seed=1).to_frame()]:
        fit = heatbath.fit(data, real="dose")
        assert (fit.kinds, fit.spellings) == (mixed.kinds, mixed.spellings)
        assert fit.variances["dose"] == pytest.approx(4, rel=0.1)


def test_chains_step_numeric_units(mixed):
    chains = mixed.chains(256, seed=0)
    chains.clamp({"ill": -1})
    draws = chains.draw(16)
    assert [draws["dose"].mean(), draws["dose"].var()] == pytest.approx([999, 4], abs=0.3)
    assert chains.energies() == pytest.approx(mixed.energy(chains.states), abs=1e-4)
    chains.clamp({"dose": [0.25, 0.75]})
    chains.sweep()
    assert chains.states[:2, 1].tolist() == [0.25, 0.75]
    with pytest.raises(ValueError, match="same clamps"):
        chains.select([0] * 256)
    chains.release()
    chains.sweep(3)
    assert chains.states[:, 1].min() > 980


def test_a_frames_types_say_which_columns_are_ordered():
    codes = np.random.default_rng(0).integers(1, 4, 200)
    words = np.array(["no", "yes"])[codes % 2]
    frame = {
        "score": codes,
        "region": pandas.Categorical(codes[::-1]),
        "size": pandas.Categorical.from_codes(np.roll(codes, 1) - 1, SIZES, ordered=True),
        "colour": pandas.Categorical.from_codes(np.roll(codes, 2) - 1, ["red", "blue", "green"]),
        "box": pandas.Categorical(np.where(np.roll(words, 3) == "yes", "Checked", "Unchecked")),
    }
    fit = heatbath.fit(pandas.DataFrame(frame))
    assert (fit.ordered, fit.categorical) == (["score", "size"], ["region", "colour"])
    coded = pandas.DataFrame(frame).assign(region=pandas.Categorical(codes, [1, 2, 3, 4]))
    assert heatbath.fit(coded, missing=3).spellings["region"] == (1, 2)
    assert fit.spellings["box"] == ("Unchecked", "Checked")


def test_an_array_of_fractions_is_real_if_it_is_said_to_be():
    rows = np.random.default_rng(0).random((300, 3)) @ np.triu(np.ones((3, 3))) / 3
    fit = heatbath.fit(rows, real="all", l2=0)
    precision = np.diag([1 / own for own in fit.variances.values()]) - fit.to_matrix()
    assert precision == pytest.approx(np.linalg.inv(np.cov(rows.T, bias=True)), rel=1e-4)
    wanted = np.linalg.slogdet(precision / (2 * np.pi * np.e))[1] / 2
    assert fit.score(rows).log_likelihood == pytest.approx(wanted, abs=1e-6)
    gappy, centred = rows.copy(), rows - rows.mean(0)
    gappy[0, 0] = np.nan
    mean = rows[:, 0].mean() - precision[0, 1:] @ centred[0, 1:] / precision[0, 0]
    filled = fit.fill(gappy)
    assert filled[0, 0] == pytest.approx(mean) and np.array_equal(filled[1:], rows[1:])


def test_fill_keeps_a_frames_known_cells_and_types(mixed):
    frame = mixed.sample(50, seed=0).to_frame().astype({"dose": np.float32})
    frame.index, gappy = frame.index + 7, frame.set_axis(frame.index + 7)
    gappy.iloc[0, 1], gappy.iloc[1, 2] = np.nan, None
    filled = mixed.fill(gappy).to_frame()
    assert filled.iloc[0, 1] == pytest.approx(1000 + frame.iloc[0, 0])
    pandas.testing.assert_frame_equal(filled[2:], frame[2:])
    copies = mixed.fill(gappy, imputations=3, seed=0).to_frame()
    assert copies["dose"].groupby(level=1).nunique().tolist() == [3] + [1] * 49
    assert copies["size"].dtype == frame["size"].dtype


def test_the_keywords_for_hidden_units(pair_rows):
    fit = heatbath.fit(pair_rows, hidden=2, hidden_units="binomial:5", epochs=2)
    assert fit.hidden_units == list(fit.kinds.values())[-1] == "binomial:5"
    assert fit.features(pair_rows).shape == (10, 2)
    with pytest.raises(ValueError, match="hidden_units=.*relu"):
        heatbath.fit(pair_rows, hidden=2, hidden_units="tanh")


def test_population_weights_are_set_kept_and_learned(glass):
    weights = np.array([2.0, 0, 0, 0, 1])
    machine = glass(4).with_population(weights)
    rows = [[-1, -1, -1, -1], [1, -1, 1, -1], [1, 1, 1, 1]]
    assert glass(4).energy(rows) - machine.energy(rows) == pytest.approx(weights[::2])
    limited = machine.with_constraints(heatbath.Constraint(["1", "2"], at_most=1))
    for same in [
        pickle.loads(pickle.dumps(machine)),
        machine.with_weights(machine.weights),
        limited,
    ]:
        assert np.array_equal(same.population, weights)
    chains = machine.chains(seed=0)
    chains.set_weights(machine.weights)
    assert chains.energies() == pytest.approx(machine.energy(chains.states), abs=1e-4)
    draws = machine.sample(5000, seed=0)
    fit, plain = heatbath.fit(draws, population=True), heatbath.fit(draws)
    assert plain.population is None and len(fit.population) == 5
    assert fit.log_likelihood > plain.log_likelihood
