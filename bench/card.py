"""Sweeps on a graphics card: G55, and an RBM of 784 by 500 units beside PyTorch in float32."""

import subprocess
from pathlib import Path
from statistics import median

import instances
import numpy as np
import torch
from harness import RELEASE, Bench, Table, heatbath, versions
from restricted import HIDDEN, REPEATS, TorchMachine, seconds_of

VISIBLE = 784
# Chains and sweeps. A software adapter gets only enough to show that this section works.
FULL, TOKEN = (4096, 5000), (64, 2)


def sweep_rate(model: Path, chains: int, sweeps: int) -> subprocess.CompletedProcess[str]:
    line = [RELEASE / "examples" / "sweep_rate", model, chains, sweeps, "gpu"]
    return subprocess.run(list(map(str, line)), capture_output=True, text=True, check=False)


def own_rate(model: Path, chains: int, sweeps: int) -> float:
    runs = [sweep_rate(model, chains, sweeps) for _ in range(REPEATS)]
    if failed := [run.stderr for run in runs if run.returncode]:
        raise SystemExit(failed[0])
    return median(float(run.stdout) for run in runs)


def torch_rate(model: Path, device: torch.device, chains: int, sweeps: int) -> float:
    with device, torch.inference_mode():
        machine = TorchMachine(**np.load(model))

        def sweep() -> None:
            visible = torch.zeros(chains, VISIBLE)
            for _ in range(sweeps):
                visible = machine.draw_visible(machine.hidden_means(visible))
            visible.sum().item()

        sweep()
        return chains * sweeps / seconds_of(sweep)


def random_machine(path: Path) -> Path:
    np.savez(
        path,
        weights=np.random.default_rng(0).uniform(-0.1, 0.1, (VISIBLE, HIDDEN)).astype(np.float32),
        visible_bias=np.full(VISIBLE, -2.0, np.float32),
        hidden_bias=np.full(HIDDEN, -1.5, np.float32),
    )
    return path


def speed(bench: Bench) -> Table:
    table = Table(["job", "heatbath", "goal"])
    graph, (nodes, _) = instances.graph(bench, "G55"), instances.GSET_SHAPES["G55"]
    probe = sweep_rate(graph, 1, 1)
    card = probe.stderr.splitlines()[-1]
    if probe.returncode:
        return Table(table.header, missing=f"measured nothing ({card})")
    software = card.endswith("in software")
    chains, sweeps = TOKEN if software else FULL

    rate = own_rate(graph, chains, sweeps) * nodes / 1e9
    table.add("G55, heat-bath updates/ns", f"{rate:.3g}", "100")
    line = ["anneal", graph, "--device", "gpu", "--reads", chains, "--sweeps", 10 * sweeps]
    rate = nodes * chains * 10 * sweeps / heatbath(*line)["seconds"] / 1e9
    table.add("G55, updates/ns of a whole `anneal`", f"{rate:.3g}", "100")

    model, peer = random_machine(bench.scratch / "card.npz"), "PyTorch's, but it has no GPU here"
    device = torch.device("cpu") if software else torch.accelerator.current_accelerator(True)
    if device:
        name = torch.cuda.get_device_name() if device.type == "cuda" else device.type
        peer = f"{torch_rate(model, device, chains, sweeps):,.0f}, PyTorch's on {name}"
    table.add("RBM, sweeps/s", f"{own_rate(model, chains, sweeps):,.0f}", peer)
    if software:
        print(f"\nA trial on {card}:\n\n{table.markdown()}")
        return Table(table.header, missing="measured nothing (a software adapter is no GPU)")
    table.note = f"{chains:,} chains on {card}. {versions('torch')}"
    return table
