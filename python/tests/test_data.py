import math

import numpy as np
import pandas
import pytest
import scipy.sparse

import heatbath
from heatbath import Machine


def test_every_layout_and_type_gives_the_same_machine(pair_rows):
    read_only = pair_rows.copy()
    read_only.flags.writeable = False
    layouts = [
        pair_rows.tolist(),
        read_only,
        np.asfortranarray(pair_rows),
        np.repeat(pair_rows, 3, axis=1)[::-1, ::3],
        *(pair_rows.astype(dtype) for dtype in ["?", "u1", ">i4", "f2", "f4", "O", "U1", "S1"]),
        2 * pair_rows - 1,
        pandas.DataFrame(pair_rows, columns=["a", "b"]).to_records(index=False),
        scipy.sparse.csr_matrix(pair_rows),
        scipy.sparse.dok_array(pair_rows),
        scipy.sparse.lil_matrix(pair_rows),
        scipy.sparse.coo_array(pair_rows.astype(float)),
        pandas.DataFrame(pair_rows),
        pandas.DataFrame(pair_rows, dtype="Int64").astype("category"),
        {"a": pair_rows[:, 0].tolist(), "b": pair_rows[:, 1]},
    ]
    for rows in layouts:
        assert heatbath.fit(rows, l2=0).weights == pytest.approx([0, 0, math.log(2)], abs=1e-6)


def test_a_frame_keeps_its_names_spellings_and_index():
    columns = {
        "vote, final": ["yes", "no", "yes", "no", None, "no"],
        "member": [True, False, True, False, True, True],
        "seats": [2, 5, 2, 5, 5, 2],
        "party": ["red", "blue", "red", "green", "blue", "green"],
    }
    frame = pandas.DataFrame(columns, index=list("uvwxyz"))
    machine = heatbath.fit(frame, l2=1)
    samples = machine.sample(200, seed=0).to_frame()
    assert list(samples) == list(frame)
    assert all(set(samples[name]) == set(frame[name].dropna()) for name in frame)
    assert (samples["member"].dtype, samples["seats"].dtype.kind) == (bool, "i")

    filled = machine.fill(frame.iloc[:, ::-1]).to_frame()
    assert filled.drop(index="y").to_dict() == frame.drop(index="y").to_dict()
    assert filled.loc["y", "vote, final"] in ("yes", "no")
    assert machine.score(frame.loc["u"]).log_likelihood == pytest.approx(
        machine.score(frame).log_probabilities[0]
    )


def test_columns_numbered_from_zero_meet_the_right_units():
    rows = pandas.DataFrame([[1, -1]])
    from_one = Machine.from_terms({1: 1.0, 2: 0.0})
    from_zero = Machine.from_terms({1: 0.0, 0: 1.0})
    assert from_one.energy(rows).tolist() == from_zero.energy(rows).tolist() == [-1]


def test_gaps_may_be_nan_none_or_masked():
    opposites = Machine.from_terms({("a", "b"): -1})
    for rows in [[[1, np.nan]], [[1, None]], np.ma.masked_equal([[1, 9]], 9), {"a": 1}]:
        filled = opposites.fill(rows)
        assert (filled.tolist(), filled.filled) == ([[1, -1]], 1)


def test_weights_are_a_column_or_a_list():
    frame = pandas.DataFrame({"a": [0, 1, 0, 1], "b": [0, 1, 1, 0], "n": [4, 4, 1, 1]})
    for rows, weights in [(frame, "n"), (frame[["a", "b"]].to_numpy(), frame["n"])]:
        assert heatbath.fit(rows, weights=weights, l2=0).weights[2] == pytest.approx(math.log(2))


def test_fractions_are_probabilities_unless_there_is_a_threshold():
    rows = np.tile([0.2, 0.8], (4000, 1))
    machine = Machine.from_terms({1: 1.0, 2: 0.0}, vartype="binary")
    wanted = 0.2 - math.log(2 + 2 * math.e)
    with pytest.warns(heatbath.HeatbathWarning, match="as probabilities.*threshold=X"):
        assert machine.score(rows).log_likelihood == pytest.approx(wanted, abs=0.03)
    assert machine.score(rows, threshold=0.1).log_likelihood == pytest.approx(wanted + 0.8)


def test_fractions_that_spell_a_machines_states_are_states():
    frame = pandas.DataFrame({"dose": [0.25, 0.75, 0.75, 0.75], "ill": [0, 1, 1, 0]})
    machine = heatbath.fit(frame)
    assert machine.score(frame.to_numpy()).log_likelihood == machine.score(frame).log_likelihood


def test_sequences():
    machine = heatbath.fit({"x": "AC-U", "y": "AGGU", "z": "UCGA"}, l2=1, epochs=2)
    assert (machine.alphabet, machine.rows, machine.units) == ("RNA", 3, 4)
    by_letter = machine.score([list("AGGU")]).log_likelihood
    assert machine.score(["AGGU"]).log_likelihood == by_letter
    assert machine.scan("AGGU").changes.shape == (4 * 4,)
    contacts = machine.contacts()
    assert len(contacts["i"]) == 6 and (np.diff(contacts["score"]) <= 0).all()


def test_samples_act_as_a_plain_array(glass):
    samples = glass(3, names="abc").sample(1000, seed=0)
    assert np.diag(samples.T @ samples).tolist() == [1000] * 3
    assert type(samples[:5]) is type(samples.mean(axis=0)) is type(samples > 0) is np.ndarray
    assert isinstance(samples.mean(), float)
    assert heatbath.fit(samples).names == samples.names == ["a", "b", "c"]


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ([0, 1, 1], "rows and columns"),
        (3, "rows and columns"),
        (np.zeros((0, 2)), "empty"),
        ([[0, 1], [1]], "one length"),
        ({"a": [0, 1], "b": [1]}, "one length"),
        ([[0, np.inf], [np.inf, 0]], "infinite"),
        ([[0.3, np.nan], [0.4, 0.3]], "gaps"),
        (np.ones((2, 2), complex), "neither states nor probabilities"),
        (np.random.default_rng(0).normal(size=(50, 2)), "threshold="),
        (pandas.DataFrame({"height": np.linspace(1, 2, 50)}), "height.*threshold="),
        (scipy.sparse.coo_array((10**6, 10**6)), "cells"),
    ],
)
def test_bad_data_is_named(rows, cause):
    with pytest.raises(ValueError, match=cause):
        heatbath.fit(rows)


def test_data_must_fit_its_machine(glass):
    with pytest.raises(ValueError, match="4 columns"):
        glass(3).score(np.ones((2, 4)))
    with pytest.raises(ValueError, match="3 weights"):
        glass(3).score(np.ones((2, 3)), weights=[1, 2, 3])
