"""Data frames and the like: their labels, their index, and their order of categories."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from heatbath._arrays import Floats, plain
from heatbath.results import Rows


def is_one_row(data: Any) -> bool:
    if isinstance(data, Mapping) and not hasattr(data, "ndim"):
        return all(np.ndim(value) == 0 for value in data.values())
    if hasattr(data, "ndim"):
        return bool(data.ndim == 1)
    return isinstance(data, list | tuple) and all(map(np.isscalar, data[:1]))


def index_of(data: Any) -> Any:
    """The pandas index of a table's rows, if it has one."""
    if isinstance(data, dict) and not hasattr(data, "ndim"):
        return next((column.index for column in data.values() if hasattr(column, "iloc")), None)
    has_index = isinstance(data, Rows) or hasattr(data, "iloc")
    return data.index if has_index and data.ndim == 2 else None


def aligned(values: Any, index: Any, what: str) -> Any:
    """A Series in the order of the data's index. Anything else goes by position."""
    if index is None or not hasattr(values, "iloc") or values.index.equals(index):
        return values
    lacking = index[~index.isin(values.index)]
    if len(lacking) or not values.index.is_unique:
        fault = f"lacks the data's row {lacking.tolist()[0]!r}" if len(lacking) else "has repeats"
        raise ValueError(f"the index of {what} {fault}; give its .to_numpy() to go by position")
    return values.reindex(index)


def labelled_columns(data: Any) -> tuple[list[Any], list[Any]] | None:
    """The labels and the columns of a table or row that has labels."""
    if hasattr(data, "items") and not hasattr(data, "tocoo"):
        labels, columns = [label for label, _ in data.items()], [part for _, part in data.items()]
        if is_one_row(data):
            return labels, [[cell] for cell in columns]
        index = index_of(data)
        return labels, [aligned(column, index, "a column") for column in columns]
    if isinstance(data, np.ndarray) and data.dtype.names:
        return list(data.dtype.names), [data[name] for name in data.dtype.names]
    if hasattr(data, "columns"):
        labels = list(getattr(data, "column_names", data.columns))
        return labels, [data[label] for label in labels]
    return None


def with_column(data: Any, cells: Any, what: str) -> tuple[dict[Any, Any], str]:
    """A table's columns with one more, and the name of that one."""
    if (table := labelled_columns(data)) is None:
        if np.ndim(data) != 2 or hasattr(data, "tocoo"):
            raise ValueError(f"a list of {what} needs a frame or a dense array; or name a column")
        labels = getattr(data, "names", None) or range(1, np.shape(data)[1] + 1)
        table = list(labels), np.ma.asarray(data).T.tolist()
    columns, name = dict(zip(*table, strict=True)), str(getattr(cells, "name", None) or "group")
    if len(columns) < len(table[0]):
        raise ValueError("two of the data's columns have one label; rename one")
    if len(cells := aligned(cells, index_of(data), what)) != len(table[1][0]):
        raise ValueError(f"{what} has {len(cells)} values for {len(table[1][0])} rows")
    # One of the frame's own columns stands for its name.
    if name in columns and hasattr(cells, "equals") and cells.equals(columns[name]):
        return columns, name
    while name in map(str, columns):
        name += "_"
    return columns | {name: cells}, name


def _declared(column: Any) -> tuple[Iterable[Any], bool]:
    """Its categories, if it has any, and whether they are said to rise."""
    dtype = getattr(column, "dtype", None)
    if hasattr(dtype, "ordered"):
        categories, are_ordered = column.dtype.categories, column.dtype.ordered
        if are_ordered or not categories.is_monotonic_increasing:
            return categories.to_numpy(), are_ordered
        # pandas sorts them by itself, so all that they tell is that numbers are mere codes.
        used = categories[categories.isin(column.unique())]
        return used.to_numpy() if used.dtype.kind in "iuf" and len(used) > 2 else [], False
    if type(dtype).__name__ == "Enum":
        return list(column.dtype.categories), True
    if getattr(getattr(column, "type", None), "ordered", False):
        return list(column.combine_chunks().dictionary.to_pylist()), True
    return [], False


def encoded(column: Any) -> tuple[list[str] | Floats, NDArray[np.uint32], list[str], bool]:
    """A column's different words, of which the first is a gap, each cell's place among them, the
    states that it declares, and whether those rise. Floats are given as such, without the gap."""
    places = {"": 0}

    def coded(cells: Iterable[Any]) -> NDArray[np.uint32]:
        words = ("" if cell is None else str(cell) for cell in cells)
        return plain([places.setdefault(word, len(places)) for word in words], np.uint32)

    if hasattr(column, "factorize"):
        codes, values = column.factorize()
        if values.dtype == np.float64:
            return plain(values, np.float64), plain(codes + 1, np.uint32), [], False
        cells = coded([None, *values.to_numpy()])[codes + 1]
    elif np.ndim(column) != 1:
        raise ValueError("each column of the data must be a list of cells")
    else:
        cells = coded(column.to_pylist() if hasattr(column, "to_pylist") else column)
    states, are_ordered = _declared(column)
    return list(places), cells, [str(state) for state in states], are_ordered
