"""The same jobs with AVX-512 and, on the same processor, with AVX2 alone."""

import os
import subprocess
from pathlib import Path
from statistics import median

import instances
from annealing import PLAIN
from harness import RELEASE, ROOT, Bench, Table, hardware, heatbath
from proteins import FAMILY
from restricted import EPOCH

REPEATS = 3


def without_avx512() -> Path:
    """Builds the command again, and gives its folder."""
    target = RELEASE.parent / "avx2"
    line = ["cargo", "build", "--quiet", "--release", "--locked", "--target-dir", str(target)]
    flags = {"RUSTFLAGS": "--cfg disable_dispatch_avx512"}
    subprocess.run(line, cwd=ROOT, env=os.environ | flags, check=True)
    return target / "release"


def jobs(bench: Bench) -> dict[str, list[object]]:
    output = ["-o", bench.scratch / "widths.safetensors"]
    digits = instances.saved(bench, "digits", instances.digits(bench))
    lines: dict[str, list[object]] = {}
    for suffix, make in [("", instances.graph), (", normal weights", instances.with_real_weights)]:
        for name in instances.GSET_SHAPES:
            lines[f"annealing {name}{suffix}"] = ["anneal", make(bench, name), *PLAIN]
    lines["an RBM's epoch"] = ["fit", digits, *output, *EPOCH]
    if bench.data:
        family = ["fit", bench.data / FAMILY, *output]
        lines["log Z of CD25(500)"] = ["score", bench.data / "density/mnist-cd25-500.npz"]
        lines["retina, 40 cells"] = ["fit", bench.data / "tables/retina40.csv.gz", *output]
        lines["PF00014, pseudolikelihood"] = [*family, "--method", "pseudolikelihood"]
        lines["PF00014, defaults"] = family
    return lines


def compare(bench: Bench) -> Table:
    table = Table(["job", "AVX2, s", "AVX-512, s", "ratio"], missing="needs AVX-512")
    if "AVX-512" not in hardware():
        return table
    builds = without_avx512(), RELEASE
    for name, line in jobs(bench).items():
        turns = [
            [heatbath(*line, threads=1, build=build)["seconds"] for build in builds]
            for _ in range(REPEATS)
        ]
        narrow, wide = map(median, zip(*turns, strict=True))
        table.add(name, f"{narrow:.3g}", f"{wide:.3g}", f"{narrow / wide:.2f}×")
    return table
