"""The commands that take no machine."""

import os
from collections.abc import Mapping
from typing import Any, Unpack

from heatbath import _data, options, results
from heatbath._call import Outcome, call
from heatbath._data import Data
from heatbath._keywords import documented
from heatbath.machine import Fit, Machine
from heatbath.options import Path


@documented("convert", without=("input", "output", "to"))
def load(path: Path, **keywords: Unpack[options.Problem]) -> Machine:
    """Reads a machine or a problem, in any format."""
    if not isinstance(path, str | os.PathLike):
        raise TypeError("load takes a path; Machine.from_qubo and the like take arrays and dicts")
    given = dict(input=os.fspath(path), **keywords)
    return call("convert", given, lambda outcome: Machine(outcome.products["machine"]))


def _learning(data: Data, keywords: Mapping[str, Any]) -> dict[str, Any]:
    given = {("from_" if key == "from" else key): value for key, value in keywords.items()}
    source = given.get("from_")
    if not isinstance(source, Machine | str | os.PathLike | None):
        raise TypeError("from_= must be a Machine, or the path of one")
    machine = load(source) if isinstance(source, str | os.PathLike) else source
    start = None if machine is None else machine._native
    tables = {"data": data} | ({"valid": given["valid"]} if "valid" in given else {})
    return _data.inputs(given | {"from_": start}, start, **tables)


@documented("fit", without=("data",))
def fit(data: Data, **keywords: Unpack[options.Fit]) -> Fit:
    """Learns a machine from an array, sparse matrix, data frame, aligned sequences or file.

    The machine also has the fields of the fit, such as `converged`.
    """

    def finish(outcome: Outcome) -> Fit:
        return outcome.filling(Fit(outcome.products.pop("machine")))

    return call("fit", _learning(data, keywords), finish)


@documented("posterior", without=("data",))
def posterior(data: Data, **keywords: Unpack[options.Posterior]) -> results.Posterior:
    """Draws a small machine's weights from their posterior."""
    given = _learning(data, keywords)
    return call("posterior", given, lambda outcome: outcome.filling(results.Posterior()))


@documented("data", without=("name",))
def data(name: str, **keywords: Unpack[options.Data]) -> Any:
    """A textbook ensemble's rows or, with a model's file as `output`, the encoder's machine."""

    def finish(outcome: Outcome) -> results.Ensemble | Machine:
        machine = outcome.products.get("machine")
        return Machine(machine) if machine else outcome.rows(results.Ensemble)

    return call("data", dict(name=name, **keywords), finish)
