"""The wheel includes the GPU back end."""

import multiprocessing
import os
import sys

import pytest


@pytest.fixture
def anneal(glass):
    def run(device):
        return machine.anneal(sweeps=3, reads=64, device=device)

    machine = glass(40)
    try:
        run("gpu")
    except ValueError as error:
        if "WGPU_ADAPTER_NAME" in os.environ or "no GPU was found" not in str(error):
            raise
        pytest.skip(f"the GPU tests were not run: {error}")
    return machine, run


def test_the_device_reaches_the_chains(anneal):
    machine, run = anneal
    best = run("gpu")
    assert best.energy == pytest.approx(machine.energy(best.state))
    assert best.mean_objective == run("gpu").mean_objective != run("cpu").mean_objective


@pytest.mark.skipif(sys.platform != "linux", reason="needs forks")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_fork_is_refused_and_does_not_hang(anneal):
    def child():
        with pytest.raises(ValueError, match="spawn"):
            anneal[1]("gpu")

    process = multiprocessing.get_context("fork").Process(target=child, daemon=True)
    process.start()
    process.join(20)
    assert process.exitcode == 0
