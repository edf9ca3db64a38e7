"""Calls the command's own code, with keywords for its options and objects for its files."""

import json
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from heatbath import _native
from heatbath._arrays import floats, spelled
from heatbath._cluster import cluster_of
from heatbath._keywords import check_keyword, errors_in_keywords, in_keywords, keyword_of, warn
from heatbath._progress import shown
from heatbath.results import Result, Rows

T = TypeVar("T")
R = TypeVar("R", bound=Result)


@dataclass
class Outcome:
    fields: dict[str, Any]
    summary: str
    products: dict[str, Any]

    def filling(self, result: R) -> R:
        result._take(self.fields, self.summary, self.products)
        return result

    def rows(self, kind: type[R], source: Any = None) -> R:
        """The command's table, with everything else as its attributes."""
        table = self.products.pop("table")
        copies = self.fields.get("imputations")
        rows = (table.reshape(copies, -1, table.shape[1]) if copies else table).view(kind)
        is_frame = hasattr(source, "iloc") and source.ndim == 2
        index = source.index if is_frame and len(source) == rows.shape[-2] else None
        vars(rows).update(names=table.names, index=index)
        result: R = self.filling(rows)
        return result


def _product(kind: str, *parts: Any) -> Any:
    if kind in ("machine", "words"):
        return parts[0]
    if kind == "series":
        return floats(parts[0])
    names = parts[0]
    array = spelled(*parts[1:]) if kind == "states" else floats(parts[1]).reshape(-1, len(names))
    rows = array.view(Rows)
    rows.names = names
    return rows


def _word(value: Any) -> str:
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        return str(int(value))
    return str(value)


def _words(value: Any) -> bool | str | list[str]:
    if isinstance(value, bool | np.bool_):
        return bool(value)
    if hasattr(value, "items"):
        return [f"{name}={state}" for name, state in value.items()]
    if isinstance(value, str) or not np.iterable(value):
        return _word(value)
    return [_word(item) for item in value]


def call(command: str, given: Mapping[str, Any], finish: Callable[[Outcome], T]) -> T:
    """Runs a command. After Ctrl-C, the best result so far is the exception's `result`."""
    options = {("from" if key == "from_" else key): value for key, value in given.items()}
    progress, client = options.pop("progress", None), options.pop("client", None)
    words: dict[str, bool | str | list[str]] = {}
    held: dict[str, _native.Machine | _native.Cells] = {}
    for option, value in options.items():
        check_keyword(command, option)
        if isinstance(value, _native.Machine | _native.Cells):
            words[option] = f"<{keyword_of(option)}>"
            held[f"<{keyword_of(option)}>"] = value
        elif value is not None:
            words[option] = _words(value)
    with shown(progress) as display, cluster_of(client) as cluster, errors_in_keywords():
        fields, summary, notes, products, stop = _native.call(
            command, words, held, display, cluster
        )
    outcome = Outcome(
        json.loads(fields),
        in_keywords(summary),
        {name: _product(*product) for name, product in products.items()},
    )
    outcome.fields["warnings"] = [in_keywords(line) for line in outcome.fields["warnings"]]
    for message in [*notes, *outcome.fields["warnings"]]:
        warn(message)
    if stop is not None:
        vars(stop)["result"] = finish(outcome)
        raise stop
    return finish(outcome)
