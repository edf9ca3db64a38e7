"""The constrained problems that are measured: published instances, and generated ones."""

import lzma
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import formulations as state
import numpy as np
import peer
from programs import Clause, Program, Whole
from scipy.optimize import linear_sum_assignment


@dataclass(frozen=True)
class Case:
    name: str
    build: Callable[[], Program]
    # The best known value. Without one, the program is linear and is solved exactly.
    best: int | None = None
    # The value to reach, where that is not the best.
    goal: int | None = None
    # With a penalty, the problem is also solved as a QUBO.
    penalty: int | None = None
    # A published file, which is solved as it is.
    path: Path | None = None
    # The program is itself a QUBO, and has no constrained form.
    unconstrained: bool = False


def text(path: Path) -> str:
    return (
        lzma.decompress(path.read_bytes()) if path.suffix == ".xz" else path.read_bytes()
    ).decode()


def numbers(words: str) -> Whole:
    return np.array(words.split(), np.int64)


def uncommented(path: Path) -> Whole:
    return numbers(re.sub(r"#.*", "", text(path)))


def dimacs_edges(path: Path) -> Whole:
    return np.array(re.findall(r"^e (\d+) (\d+)", text(path), re.MULTILINE), np.int64) - 1


def metis_edges(path: Path) -> Whole:
    lines = enumerate(text(path).splitlines()[1:])
    return np.array([(i, j) for i, line in lines for j in numbers(line) - 1 if i < j])


def rounded_distances(places: Whole) -> Whole:
    return np.asarray(np.linalg.norm(places[:, None] - places, axis=2) + 0.5, np.int64)


def numbered(count: int, stem: str = "") -> Program:
    return Program(names=[f"{stem}{k + 1}" for k in range(count)], bounds=[(0, 1)] * count)


def read_clauses(path: Path) -> Program:
    lines = [line.split() for line in text(path).splitlines() if line.strip() and line[0] != "c"]
    top = next((line[4] for line in lines if line[:2] == ["p", "wcnf"]), "h")
    rows = [line[:-1] for line in lines if line[0] != "p"]
    if ".wcnf" not in path.suffixes:
        rows = [["1", *row] for row in rows]
    clauses = [Clause([*map(int, row[1:])], None if row[0] == top else int(row[0])) for row in rows]
    program = numbered(max(abs(literal) for clause in clauses for literal in clause.literals))
    program.clauses = clauses
    return program


def read_qs(path: Path) -> Program:
    """A line off the diagonal stands for both halves of the matrix."""
    lines = [line.split() for line in text(path).splitlines() if line[0] != "#"]
    i, j, weights = np.array(lines[1:], float).T
    program = numbered(int(lines[0][0]))
    program.add(np.where(i == j, 1, 2) * weights, i - 1, j - 1)
    program.offset = int(re.findall(r"ObjectiveOffset (\S+)", text(path))[0])
    return program


def read_market_split(path: Path) -> Program:
    """The objective of QOBLIB's LP file, whose products are doubled."""
    source = text(path)
    terms = re.findall(r"([+-]\d+) x#(\d+)(\^2| \* x#(\d+))?", source)
    program = numbered(max(int(term[1]) for term in terms), "x#")
    for weight, i, product, j in terms:
        program.add([int(weight) // (2 if product else 1)], [int(i) - 1], [int(j or i) - 1])
    program.offset = int(re.findall(r"([+-]\d+) __ObjOffset", source)[0])
    return program


def published(data: Path) -> Iterator[Case]:
    folder = data / "constrained"
    for name, best, gap in [("tai20a", 703482, 0), ("nug30", 6124, 0), ("tai50a", 4938796, 0.012)]:
        size, *entries = uncommented(folder / "qap" / f"{name}.dat")
        flows, distances = np.reshape(entries, (2, size, size))
        build = partial(state.quadratic_assignment, flows, distances)
        yield Case(
            name, build, best, int(best * (1 + gap)), int(flows.sum(1).max() * distances.max())
        )
    for name, best, gap in [("berlin52", 7542, 0), ("kroA100", 21282, 0.02)]:
        places = re.findall(
            r"^\d+ +(\S+) +(\S+)", text(folder / "tsp" / f"{name}.tsp"), re.MULTILINE
        )
        distances = rounded_distances(np.array(places, float))
        build = partial(state.tour, distances)
        yield Case(name, build, best, int(best * (1 + gap)), int(distances.max()) + 1)
    for name, colours in [("DSJC125.1", 5), ("DSJC250.5", 29), ("DSJC250.5", 28)]:
        edges = uncommented(folder / "colouring" / f"{name}.col").reshape(-1, 2)[1:] - 1
        build = partial(state.colouring, edges, colours)
        yield Case(f"{name}-{colours}", build, 0, penalty=1)
        yield Case(f"{name}-{colours}-conflicts", partial(build, hard=False), 0)

    _, body = text(folder / "knapsack" / "jeu_300_50_1.txt").partition("Comments")[0].split("\n", 1)
    size, *entries = numbers(body)
    values = np.diag(entries[:size])
    values[np.triu_indices(size, 1)] = entries[size : -size - 2]
    build = partial(
        state.knapsack, values, np.array([entries[-size:]]), np.array([entries[-size - 1]])
    )
    yield Case("jeu_300_50_1", build, 513379, 513123, int((values + values.T).sum(1).max()))

    count, _, *entries = uncommented(folder / "job-shop" / "ft06")
    build = partial(state.job_shop, np.reshape(entries, (count, -1, 2)).tolist(), 55)
    yield Case("ft06", build, 0)
    yield Case("ft06-pairwise", partial(build, pairwise=True), 0, penalty=1)

    for name, file, read, best in [
        ("portfolio", "uqo_a010_t10_orig_b004_l0.0001.qs.xz", read_qs, -69482),
        ("ms_03_050_002", "ms_03_050_002.lp.xz", read_market_split, 0),
        ("ms_04_050_001", "ms_04_050_001.qs.xz", read_qs, 0),
    ]:
        path = folder / "qoblib" / file
        yield Case(name, partial(read, path), best, path=path, unconstrained=True)
    for name, best, goal in [("C500-9", 57, 57), ("frb45-21-3", 45, 43)]:
        edges = dimacs_edges(folder / "independent-set" / f"{name}.gph.xz")
        yield Case(name, partial(state.independent_set, edges), best, goal, 2)
    edges = metis_edges(folder / "bisection" / "uk.graph")
    yield Case(
        "uk", partial(state.bisection, edges), 22, penalty=int(np.bincount(edges.flat).max()) + 1
    )

    for file, best, goal in [
        ("f1000.cnf", 0, 0),
        ("logistics.d.cnf", 0, 0),
        ("bw_large.c.cnf", 0, 0),
        ("s3-3-3-1pb.wcnf", 36, 36),
        ("staff-scheduling_wt-instance1.wcnf", 607, 607),
        ("large_industrial.wcnf", 68974, 68980),
    ]:
        path = data / "problems" / "sat" / f"{file}.xz"
        yield Case(Path(file).stem, partial(read_clauses, path), best, goal, path=path)


def generated() -> Iterator[Case]:
    random = np.random.default_rng(0)
    draw = random.integers

    one_way = draw(1, 1000, (30, 30)) * (1 - np.eye(30, dtype=np.int64))
    yield Case(
        "asymmetric-tour", partial(state.tour, one_way), peer.shortest_tour(one_way), penalty=1000
    )
    plane = rounded_distances(draw(0, 1000, (30, 2)))
    build = partial(state.tour, plane, first_fixed=True)
    yield Case("tour-from-a-depot", build, peer.shortest_tour(plane), penalty=1500)

    costs = draw(1, 1000, (40, 60))
    best = int(costs[linear_sum_assignment(costs)].sum())
    yield Case("rectangular-assignment", partial(state.assignment, costs), best, penalty=1000)
    sizes = draw(5, 26, (60, 6))
    build = partial(
        state.generalised_assignment, draw(10, 51, (60, 6)), sizes, sizes.sum(0) * 8 // 60
    )
    yield Case("generalised-assignment", build, penalty=100)

    weights = draw(1, 1000, (5, 50))
    values = weights.sum(0) // 5 + draw(0, 500, 50)
    build = partial(state.knapsack, values, weights, weights.sum(1) // 4)
    yield Case("multidimensional-knapsack", build, penalty=1500)
    weights = draw(20, 1000, (1, 80))
    build = partial(state.knapsack, weights[0] + draw(0, 200, 80), weights, weights.sum(1) * 3, 10)
    yield Case("bounded-knapsack", build)

    build = partial(state.set_cover, draw(1, 101, 1000), random.random((200, 1000)) < 0.02)
    yield Case("set-cover", build, penalty=101)
    # Twenty partitions are planted among random sets.
    planted = [draw(0, 10, (40, 1)) == np.arange(10) for _ in range(20)]
    members = np.hstack([*planted, random.random((40, 400)) < 0.08])
    build = partial(state.set_cover, members.sum(0) * 20 + draw(1, 40, 600), members, exactly=True)
    yield Case("set-partitioning", build, penalty=300)

    serving = rounded_distances(draw(0, 1000, (100, 2)))[:80, 80:]
    yield Case("facility-location", partial(state.facility_location, draw(800, 2000, 20), serving))
    # Twelve bins are each filled to within 2 of the top, so that eleven cannot do.
    cuts = np.sort([random.choice(np.arange(10, 140), 3, replace=False) for _ in range(12)])
    sizes = random.permutation(np.diff(cuts, prepend=0, append=148).ravel())
    yield Case("bin-packing", partial(state.bin_packing, sizes, 150, 16), 12, penalty=2)

    yield Case("queens", partial(state.queens, 50), 0, penalty=1)
    row, column = np.indices((9, 9))
    solved = random.permutation(9)[(3 * row + row // 3 + column) % 9] + 1
    yield Case(
        "sudoku", partial(state.sudoku, solved * (random.random((9, 9)) < 0.33)), 0, penalty=1
    )

    # A part of 36 cells has a perimeter of 24 at least, so the grid's quarters are the best.
    grid = np.arange(144).reshape(12, 12)
    edges = np.vstack([np.column_stack([g[:-1].flat, g[1:].flat]) for g in (grid, grid.T)])
    edges = random.permutation(144)[edges]
    yield Case("four-parts", partial(state.partition, edges, 4), 24, penalty=5)

    build = partial(state.selection, np.triu(draw(-100, 101, (300, 300)), 1), 40)
    yield Case("choose-40-of-300", build, -21711, penalty=10**9)
    gains = -draw(1, 100, (12, 12))
    weak = state.assignment(gains).penalised(30)
    yield Case("weak-penalty", lambda: weak, peer.loose_assignment(gains, 30), unconstrained=True)

    matrix = draw(-5, 6, (6, 30)) * (random.random((6, 30)) < 0.4)
    build = partial(state.equations, matrix, draw(-5, 21, 30), draw(-20, 21, 30), -5, 20)
    yield Case("general-integers", build)
    build = partial(
        state.equations, draw(0, 100, (3, 20)), draw(0, 2, 20), np.zeros(20, np.int64), 0, 1
    )
    yield Case("market-split", build, 0, penalty=1)
