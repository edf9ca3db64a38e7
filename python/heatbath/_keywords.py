"""The command's options as keywords: their names, their help, and messages that speak of them."""

import difflib
import re
import sys
import textwrap
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

from heatbath import _native
from heatbath.results import HeatbathWarning

F = TypeVar("F", bound=Callable[..., Any])

_OF_FILES = ("format", "instance", "vartype")
"""They say how a machine's file is read, and a method's machine has been read already."""
KEYWORDS: dict[str, dict[str, str]] = {
    command: {name: text for name, text in options if command == "convert" or name not in _OF_FILES}
    for command, options in _native.keywords()
}
_ELSEWHERE_CALLED = {"n": "count", "size": "count", "n_samples": "count", "random_state": "seed"}
_ANY_KEYWORD = {keyword for options in KEYWORDS.values() for keyword in options}
_SHORT_FLAGS = {"-n": "count", "-o": "output"}
_FLAG = re.compile(
    r"(?<![\w\"/-])(--[a-z][a-z\d-]*|-[no]\b)"
    r"( <[^>]*>(?:\.\.\.)?| (?=[A-Z]+\b|\d|(?:spin|binary|continuous|restarts|anneal|exact)\b))?"
)


def keyword_of(option: str) -> str:
    """`from` is a word of Python's own."""
    return "from_" if option == "from" else option


def check_keyword(command: str, option: str) -> None:
    known = KEYWORDS[command]
    if option in known:
        return
    near = difflib.get_close_matches(_ELSEWHERE_CALLED.get(option, option), known, 1, 0.7)
    if option in _OF_FILES and "maximize" in known:
        hint = "give it to heatbath.load"
    else:
        hint = f"did you mean {keyword_of(near[0])}=?" if near else "help() lists those it has"
    name = "load" if command == "convert" else command
    raise TypeError(f"{name} has no keyword {option!r}; {hint}")


def in_keywords(message: str) -> str:
    """A message of the command's, for someone who wrote `l2=` and not `--l2`."""

    def replace(flag: re.Match[str]) -> str:
        option = _SHORT_FLAGS.get(flag[1], flag[1][2:].replace("-", "_"))
        sign = "" if message.startswith(":", flag.end()) else "="
        return keyword_of(option) + sign if option in _ANY_KEYWORD else flag[0]

    return (
        _FLAG.sub(replace, message).replace("--json has", ".fields has").replace("<DATA>", "data")
    )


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
