"""Arrays as the engine takes and gives them."""

import re
from collections.abc import Iterator
from itertools import repeat
from numbers import Integral
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Codes: TypeAlias = NDArray[np.uint8]
"""Each cell's place in its unit's spelling."""
Spellings: TypeAlias = list[tuple[str, list[str], int]]
"""The kind, words and length of each run of units that are alike. A numeric unit has no words."""

_WHOLE = re.compile(r"[+-]?\d{1,18}")
_DECIMAL = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")


def plain(array: Any, dtype: Any) -> NDArray[Any]:
    """In the layout that the binding reads."""
    return np.require(array, dtype, ["C", "A", "E"])


def reals(values: Any, what: str) -> Floats:
    """Finite numbers, in an array of any shape."""
    try:
        array = np.asarray(values)
        if array.dtype.kind == "c":
            raise TypeError("these are complex")
        array = plain(array, np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{what} must be real numbers: {error}") from None
    if not np.isfinite(array).all():
        raise ValueError(f"{what} must be finite, but one is {array[~np.isfinite(array)][0]}")
    return array


def shaped(values: Any, what: str, *shape: int) -> Floats:
    array = reals(values, what)
    if array.shape != shape:
        raise ValueError(f"{what} must have the shape {shape}, not {array.shape}")
    return array


def whole(value: Any, what: str, least: int) -> int:
    if not isinstance(value, Integral):
        raise TypeError(f"{what} must be a whole number, not {value!r}")
    if not least <= int(value) < 2**64:
        raise ValueError(f"{what} must be {least} or more, and fit in 64 bits, not {value}")
    return int(value)


def values_of(words: list[str]) -> NDArray[Any]:
    """A unit's states as numbers or booleans, where they were written as such."""
    if words and all(map(_WHOLE.fullmatch, words)):
        numbers = np.array([int(word) for word in words])
        # In a smaller type, a product such as x.T @ x would silently overflow.
        return numbers.astype(np.int32) if abs(numbers).max() < 2**15 else numbers
    if all(map(_DECIMAL.fullmatch, words)):
        return np.array([float(word) for word in words])
    if words == ["False", "True"]:
        return np.array([False, True])
    return np.array(words)


def each_unit(spellings: Spellings) -> Iterator[tuple[str, NDArray[Any]]]:
    """Each unit's kind, and the values of its states."""
    for kind, words, length in spellings:
        yield from repeat((kind, values_of(words)), length)


def spelled(codes: Codes, spellings: Spellings, numbers: Floats | None = None) -> NDArray[Any]:
    """State numbers as the values that the user's data has for them. `numbers` has a column for
    each numeric unit."""
    runs = [(values_of(words), length) for _, words, length in spellings]
    types = {values.dtype for values, _ in runs} or {np.dtype(np.int32)}
    alike = len({dtype.kind.replace("f", "i") for dtype in types}) == 1
    states = np.empty(codes.shape, np.result_type(*types) if alike else object)
    first = 0
    for values, length in runs:
        columns = slice(first, first + length)
        if numbers is None or len(values):
            states[:, columns] = values.astype(states.dtype)[codes[:, columns]]
        else:
            states[:, columns], numbers = numbers[:, :length], numbers[:, length:]
        first += length
    return states
