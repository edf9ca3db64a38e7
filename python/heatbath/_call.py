"""Calls the command's own code, with keywords for its options and objects for its files."""

import difflib
import json
import os
import re
import sys
import textwrap
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from heatbath import _native
from heatbath._arrays import floats, spelled
from heatbath._cluster import cluster_of
from heatbath._progress import shown
from heatbath.results import HeatbathWarning, Result, Rows

T = TypeVar("T")
R = TypeVar("R", bound=Result)
F = TypeVar("F", bound=Callable[..., Any])

KEYWORDS: dict[str, dict[str, str]] = {
    command: dict(options) for command, options in _native.keywords()
}
_ANY_KEYWORD = {keyword for options in KEYWORDS.values() for keyword in options}
_SHORT_FLAGS = {"-n": "count", "-o": "output"}
_FLAG = re.compile(
    r"(?<![\w\"/-])(--[a-z][a-z\d-]*|-[no]\b)"
    r"( <[^>]*>(?:\.\.\.)?| (?=[A-Z]+\b|\d|(?:spin|binary|continuous|restarts|anneal|exact)\b))?"
)


def keyword_of(option: str) -> str:
    """`from` is a word of Python's own."""
    return "from_" if option == "from" else option


def in_keywords(message: str) -> str:
    """A message of the command's, for someone who wrote `l2=` and not `--l2`."""

    def replace(flag: re.Match[str]) -> str:
        option = _SHORT_FLAGS.get(flag[1], flag[1][2:].replace("-", "_"))
        return f"{keyword_of(option)}=" if option in _ANY_KEYWORD else flag[0]

    return _FLAG.sub(replace, message).replace("`heatbath show` lists", ".names lists")


def warn(message: str) -> None:
    """Blames the user's own line."""
    frame, level = sys._getframe(), 1
    while frame.f_back and Path(frame.f_code.co_filename).parent == Path(__file__).parent:
        frame, level = frame.f_back, level + 1
    warnings.warn(in_keywords(message), HeatbathWarning, stacklevel=level)


@contextmanager
def errors_in_keywords() -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        if type(error) is ValueError:
            error.args = (in_keywords(str(error)),)
        raise


def documented(command: str, *, without: tuple[str, ...] = ()) -> Callable[[F], F]:
    """Adds the command's help on each keyword to a docstring."""

    def add_help(function: F) -> F:
        lines = [
            f"{keyword_of(option)}: {in_keywords(meaning)}"
            for option, meaning in KEYWORDS[command].items()
            if option not in without
        ]
        first, _, rest = (function.__doc__ or "").partition("\n")
        listing = textwrap.indent("\n".join(lines), "    ")
        function.__doc__ = (
            f"{first}\n{textwrap.dedent(rest)}".rstrip() + f"\n\nKeywords:\n{listing}"
        )
        return function

    return add_help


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
        if option not in KEYWORDS[command]:
            near = difflib.get_close_matches(option, KEYWORDS[command], 1)
            hint = f"; did you mean {keyword_of(near[0])}=?" if near else ""
            raise TypeError(f"{command} has no keyword {option!r}{hint}")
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
