"""Test likelihoods of machines with hidden units. Fits see the training rows alone."""

from pathlib import Path

import instances
from harness import Bench, Table, heatbath

HEADER = ["data", "options", "method", "l2", "test log-likelihood", "seconds"]


def measure(bench: Bench, table: Table, name: str, files: list[Path], options: str) -> None:
    model, words = bench.scratch / "hidden.safetensors", options.split()
    fit = heatbath("fit", files[0], "-o", model, *words, threads=bench.threads)
    reading = words[words.index("--threshold") :] if "--threshold" in words else []
    score = heatbath("score", model, files[1], *reading)
    if bench.threads != 2:
        table.note = f"Fitted with `--threads {bench.threads}`."
    # The largest estimate of log Z gives the least flattering likelihood.
    log_z = max(score.get(key, score["log_z"]) for key in ("log_z", "log_z_reverse"))
    figure = f"{score['log_likelihood'] + score['log_z'] - log_z:.2f}"
    figure += "" if score["exact"] else f" ± {score['log_z_error']:.2f}"
    figure += " (a bound)" if score["bound"] else ""
    table.add(
        name, f"`{options}`", fit["method"], f"{fit['l2']:g}", figure, f"{fit['seconds']:.0f}"
    )


def images(data: Path) -> list[Path]:
    return [data / instances.TRAINING_IMAGES, data / instances.TEST_IMAGES]


def quick(bench: Bench) -> Table:
    table = Table(HEADER)
    if not bench.data:
        rows = instances.factor_rows(3000, 112, 0.2, 2.0)
        parts = {"train": rows[:2000], "test": rows[2000:]}
        files = [instances.saved(bench, name, part) for name, part in parts.items()]
        for hidden in (16, 200):
            measure(bench, table, "generated", files, f"--hidden {hidden}")
        return table
    for name, sizes in {"nltcs": [16], "dna": [16, 200], "mushrooms": [16, 200]}.items():
        files = [bench.data / "density" / f"{name}.{part}.data" for part in ("train", "test")]
        for hidden in sizes:
            measure(bench, table, name, files, f"--hidden {hidden}")
    files = images(bench.data)
    for options in ("--hidden 16 --threshold 128", "--hidden 500"):
        measure(bench, table, "MNIST", files, options)
    model = bench.scratch / "peak.safetensors"
    peak = heatbath("fit", files[0], "-o", model, "--hidden", 500, "--time", 30)["megabytes"]
    table.note = f"Fitting MNIST with `--hidden 500 --time 30` takes {peak:.0f} MB at its peak."
    return table


def mnist(bench: Bench) -> Table:
    table = Table(HEADER)
    if bench.data:
        measure(bench, table, "MNIST", images(bench.data), "--hidden 500 --time 1200")
    return table


def mnist_deep(bench: Bench) -> Table:
    table = Table(HEADER)
    if bench.data:
        measure(bench, table, "MNIST", images(bench.data), "--hidden 500,1000 --time 1800")
    return table


def published_machine(bench: Bench) -> Table:
    table = Table(["seed", "log Z", "error", "forward", "reverse", "seconds"])
    if bench.data:
        for seed in range(3):
            score = heatbath("score", bench.data / "density/mnist-cd25-500.npz", "--seed", seed)
            keys = "log_z", "log_z_error", "log_z_forward", "log_z_reverse"
            table.add(str(seed), *(f"{score[key]:.3f}" for key in keys), f"{score['seconds']:.1f}")
    return table
