"""The types of keywords that several commands take."""

import os
from collections.abc import Iterable, Mapping
from typing import Any, Literal, TypeAlias

Path: TypeAlias = str | os.PathLike[str]
Columns: TypeAlias = str | int | Iterable[str | int]
"""Names; columns without a header are 1, 2, …."""
Weights: TypeAlias = str | int | Iterable[float]
"""A column's name, or a number for each row."""
States: TypeAlias = str | Mapping[Any, Any] | Iterable[Any]
"""States by unit, as in `{"a": 1, "b": -1}`, or one for each unit in order."""
Identity: TypeAlias = float | str | Literal[False]
"""A share such as 0.8 or "80%", or "off"."""
Device: TypeAlias = Literal["cpu", "gpu"]
