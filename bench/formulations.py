"""Families of problems, each stated as a textbook states it."""

import itertools

import numpy as np
from numpy.typing import NDArray
from programs import Program, Whole

# For each job, the machine and the duration of each of its operations.
Jobs = list[list[tuple[int, int]]]


def assignment(costs: Whole) -> Program:
    """Each row takes one column, and no column is taken twice."""
    program = Program()
    x = program.variables("x", *costs.shape)
    program.add(costs, x)
    program.one_of_each(x)
    for column in x.T:
        program.require(column, "=" if len(x) == len(x.T) else "<=", 1)
    return program


def quadratic_assignment(flows: Whole, distances: Whole) -> Program:
    program = assignment(np.zeros_like(flows))
    x = np.arange(flows.size).reshape(flows.shape)
    apart = 1 - np.eye(len(x), dtype=np.int64)
    for i, j in itertools.combinations(range(len(x)), 2):
        costs = flows[i, j] * distances + flows[j, i] * distances.T
        program.add(costs * apart, x[i][:, None], x[j])
    return program


def tour(distances: Whole, first_fixed: bool = False) -> Program:
    """A variable for each stop and city. A fixed first city has none."""
    inner = distances[1:, 1:] if first_fixed else distances
    program = assignment(np.zeros_like(inner))
    x = np.arange(inner.size).reshape(inner.shape)
    for stop in range(len(x) - first_fixed):
        program.add(inner, x[stop][:, None], x[(stop + 1) % len(x)])
    if first_fixed:
        program.add([distances[0, 1:], distances[1:, 0]], x[[0, -1]])
    return program


def colouring(edges: Whole, colours: int, hard: bool = True) -> Program:
    """Conflicts are forbidden, or counted."""
    program = Program()
    x = program.variables("x", edges.max() + 1, colours)
    program.one_of_each(x)
    if hard:
        program.exclude(x[edges].transpose(0, 2, 1))
    else:
        program.add(1, *x[edges.T])
    return program


def independent_set(edges: Whole) -> Program:
    program = Program(maximise=True)
    program.add(1, program.variables("x", edges.max() + 1))
    program.exclude(edges)
    return program


def bisection(edges: Whole) -> Program:
    program = Program()
    x = program.variables("x", edges.max() + 1)
    program.add(1, edges)
    program.add(-2, *edges.T)
    program.require(x, "=", len(x) // 2)
    return program


def partition(edges: Whole, parts: int) -> Program:
    """Equal parts, with the fewest edges between them."""
    program = Program(offset=len(edges))
    x = program.variables("x", edges.max() + 1, parts)
    program.add(-1, *x[edges.T])
    program.one_of_each(x)
    for part in x.T:
        program.require(part, "=", len(x) // parts)
    return program


def knapsack(values: Whole, weights: Whole, capacities: Whole, copies: int = 1) -> Program:
    """A matrix of values makes it quadratic, and each row of weights is one dimension."""
    program = Program(maximise=True)
    x = program.variables("x", len(values), high=copies)
    program.add(values, x, x[:, None] if values.ndim == 2 else None)
    for row, capacity in zip(weights, capacities, strict=True):
        program.require(x, "<=", capacity, row)
    return program


def selection(costs: Whole, count: int) -> Program:
    program = Program()
    x = program.variables("x", len(costs))
    program.add(costs, x, x[:, None])
    program.require(x, "=", count)
    return program


def job_shop(jobs: Jobs, makespan: int, pairwise: bool = False) -> Program:
    """Time-indexed. Order is kept by comparing start times, or by a rule for each bad pair."""
    program = Program()
    busy: dict[tuple[int, int], list[int]] = {}
    for j, job in enumerate(jobs):
        delays = np.arange(makespan - sum(duration for _, duration in job) + 1)
        x = program.variables(f"delay_{j}", len(job), len(delays))
        program.one_of_each(x)
        for before, after in itertools.pairwise(x):
            if pairwise:
                later, earlier = np.tril_indices(len(delays), -1)
                program.exclude(np.column_stack([before[later], after[earlier]]))
            else:
                program.require([after[1:], before[1:]], ">=", 0, [delays[1:], -delays[1:]])
        head = 0
        for starts, (machine, duration) in zip(x, job, strict=True):
            for delay, moment in np.ndindex(len(delays), duration):
                busy.setdefault((machine, head + delay + moment), []).append(starts[delay])
            head += duration
    for running in busy.values():
        if len(running) > 1:
            program.require(running, "<=", 1)
    return program


def generalised_assignment(costs: Whole, sizes: Whole, capacities: Whole) -> Program:
    """Rows are jobs, and columns agents."""
    program = Program()
    x = program.variables("x", *costs.shape)
    program.add(costs, x)
    program.one_of_each(x)
    for agent, capacity in enumerate(capacities):
        program.require(x[:, agent], "<=", capacity, sizes[:, agent])
    return program


def set_cover(costs: Whole, members: NDArray[np.bool_], exactly: bool = False) -> Program:
    """Each row of `members` marks the sets that hold one element."""
    program = Program()
    x = program.variables("x", len(costs))
    program.add(costs, x)
    for row in members:
        program.require(x[row], "=" if exactly else ">=", 1)
    return program


def facility_location(opening: Whole, serving: Whole) -> Program:
    program = Program()
    opened, x = program.variables("open", len(opening)), program.variables("x", *serving.shape)
    program.add(opening, opened)
    program.add(serving, x)
    program.one_of_each(x)
    for client, site in np.ndindex(x.shape):
        program.require([x[client, site], opened[site]], "<=", 0, [1, -1])
    return program


def bin_packing(sizes: Whole, capacity: int, bins: int) -> Program:
    program = Program()
    used, x = program.variables("used", bins), program.variables("x", len(sizes), bins)
    program.add(1, used)
    program.one_of_each(x)
    for k in range(bins):
        program.require([*x[:, k], used[k]], "<=", 0, [*sizes, -capacity])
    return program


def queens(size: int) -> Program:
    program = assignment(np.zeros((size, size), np.int64))
    x = np.arange(size**2).reshape(size, size)
    for board, shift in itertools.product([x, x[::-1]], range(2 - size, size - 1)):
        program.require(board.diagonal(shift), "<=", 1)
    return program


def sudoku(clues: Whole) -> Program:
    """Digits count from 1, and an empty cell is 0."""
    program, size, box = Program(), len(clues), round(len(clues) ** 0.5)
    x = program.variables("x", size, size, size)
    boxes = x.reshape(box, box, box, box, size).transpose(0, 2, 4, 1, 3)
    for view in (x, x.transpose(0, 2, 1), x.transpose(1, 2, 0), boxes):
        program.one_of_each(view.reshape(-1, size))
    program.one_of_each([x[i, j, clues[i, j] - 1]] for i, j in np.argwhere(clues))
    return program


def equations(matrix: Whole, solution: Whole, costs: Whole, low: int, high: int) -> Program:
    """The cheapest whole x between the bounds with matrix · x = matrix · solution."""
    program = Program()
    x = program.variables("x", len(costs), low=low, high=high)
    program.add(costs, x)
    for row in matrix:
        program.require(x[row != 0], "=", row @ solution, row[row != 0])
    return program
