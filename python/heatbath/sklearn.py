"""A restricted Boltzmann machine as a scikit-learn estimator."""

from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

try:
    from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
    from sklearn.utils import check_random_state
    from sklearn.utils.validation import check_is_fitted, validate_data
except ModuleNotFoundError as error:
    error.add_note("pip install 'heatbath[sklearn]' installs it")
    raise

from heatbath import _native
from heatbath._arrays import Floats, plain
from heatbath._call import warn
from heatbath._progress import shown
from heatbath._terms import native_rbm
from heatbath.machine import Machine

__all__ = ["BernoulliRBM"]

USUAL_RATE = 0.1
"""scikit-learn's default, which here stands for heatbath's own step size."""
BATCH_OF_AN_ITERATION = 10
"""Also scikit-learn's, so that a given `n_iter` is as many steps here as there."""
ROUNDING = 1e-6
"""Scalers leave values this far outside 0 to 1."""
CELLS_AT_ONCE = 4_000_000


class _Memory:
    """What follows from one set of weights, and is slow to find again. A copy has none of it."""

    def __init__(self) -> None:
        self.rbm: _native.Rbm | None = None
        self.log_z: float | None = None
        self.learner: _native.Learner | None = None

    def __reduce__(self) -> Any:
        return _Memory, ()


class BernoulliRBM(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """In place of scikit-learn's `BernoulliRBM`, with heatbath's learning and a real likelihood.

    `E = −v·intercept_visible_ − h·intercept_hidden_ − hᵀ components_ v`, over 0/1 units. Data is
    0, 1, or the probability of 1.

    Parameters
    ----------
    n_components : int, default=256
        Hidden units.
    learning_rate : float, default=0.1
        Scales heatbath's adaptive steps, whose usual size 0.1 stands for.
    batch_size : int or None, default=None
        Rows in a step: 10 if `n_iter` is given, and otherwise heatbath's choice.
    n_iter : int or None, default=None
        Passes over the data. By default heatbath chooses the length, and a penalty from
        held-out rows.
    verbose : int, default=0
        Whether to show progress.
    random_state : int, RandomState or None, default=None
        A whole number is the seed of `heatbath.fit`.

    Attributes
    ----------
    components_ : array of shape (n_components, n_features)
    intercept_hidden_ : array of shape (n_components,)
    intercept_visible_ : array of shape (n_features,)
    h_samples_ : array of shape (batch_size, n_components)
        Hidden states, drawn given the first rows of the last data.
    machine_ : heatbath.Machine
        The same model, to sample, score, fill or save.
    n_features_in_, feature_names_in_
        As in scikit-learn.
    """

    _pace: float

    def __init__(
        self,
        n_components: int = 256,
        *,
        learning_rate: float = USUAL_RATE,
        batch_size: int | None = None,
        n_iter: int | None = None,
        verbose: int = 0,
        random_state: Any = None,
    ) -> None:
        self.n_components = n_components
        self.learning_rate = learning_rate
        self.batch_size = batch_size
        self.n_iter = n_iter
        self.verbose = verbose
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learns from the start."""
        settings = self._settings()
        X = self._checked(X, reset=True)
        if self.n_iter == 0:
            machine = _native.Learner(_levels(X), settings | {"epochs": None}, None, 0).machine()
        else:
            with shown(bool(self.verbose)) as display:
                machine, warnings = _native.fit_rbm(_levels(X), settings, display)
            for warning, unconverged in warnings:
                warn(warning, unconverged)
        self._steps = 0
        self._adopt(machine, X, settings["seed"])
        return self

    def partial_fit(self, X: Any, y: Any = None) -> Self:
        """Takes one step of learning on these rows."""
        first = not hasattr(self, "components_")
        settings: dict[str, Any] = self._settings() | {"epochs": None}
        X = self._checked(X, reset=first)
        levels, steps = _levels(X), 0 if first else getattr(self, "_steps", 0)
        learner = None if first else self._memory().learner
        if learner is None or settings["pace"] != self._pace:
            start = None if first else self.machine_._native
            learner = _native.Learner(levels, settings, start, steps)
        learner.learn(levels)
        self._steps, self._pace = steps + 1, settings["pace"]
        self._adopt(learner.machine(), X, settings["seed"])
        self._memory().learner = learner
        return self

    def transform(self, X: Any) -> NDArray[Any]:
        """Each hidden unit's probability of being on."""
        check_is_fitted(self)
        X, rbm = self._checked(X), self._rbm()
        chances = np.empty((X.shape[0], len(self.intercept_hidden_)), X.dtype)
        for rows, part in _parts(X):
            chances[rows] = rbm.hidden_chances(part).reshape(len(part), -1)
        return chances

    def score_samples(self, X: Any) -> Floats:
        """Each row's log-likelihood in nats, and for a row of probabilities a lower bound on
        that of bits drawn from them. log Z is exact or from AIS, and is found once."""
        check_is_fitted(self)
        X, rbm, memory = self._checked(X), self._rbm(), self._memory()
        if memory.log_z is None:
            memory.log_z = self.machine_.score(progress=bool(self.verbose)).log_z
        log_weights = [rbm.log_weights(part) for _, part in _parts(X)]
        return np.concatenate(log_weights) - memory.log_z

    def score(self, X: Any, y: Any = None) -> float:
        """The mean of `score_samples`, which a grid search can go by."""
        return float(self.score_samples(X).mean())

    def gibbs(self, v: Any) -> NDArray[np.bool_]:
        """The visible states after one Gibbs step from these, or from one row of them."""
        check_is_fitted(self)
        if np.ndim(v) == 1:
            row: NDArray[np.bool_] = self.gibbs(np.asarray(v)[None])[0]
            return row
        if not hasattr(self, "random_state_"):
            self.random_state_ = check_random_state(self.random_state)
        seed = int(self.random_state_.randint(2**31))
        parts = [
            self._rbm().gibbs(_levels(part), seed + rows.start, True)
            for rows, part in _parts(self._checked(v))
        ]
        return np.concatenate(parts).astype(bool)

    @property
    def machine_(self) -> Machine:
        """The same model as a `heatbath.Machine`."""
        check_is_fitted(self)
        numbers = range(1, len(self.intercept_visible_) + 1)
        names = [str(name) for name in getattr(self, "feature_names_in_", numbers)]
        learned: Machine | None = getattr(self, "_learned", None)
        return Machine(self._rbm().machine(names, learned._native if learned else None))

    @property
    def _n_features_out(self) -> int:
        return len(self.components_)

    def _rbm(self) -> _native.Rbm:
        """The attributes are the model, since programs may assign to them."""
        weights = np.transpose(self.components_)
        return native_rbm(weights, self.intercept_visible_, self.intercept_hidden_)

    def _memory(self) -> _Memory:
        memory: _Memory = getattr(self, "_remembered", _Memory())
        self._remembered, rbm = memory, self._rbm()
        if memory.rbm != rbm:
            memory.rbm, memory.log_z, memory.learner = rbm, None, None
        return memory

    def _adopt(self, machine: _native.Machine, X: Any, seed: int) -> None:
        self._learned, self._remembered = Machine(machine), _Memory()
        weights, visible, hidden = (part.astype(X.dtype) for part in self._learned.to_rbm())
        self.components_, self.intercept_visible_ = weights.T, visible
        self.intercept_hidden_ = hidden
        rows = np.arange(self.batch_size or BATCH_OF_AN_ITERATION) % X.shape[0]
        self.h_samples_ = self._rbm().gibbs(_levels(X[rows]), seed, False).astype(X.dtype)

    def _checked(self, X: Any, *, reset: bool = False) -> Any:
        X = validate_data(self, X, accept_sparse="csr", dtype=(np.float64, np.float32), reset=reset)
        if X.shape[0] * X.shape[1] > _native.MAX_CELLS:
            raise ValueError(f"X has more than {_native.MAX_CELLS} cells; give it in parts")
        if not reset and X.shape[1] != len(self.intercept_visible_):
            raise ValueError(f"X needs {len(self.intercept_visible_)} features, not {X.shape[1]}")
        return self._in_range(X)

    def _in_range(self, X: Any) -> Any:
        least, most = X.min(), X.max()
        if least < -ROUNDING or most > 1 + ROUNDING:
            fault = "Negative values in data" if least < -ROUNDING else "Values above 1 in data"
            raise ValueError(
                f"{fault}: X must hold 0, 1 or probabilities, but runs from {least:g} to "
                f"{most:g}; put Binarizer or MinMaxScaler(clip=True) before BernoulliRBM, or "
                'fit measurements with heatbath.fit(X, real="all", hidden=N)'
            )
        return X

    def _settings(self) -> dict[str, Any]:
        for name, least in [("n_components", 1), ("batch_size", 1), ("n_iter", 0)]:
            value = getattr(self, name)
            whole = isinstance(value, Integral) and least <= int(value) < 2**63
            if not whole and (value is not None or name == "n_components"):
                raise ValueError(f"{name}= must be a whole number, {least} or more, not {value!r}")
        if not (isinstance(self.learning_rate, Real) and 0 < self.learning_rate < 1e6):
            raise ValueError(
                f"learning_rate= must be above 0 and below 1e6, not {self.learning_rate!r}"
            )
        random = check_random_state(self.random_state)
        given = isinstance(self.random_state, Integral)
        return {
            "hidden": self.n_components,
            "pace": self.learning_rate / USUAL_RATE,
            "epochs": self.n_iter,
            "batch": self.batch_size or (None if self.n_iter is None else BATCH_OF_AN_ITERATION),
            "seed": int(self.random_state if given else random.randint(2**31)),
        }

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.positive_only = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def _parts(X: Any) -> Any:
    """Dense runs of rows, each small enough to copy."""
    step = max(CELLS_AT_ONCE // X.shape[1], 1)
    for first in range(0, X.shape[0], step):
        part = X[first : first + step]
        dense = part.toarray() if hasattr(part, "toarray") else part
        yield slice(first, first + step), plain(dense, np.float64)


def _levels(X: Any) -> NDArray[np.uint8]:
    """Probabilities as the engine's grey levels."""
    levels = np.empty(X.shape, np.uint8)
    for rows, part in _parts(X):
        levels[rows] = np.rint(255 * part)
    return levels
