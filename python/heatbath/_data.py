"""Arrays, sparse matrices, data frames and sequences, as cells that are read like a file's."""

import math
import os
from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from heatbath import _native
from heatbath._arrays import Spellings, each_unit, plain, reals, values_of
from heatbath._frames import aligned, encoded, index_of, is_one_row, labelled_columns
from heatbath.results import Rows

Data: TypeAlias = Any
"""An array, a list of rows, a sparse matrix, a data frame, a dictionary of columns, aligned
sequences in a list or a dictionary, or the path of a file."""

_TABLES = ("data", "cues", "sequence", "valid")
_OWN_READING = ("threshold", "categorical", "levels", "real")
_WEIGHTS = ("weights", "sampling_weights")


def _columns(
    labels: Any, columns: Any, machine: _native.Machine | None, spellings: Spellings | None = None
) -> _native.Cells:
    """With `spellings`, the columns are a machine's units, and the ordered ones stay so."""
    names = None if labels is None else [str(label) for label in labels]
    if names and machine is not None:
        _check_numbers(names, machine)
    coded = [encoded(column) for column in columns]
    for place, (kind, states) in enumerate(each_unit(spellings or [])):
        if kind == "ordered" and states.dtype.kind == "U":
            coded[place] = (*coded[place][:2], states.tolist(), True)
    return _native.Cells.of_columns(names, coded)


def _check_numbers(names: list[str], machine: _native.Machine) -> None:
    """Labels that are some of the machine's numbers and some others would go by position. That is
    right only for a frame that was given no labels, and so counts from 0."""
    hidden = set(machine.hidden())
    units = {name for place, name in enumerate(machine.names()) if place not in hidden}
    strays, lacking = set(names) - set(machine.names()), units - set(names)
    is_unlabelled = names == [str(place) for place in range(len(names))]
    are_numbers = all(name.isdigit() for name in {*names, *units})
    if are_numbers and strays and lacking and lacking != units and not is_unlabelled:
        raise ValueError(
            f"the data has a column {min(strays)} but none for the machine's unit {min(lacking)}; "
            "relabel its columns, or give its .to_numpy() to go by position"
        )


def _dense(matrix: Any) -> NDArray[Any]:
    if math.prod(matrix.shape) > _native.MAX_CELLS:
        size = " × ".join(map(str, matrix.shape))
        raise ValueError(f"{size} cells are more than the {_native.MAX_CELLS} allowed")
    matrix = matrix.tocoo(copy=True)
    matrix.sum_duplicates()
    small = np.isin(matrix.data, (-1, 0, 1)).all() and matrix.dtype != bool
    dense: NDArray[Any] = (matrix.astype(np.int8) if small else matrix).toarray()
    return dense


def _are_probabilities(array: NDArray[Any], machine: _native.Machine | None) -> bool:
    if array.dtype.kind != "f" or (array < 0).any() or (array > 1).any():
        return False
    states = [values_of(words) for _, words, _ in machine.spellings()] if machine else []
    return _has_fractions(array) and not any(map(_has_fractions, states))


def _has_fractions(array: NDArray[Any]) -> bool:
    return array.dtype.kind == "f" and bool(((array > 0) & (array < 1)).any())


def _array(data: Any, machine: _native.Machine | None, as_written: bool) -> _native.Cells:
    if np.ma.is_masked(data):
        data = np.where(data.mask, np.nan if data.dtype.kind in "biuf" else None, data.data)
    try:
        array = _dense(data) if hasattr(data, "tocoo") else np.asarray(data)
    except ValueError as error:
        if "inhomogeneous" not in str(error):
            raise
        raise ValueError("the data's rows must all have one length") from None
    if array.ndim == 1 and machine is not None:
        array = array[None]
    if array.ndim < 2:
        raise ValueError(f"the data needs rows and columns, but its shape is {array.shape}")
    if array.ndim == 2 and (array.dtype.kind in "OUST" or (machine and machine.integers())):
        return _columns(None, (array.astype(str) if array.dtype.kind == "S" else array).T, machine)
    if array.dtype.kind not in "biuf":
        raise ValueError(f"cells of the type {array.dtype} are neither states nor probabilities")
    if not as_written and array.dtype.kind == "f" and np.isinf(array).any():
        raise ValueError("an infinite cell is neither a state nor a probability")
    if not as_written and _are_probabilities(array, machine):
        if np.isnan(array).any():
            raise ValueError("probabilities cannot have gaps; give real= or threshold=")
        return _native.Cells.of_levels(plain(np.rint(255 * array), np.uint8))
    if array.dtype.kind == "f" and array.itemsize not in (4, 8):
        array = array.astype(np.float64)
    raw = np.ascontiguousarray(array).reshape(-1).view(np.uint8)
    return _native.Cells.of_array(raw, array.dtype.str, array.shape)


def _sequences(data: Any, machine: _native.Machine | None) -> list[tuple[str, str]] | None:
    if not isinstance(data, Mapping | list | tuple) or hasattr(data, "tocoo") or not data:
        return None
    records = list(data.items() if isinstance(data, Mapping) else enumerate(data, 1))
    if not all(isinstance(sequence, str) for _, sequence in records):
        return None
    # For any other machine, these are the words of one row.
    if machine is not None and not machine.is_of_sequences():
        return None
    if machine is not None and all(len(word) == 1 for _, word in records):
        return None
    return [(str(name), sequence) for name, sequence in records]


def cells(data: Data, machine: _native.Machine | None, as_written: bool = False) -> _native.Cells:
    """Unless `as_written`, an array with fractions between 0 and 1 holds probabilities."""
    if records := _sequences(data, machine):
        return _native.Cells.of_sequences(records)
    if isinstance(data, Rows) and data.names and data.ndim == 2:
        numbered = data.names == [str(number + 1) for number in range(data.shape[1])]
        if not numbered and (as_written or not _are_probabilities(data, machine)):
            return _columns(data.names, np.asarray(data).T.tolist(), machine, data._spellings)
    if table := labelled_columns(data):
        if machine is None and hasattr(data, "items") and is_one_row(data):
            raise ValueError("the data needs rows and columns, but this is a single list")
        return _columns(*table, machine)
    return _array(data, machine, as_written)


def convert_tables(given: dict[str, Any], machine: _native.Machine | None) -> None:
    """Replaces each table among a call's keywords by cells, unless it is a path. Weights that are
    not a column's name belong to the first."""
    tables = [keyword for keyword in _TABLES if keyword in given]
    if not tables:
        return
    as_written = any(given.get(keyword) is not None for keyword in _OWN_READING)
    as_written |= machine is not None and machine.reads_numbers()
    weights = {
        keyword: given.pop(keyword) for keyword in _WEIGHTS if np.ndim(given.get(keyword, 0))
    }
    for keyword in tables:
        data = given[keyword]
        if not isinstance(data, str | os.PathLike | None):
            given[keyword] = cells(data, machine, as_written)
            index = None if given.get("transpose") else index_of(data)
            for name, numbers in weights.items():
                numbers = reals(aligned(numbers, index, f"{name}="), f"{name}=")
                given[keyword].set_weights(numbers, name == "sampling_weights")
        elif weights:
            raise ValueError(f"a list of {min(weights)}= needs data in memory; or name a column")
        weights = {}


def within_bounds(rows: Data, machine: _native.Machine) -> tuple[Data, Any]:
    """The rows with each integer moved into its bounds, and which of them that changed."""
    bounds = dict(machine.integers())
    if not bounds:
        return rows, False
    labels, columns = labelled_columns(rows) or (
        getattr(rows, "names", None) or machine.visible_variables(),
        list(np.atleast_2d(np.asarray(rows, object)).T),
    )
    if len(labels) != len(columns):
        return rows, False
    table, outside = dict(zip(labels, columns, strict=True)), np.False_
    for label in labels:
        if str(label) in bounds:
            given = np.asarray(table[label])
            table[label] = np.clip(given, *bounds[str(label)])
            outside = outside | (table[label] != given)
    return table, outside
