import itertools
import pickle

import numpy as np
import pandas
import pytest
import scipy.sparse
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

import heatbath
from heatbath.sklearn import BernoulliRBM

pytestmark = pytest.mark.filterwarnings("ignore::heatbath.HeatbathWarning")
ALL_PAIRS = np.array([[0, 0], [0, 1], [1, 0], [1, 1]])


@pytest.fixture
def clusters():
    """Noisy copies of two patterns, with their labels."""
    random = np.random.default_rng(0)
    labels = random.integers(2, size=300)
    patterns = np.array([[1, 1, 1, 0, 0, 0], [0, 0, 1, 1, 1, 0]])
    return patterns[labels] ^ (random.random((300, 6)) < 0.1), labels


def with_weights(components, visible, hidden):
    rbm = BernoulliRBM(random_state=0)
    rbm.components_, rbm.intercept_visible_ = np.array(components, float), np.array(visible, float)
    rbm.intercept_hidden_ = np.array(hidden, float)
    return rbm


def failures(estimator):
    results = check_estimator(estimator, on_fail=None, on_skip=None)
    assert len(results) > 40
    return {each["check_name"]: each["exception"] for each in results if each["status"] == "failed"}


def test_only_the_listed_checks_fail_and_only_by_their_data(root):
    failed = failures(BernoulliRBM(2, n_iter=1))
    for error in failed.values():
        assert "must hold 0, 1 or probabilities" in f"{error} {error.__cause__}"
    guide = (root / "docs/python-sklearn.md").read_text()
    assert {word for word in guide.split("`") if word.startswith("check_")} - {
        "check_estimator"
    } == failed.keys()


class Squashing(BernoulliRBM):
    """Brings the checks' data into range, so that they can test everything else."""

    def _in_range(self, X):
        return super()._in_range(X.tanh() if scipy.sparse.issparse(X) else np.tanh(X))


def test_with_data_in_range_every_check_passes():
    assert failures(Squashing(2, n_iter=1)) == {}


def test_a_pipeline_under_a_grid_search(clusters):
    pipeline = make_pipeline(BernoulliRBM(n_iter=10, random_state=0), LogisticRegression())
    search = GridSearchCV(pipeline, {"bernoullirbm__n_components": [1, 4]}, cv=2).fit(*clusters)
    assert search.best_score_ > 0.93
    alone = GridSearchCV(BernoulliRBM(4, random_state=0), {"n_iter": [0, 20]}, cv=2).fit(
        clusters[0]
    )
    assert alone.best_params_ == {"n_iter": 20}


def test_the_attributes_mean_what_they_do_in_scikit_learn(clusters):
    frame = pandas.DataFrame(clusters[0], columns=list("abcdef"))
    rbm = BernoulliRBM(3, n_iter=5, batch_size=7, random_state=1).fit(frame)
    grey = frame * 0.6 + 0.123
    wanted = expit(grey.to_numpy() @ rbm.components_.T + rbm.intercept_hidden_)
    assert rbm.transform(grey) == pytest.approx(wanted)
    assert rbm.h_samples_.shape == (7, 3) and rbm.machine_.names[:6] == list("abcdef")
    assert rbm.get_feature_names_out().tolist() == [f"bernoullirbm{k}" for k in range(3)]
    same_seed = heatbath.fit(frame, hidden=3, epochs=5, batch=7, seed=1)
    assert rbm.machine_.weights == pytest.approx(same_seed.weights)
    assert rbm.score(frame) == pytest.approx(same_seed.score(frame).log_likelihood)


def test_scores_are_log_probabilities_of_the_present_weights():
    rbm = with_weights([[0, 0]], [0, 5], [0])
    assert rbm.score_samples([[1, 1]]) == pytest.approx([-0.69986], abs=1e-5)
    rbm.components_[0] = [2, -1]
    assert np.exp(rbm.score_samples(scipy.sparse.csr_array(ALL_PAIRS))).sum() == pytest.approx(1)


def test_gibbs_steps_reach_the_distribution():
    rbm, rows = with_weights([[2, -1]], [-1, 0.5], [0.3]), np.zeros((20_000, 2))
    for _ in range(8):
        rows = rbm.gibbs(rows)
    shares = np.bincount(rows @ [2, 1]) / len(rows)
    assert shares == pytest.approx(np.exp(rbm.score_samples(ALL_PAIRS)), abs=0.015)
    assert rbm.gibbs([0, 1]).shape == (2,)


def marginals(rbm):
    return np.exp(rbm.score_samples(ALL_PAIRS)) @ ALL_PAIRS


@pytest.mark.parametrize("batch_size", [1, 3, 10])
def test_any_batch_size_learns_the_marginals(batch_size):
    rbm = BernoulliRBM(2, n_iter=200, batch_size=batch_size, random_state=0).fit(ALL_PAIRS)
    assert marginals(rbm) == pytest.approx([0.5, 0.5], abs=0.03)


@pytest.mark.parametrize("size", [1, 4])
def test_partial_fits_learn_the_marginals(size):
    rbm = BernoulliRBM(2, random_state=0)
    for batch in itertools.islice(itertools.cycle(ALL_PAIRS.reshape(-1, size, 2)), 400):
        rbm.partial_fit(batch)
    assert marginals(rbm) == pytest.approx([0.5, 0.5], abs=0.03)


def test_partial_fits_learn_structure_across_a_pickle(clusters):
    rows, rbm = clusters[0], BernoulliRBM(4, random_state=0)
    for step, batch in enumerate(np.split(rows, 10) * 30):
        rbm = (pickle.loads(pickle.dumps(rbm)) if step == 290 else rbm).partial_fit(batch)
    assert rbm.score(rows) > heatbath.fit(rows, order=1).log_likelihood + 0.7


@pytest.mark.parametrize(
    ("parameters", "rows", "cause"),
    [
        ({}, [[0, 16]], "MinMaxScaler"),
        ({}, [[-1, 1]], "Negative"),
        ({}, [[np.nan, 1]], "NaN"),
        ({"n_components": 0}, ALL_PAIRS, "n_components="),
        ({"learning_rate": 1e30}, ALL_PAIRS, "learning_rate="),
        ({"n_iter": 1.5}, ALL_PAIRS, "n_iter="),
    ],
)
def test_mistakes_are_named(parameters, rows, cause):
    with pytest.raises(ValueError, match=cause):
        BernoulliRBM(**parameters).fit(rows)
