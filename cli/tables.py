"""Tables for people to read."""

from collections.abc import Iterable, Sequence
from typing import TextIO

from .messages import printable

_UNWRAPPED = 10_000


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]], file: TextIO) -> None:
    """A cell is plain text, and None is an empty one. Only a terminal gets wrapped lines."""
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    table = Table(*(Column(each, overflow="fold") for each in headings), box=None, pad_edge=False)
    for row in rows:
        table.add_row(*(Text("" if cell is None else printable(str(cell))) for cell in row))
    console = Console(file=file, width=None if file.isatty() else _UNWRAPPED)
    with console.capture() as drawn:  # left to write it, rich would exit on a closed pipe
        console.print(table)
    file.write("".join(f"{line.rstrip()}\n" for line in drawn.get().splitlines()))
