"""Constrained problems and their penalty QUBOs on one core, beside CP-SAT with one worker."""

import argparse
import csv
import json
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from fnmatch import fnmatch
from functools import partial
from pathlib import Path
from statistics import geometric_mean, median
from typing import Any, NamedTuple

import catalogue
import peer
from catalogue import Case
from harness import RELEASE, Bench, CommandError, Table, heatbath, versions
from programs import Program

SECONDS = 10.0
# Shorter times count as this, so that no ratio rests on a clock's noise.
INSTANT = 0.001


@dataclass(frozen=True)
class Trial:
    # Models and CP-SAT's results are made here, unless they are there already.
    folder: Path
    build: Path = RELEASE
    seeds: int = 3
    seconds: float = SECONDS


class Form(NamedTuple):
    """A file, the program that it states, and the name that it gives each variable."""

    label: str
    path: Path
    program: Program
    names: list[str]


class Run(NamedTuple):
    """The value of the original problem, and the seconds until each mark was reached."""

    value: float
    seconds: list[float]


def forms(case: Case, program: Program, folder: Path) -> Iterator[Form]:
    if case.path:
        yield Form("as published", case.path, program, program.names)
    elif not case.unconstrained:
        path = folder / f"{case.name}.lp"
        if not path.exists():
            program.write_lp(path)
        yield Form("constrained", path, program, program.names)
    if case.penalty or (case.unconstrained and not case.path):
        qubo = program.penalised(case.penalty or 0)
        path = folder / f"{case.name}.coo"
        if not path.exists():
            qubo.write_coo(path)
        yield Form("QUBO", path, qubo, [str(label) for label in qubo.labels()])


def remembered(path: Path, name: str, compute: Callable[[], Any]) -> Any:
    known = json.loads(path.read_text()) if path.exists() else {}
    if name not in known:
        known[name] = compute()
        path.write_text(json.dumps(known))
    return known[name]


def references(case: Case, program: Program, folder: Path) -> tuple[int, peer.Result]:
    """The best known value, and CP-SAT's result on a constrained model."""
    best, theirs = case.best, peer.Result(None, SECONDS, False)
    if best is None:
        best = remembered(folder / "optima.json", case.name, lambda: peer.linear_optimum(program))
    if not case.unconstrained:
        # CP-SAT does best on a formula that can be satisfied when it is told that it must be.
        if best == 0 and program.clauses:
            program = replace(
                program, clauses=[own._replace(weight=None) for own in program.clauses]
            )
        solve = partial(peer.solve, program, SECONDS)
        theirs = peer.Result(*remembered(folder / "cpsat.json", case.name, solve))
    return best, theirs


def run(trial: Trial, form: Form, original: Program, marks: list[float], seed: int) -> Run:
    """One search, checked exactly. The marks and the value are signed so that less is better."""
    output, sign = trial.folder / "state.csv", form.program.sign
    line = ["anneal", form.path, "-o", output, "--time", trial.seconds, "--seed", seed]
    line += ["--target", sign * min(marks)]
    try:
        result = heatbath(*line, threads=1, build=trial.build)
    except CommandError as error:
        if "no feasible state" not in str(error):
            raise
        return Run(math.inf, [math.inf] * len(marks))
    row = next(csv.DictReader(output.read_text().splitlines()))
    state = [int(row[name]) for name in form.names]
    checked = form.program.value(state)
    if checked != result["objective"]:
        raise SystemExit(f"{form.path}: the state gives {checked}, not {result['objective']}")
    value = original.value(state[: len(original.names)])
    if value is None:
        return Run(math.inf, [math.inf] * len(marks))
    history = result["history"]
    times = [next((t for t, v in history if sign * v <= mark), math.inf) for mark in marks]
    return Run(original.sign * value, times)


def compare(cases: list[Case], trial: Trial) -> Table:
    header = ["problem", "form", "best known", "to reach", "seeds that do", "median", "in, s"]
    table = Table([*header, "CP-SAT's value", "its time, s", "heatbath's to that value, s"])
    ratios = []
    for case in cases:
        program = case.build()
        sign, (best, theirs) = program.sign, references(case, program, trial.folder)
        goal = best if case.goal is None else case.goal
        # Where CP-SAT finds nothing, any feasible state matches it.
        marks = [math.inf if value is None else sign * value for value in (goal, theirs.value)]
        for form in forms(case, program, trial.folder):
            runs = [run(trial, form, program, marks, seed) for seed in range(trial.seeds)]
            to_goal, to_peer = zip(*(one.seconds for one in runs), strict=True)
            middle = median(one.value for one in runs)
            row = [case.name, form.label, spelled(best), spelled(goal)]
            row += [f"{sum(map(math.isfinite, to_goal))} of {len(runs)}", spelled(sign * middle)]
            row += [f"{median(to_goal):.2g}"]
            if form.label == "QUBO" or case.unconstrained:
                row += [""] * 3
            else:
                row += [spelled(theirs.value), f"{theirs.seconds:.2g}", f"{median(to_peer):.2g}"]
                own = min(median(to_peer), 10 * trial.seconds)
                ratios.append(max(own, INSTANT) / max(theirs.seconds, INSTANT))
            table.add(*row)
            print(*row, sep="\t", flush=True)
    if ratios:
        table.note = (
            f"heatbath reaches CP-SAT's {SECONDS:g} s value in {geometric_mean(ratios):.2g} of "
            "CP-SAT's time, as a geometric mean in which a miss counts as ten times the limit. "
            f"Reading is left out for both. {versions('ortools')}"
        )
    return table


def spelled(value: float | None) -> str:
    return "none" if value is None or math.isinf(value) else f"{value:,.0f}"


def all_cases(data: Path | None) -> list[Case]:
    return [*(catalogue.published(data) if data else []), *catalogue.generated()]


def section(bench: Bench) -> Table:
    return compare(all_cases(bench.data), Trial(bench.scratch))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="keeps the models and CP-SAT's results")
    parser.add_argument("data", nargs="?", type=Path, help="without it, only generated models")
    parser.add_argument("--only", nargs="+", default=["*"], help="names, or patterns like 'tai*'")
    parser.add_argument("--build", type=Path, default=RELEASE, help="the folder of the command")
    parser.add_argument("--seeds", type=int, default=Trial.seeds)
    parser.add_argument("--time", type=float, default=SECONDS, help="heatbath's limit")
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    cases = all_cases(arguments.data)
    chosen = [case for case in cases if any(fnmatch(case.name, name) for name in arguments.only)]
    trial = Trial(arguments.folder, arguments.build, arguments.seeds, arguments.time)
    table = compare(chosen, trial)
    print(f"\n{table.markdown()}\n\n{table.note}")


if __name__ == "__main__":
    main()
