"""How far a batch has come: a bar on a terminal, and now and then a line elsewhere."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

from ..messages import say

_LINE_SECONDS = 5

Advance = Callable[[], None]


def progress(total: int, is_shown: bool) -> AbstractContextManager[Advance]:
    if not is_shown:
        return nullcontext(lambda: None)
    return _bar(total) if sys.stderr.isatty() else nullcontext(_Lines(total).advance)


class _Lines:
    def __init__(self, total: int) -> None:
        self._total, self._count = total, 0
        self._start = self._last = time.monotonic()

    def advance(self) -> None:
        self._count += 1
        now = time.monotonic()
        if now - self._last >= _LINE_SECONDS:
            self._last = now
            rate = self._count / (now - self._start)
            left = (self._total - self._count) / rate
            say(f"{self._count:,} of {self._total:,} files, {rate:.1f} files/s, {left:,.0f} s left")


@contextmanager
def _bar(total: int) -> Iterator[Advance]:
    """While it shows, rich puts what is written to standard error above it."""
    from rich import progress as rich
    from rich.console import Console

    columns = (
        rich.BarColumn(),
        rich.MofNCompleteColumn(),
        rich.TextColumn("{task.fields[rate]:.1f} files/s"),
        rich.TimeRemainingColumn(),
        rich.TextColumn("left"),
    )
    console = Console(stderr=True, markup=False, emoji=False, highlight=False, soft_wrap=True)
    with rich.Progress(*columns, console=console, transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("", total=total, rate=0)
        yield lambda: bar.update(task, advance=1, rate=bar.tasks[0].speed or 0)
