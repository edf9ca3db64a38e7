"""A line of progress, in a terminal or a notebook."""

import importlib
import shutil
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeAlias

Figure: TypeAlias = tuple[str, float] | None
Display: TypeAlias = Callable[[str, float, Figure], object]
Progress: TypeAlias = bool | Display | None

FIRST_DRAW_SECONDS = 0.4
REDRAW_SECONDS = 0.2
BAR_WIDTH = 30


def _in_notebook() -> bool:
    ipython = sys.modules.get("IPython")
    return ipython is not None and hasattr(ipython.get_ipython(), "kernel")


class _Bar:
    def __init__(self) -> None:
        self._started = time.monotonic()
        self._next_draw = self._started + FIRST_DRAW_SECONDS
        self._drawn = 0
        self._cell: Any = None

    def __call__(self, stage: str, fraction: float, figure: Figure) -> None:
        now = time.monotonic()
        if now >= self._next_draw:
            self._next_draw = now + REDRAW_SECONDS
            bar = ("█" * round(fraction * BAR_WIDTH)).ljust(BAR_WIDTH, "░")
            watched = f" {figure[0]} {figure[1]:.7g}" if figure else ""
            self._draw(f"{stage} {bar} {fraction:4.0%} {now - self._started:.0f}s{watched}")

    def clear(self) -> None:
        if self._drawn:
            self._draw("")

    def _draw(self, line: str) -> None:
        if not _in_notebook():
            line = line[: shutil.get_terminal_size().columns - 1]
            print(f"\r{line.ljust(self._drawn)}\r", end="", file=sys.stderr, flush=True)
        elif self._cell:
            self._cell.update({"text/plain": line}, raw=True)
        else:
            show = importlib.import_module("IPython.display").display
            self._cell = show({"text/plain": line}, raw=True, display_id=True)
        self._drawn = len(line)


@contextmanager
def shown(progress: Progress) -> Iterator[Display | None]:
    """What the engine reports to. By default there is a bar only where someone can see it."""
    if progress is None:
        progress = _in_notebook() or (sys.stderr is not None and sys.stderr.isatty())
    if callable(progress) or not progress:
        yield progress if callable(progress) else None
        return
    bar = _Bar()
    try:
        yield bar
    finally:
        bar.clear()
