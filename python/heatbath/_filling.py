"""Lays the cells that `fill` found over the user's own table."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from heatbath._arrays import each_unit
from heatbath._frames import labelled_columns
from heatbath.results import Filled


def _as_given(states: NDArray[Any], given: NDArray[Any], gaps: NDArray[np.bool_]) -> NDArray[Any]:
    """One column's known cells as they were, and its gaps spelled as those are. `states` has the
    machine's spelling, and a row for each imputation."""
    known, cells = ~gaps, states.astype(object)
    for state in set(cells[:, gaps].flat):
        alike = given[known & (states[0] == state)]
        # Many numbers lie on one side of a threshold, and none of them stands for it.
        if len(alike) and not (isinstance(state, str) and state.startswith(("<", ">="))):
            cells[states == state] = alike[0]
    cells[:, known] = given[known]
    return cells


def overlaid(filled: Filled, data: Any, gaps: NDArray[np.bool_], sources: list[Any]) -> Filled:
    """`sources` has each unit's place among the data's columns, or None."""
    table = labelled_columns(data)
    if table is None and isinstance(data, np.ndarray) and filled.dtype.kind in "OU":
        table = [], list(np.atleast_2d(data).T)
    labels, columns = table or ([], [])
    # A dictionary may hold sequences, and not columns.
    if max(source or 0 for source in sources) >= len(columns) or len(columns[0]) != len(gaps):
        return filled
    states = np.asarray(filled).reshape(-1, *gaps.shape)
    cells, own_labels, dtypes = states, list(filled.names or []), {}
    units = each_unit(filled._spellings or [])
    for unit, (source, (_, values)) in enumerate(zip(sources, units, strict=True)):
        if source is None:
            continue
        if labels:
            own_labels[unit] = labels[source]
        if hasattr(columns[source], "iloc"):
            dtypes[unit] = columns[source].dtype
        given, known = np.asarray(columns[source], object), ~gaps[:, unit]
        if not len(values):
            # The engine read a narrow float by its digits, which is another number.
            if np.asarray(columns[source]).dtype.kind == "f":
                cells[:, known, unit] = given[known]
        elif (given[known] != states[0, known, unit].astype(object)).any():
            cells = states.astype(object) if cells is states else cells
            cells[..., unit] = _as_given(states[..., unit], given, gaps[:, unit])
    result = cells.reshape(filled.shape).view(Filled)
    vars(result).update(vars(filled), _labels=own_labels, _dtypes=dtypes)
    return result
