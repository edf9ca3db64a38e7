"""OR-Tools CP-SAT with one worker: the peer on constrained problems, and a source of optima."""

from typing import NamedTuple

import numpy as np
from ortools.sat.python import cp_model
from programs import Program, Whole
from scipy import optimize


class Result(NamedTuple):
    """The best value, if any state was feasible, and the seconds until it was first found."""

    value: int | None
    seconds: float
    proved: bool


class Clock(cp_model.CpSolverSolutionCallback):  # type: ignore[misc]
    seconds = 0.0

    def on_solution_callback(self) -> None:
        self.seconds = self.wall_time


def one_worker(seconds: float = 600) -> cp_model.CpSolver:
    solver = cp_model.CpSolver()
    solver.parameters.num_workers = 1
    solver.parameters.max_time_in_seconds = seconds
    return solver


def solve(program: Program, seconds: float) -> Result:
    """A product of binary variables is a variable, bounded on the side that the objective needs."""
    model = cp_model.CpModel()
    x = [model.new_int_var(low, high, "") for low, high in program.bounds]
    for row in program.constraints:
        total = cp_model.LinearExpr.weighted_sum([x[i] for i in row.variables], row.coefficients)
        model.add(row.holds(total))
    parts, costs = [], []
    for i, j, weight in zip(*program.terms().tolist(), strict=True):
        parts.append(x[i] if i == j else model.new_bool_var(""))
        costs.append(program.sign * weight)
        if i != j and costs[-1] > 0:
            model.add_bool_or([~x[i], ~x[j], parts[-1]])
        elif i != j:
            model.add_bool_and([x[i], x[j]]).only_enforce_if(parts[-1])
    for literals, cost in program.clauses:
        clause = [x[k - 1] if k > 0 else ~x[-k - 1] for k in literals]
        if cost is not None:
            parts.append(model.new_bool_var(""))
            costs.append(cost)
            clause.append(parts[-1])
        model.add_bool_or(clause)
    if parts:
        model.minimize(cp_model.LinearExpr.weighted_sum(parts, costs))
    solver, clock = one_worker(seconds), Clock()
    status = solver.solve(model, clock)
    if status not in (cp_model.OPTIMAL, cp_model.FEASIBLE):
        return Result(None, seconds, False)
    value = program.value([solver.value(variable) for variable in x])
    return Result(value, clock.seconds, status == cp_model.OPTIMAL)


def linear_optimum(program: Program) -> int | None:
    """By SciPy's HiGHS, whose relaxations prove what CP-SAT with one worker does not."""
    variables, _, weights = program.terms()
    costs = program.sign * np.bincount(variables, weights, len(program.names))
    rows = program.constraints
    matrix = np.array([np.bincount(row.variables, row.coefficients, len(costs)) for row in rows])
    lower = [-np.inf if row.relation == "<=" else row.bound for row in rows]
    upper = [np.inf if row.relation == ">=" else row.bound for row in rows]
    found = optimize.milp(
        costs,
        integrality=1,
        bounds=np.transpose(program.bounds),
        constraints=(matrix, lower, upper),
        options={"mip_rel_gap": 0},
    )
    return program.value([round(x) for x in found.x])


def optimum(model: cp_model.CpModel) -> int:
    solver = one_worker()
    if solver.solve(model) != cp_model.OPTIMAL:
        raise SystemExit("CP-SAT did not prove an optimum")
    return int(round(solver.objective_value))


def shortest_tour(distances: Whole) -> int:
    model = cp_model.CpModel()
    arcs = [(i, j, model.new_bool_var("")) for i, j in np.ndindex(distances.shape) if i != j]
    model.add_circuit(arcs)
    model.minimize(sum(int(distances[i, j]) * used for i, j, used in arcs))
    return optimum(model)


def loose_assignment(costs: Whole, penalty: int) -> int:
    """The optimum when each row and column costs penalty · (its count - 1)², a convex function."""
    model = cp_model.CpModel()
    x = np.array([model.new_bool_var("") for _ in costs.flat]).reshape(costs.shape)
    total = sum(int(cost) * chosen for cost, chosen in zip(costs.flat, x.flat, strict=True))
    for line in [*x, *x.T]:
        square = model.new_int_var(0, len(line) ** 2, "")
        for k in range(-1, len(line)):
            model.add(square >= (2 * k + 1) * (sum(line) - 1) - k * (k + 1))
        total += penalty * square
    model.minimize(total)
    return optimum(model)
