import math

import arviz_stats
import numpy as np
import pytest
from arviz_base import convert_to_dataset

from heatbath import Machine

RING = {(0, 1): 1, (1, 2): 1, (2, 3): 1, (3, 0): 1}


def test_sweeps_reach_the_boltzmann_distribution():
    chains = Machine.from_terms(RING).chains(20_000, seed=1)
    chains.sweep(30)
    assert chains.energies().mean() == pytest.approx(-3.6017, abs=0.04)
    assert np.array_equal(chains.energies(), chains.machine.energy(chains.states))
    chains.sweep(beta=[1, 0])
    assert chains.energies().mean() == pytest.approx(0, abs=0.06)


def test_new_weights_reach_the_means():
    chains = Machine.from_terms({("a", "b"): 0}).chains(20_000, seed=0)
    chains.set_weights([0, 0, 1])
    chains.sweep(5)
    assert chains.means() == pytest.approx([0, 0, math.tanh(1)], abs=0.025)
    assert chains.machine.weights.tolist() == [0, 0, 1]
    assert chains.means(chains.states[:, 0] == 1)[0] == pytest.approx(1, abs=1e-3)


def test_clamps_hold_until_released():
    chains = Machine.from_rbm([[2], [-1]], [0, 0], [0]).chains(64, seed=0)
    chains.clamp([[1, 0], [0, 1]])
    chains.sweep(3)
    assert chains.states[:, :2].tolist() == [[1, 0], [0, 1]] * 32
    wanted = [1 / (1 + math.exp(-2)), 1 / (1 + math.exp(1))]
    assert chains.conditionals()[:2, 2] == pytest.approx(wanted, abs=1e-4)
    chains.release()
    chains.sweep(3)
    assert len(np.unique(chains.states[:, :2], axis=0)) == 4


def test_states_can_be_kept_restored_and_selected(glass):
    chains, twin = (glass(30).chains(3, seed=7) for _ in range(2))
    kept = chains.states
    assert np.array_equal(kept, twin.states)
    chains.sweep(2, rule="metropolis")
    assert not np.array_equal(chains.states, kept)
    chains.set_states(kept)
    chains.select([2, 2, 0])
    assert np.array_equal(chains.states, kept[[2, 2, 0]])


def test_arviz_tells_mixed_chains_from_stuck_ones():
    def r_hat(beta):
        draws = Machine.from_terms(RING).chains(16, seed=0).draw(200, spacing=2, beta=beta)
        assert draws["energy"].shape == (16, 200)
        return float(
            arviz_stats.rhat(convert_to_dataset(draws), var_names="0", method="split")["0"]
        )

    assert r_hat(0.3) < 1.05 < 1.5 < r_hat(2.0)


@pytest.mark.parametrize(
    ("act", "cause"),
    [
        (lambda chains: chains.sweep(beta=-1), "beta="),
        (lambda chains: chains.sweep(beta=np.nan), "beta="),
        (lambda chains: chains.sweep(-1), "sweeps"),
        (lambda chains: chains.sweep(rule="gibbs"), "rule="),
        (lambda chains: chains.set_weights([1]), "shape"),
        (lambda chains: chains.set_weights([1e300] * 8), "too large"),
        (lambda chains: chains.set_states(np.ones((3, 4))), "3 rows"),
        (lambda chains: chains.clamp([1, 1]), "2 columns"),
        (lambda chains: chains.select([0, 1, 2, 4]), "parent"),
        (lambda chains: chains.clamp([[1] * 4, [-1] * 4]) or chains.select([1] * 4), "same clamps"),
        (lambda chains: chains.means([0] * 4), "weight"),
        (lambda chains: chains.machine.chains(0), "count"),
        (lambda chains: chains.machine.chains(10**12), "memory"),
    ],
)
def test_mistakes_are_named(act, cause):
    with pytest.raises(ValueError, match=cause):
        act(Machine.from_terms(RING).chains(4))
