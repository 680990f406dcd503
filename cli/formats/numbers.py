"""Matrices, boxes and indices given as a file: an array, JSON, or rows of text."""

import re

import numpy as np

from ...ops.errors import WarpmillError
from .picture import ReadOptions
from .reading import format_in, read_file
from .source import Source, opened, read_text

_MAX_TEXT_BYTES = 64 << 20
_NUMBER = re.compile(r"[-+]?+(?:(?:\d++\.?+\d*+|\.\d++)(?:e[-+]?\d++)?|inf|nan)", re.I | re.A)
_BEGINS_AS_NUMBER = re.compile(r"\W*+\d|[-+]?+(?:inf|nan)$", re.I)  # unlike a heading's words
_QUOTED_DECIMAL_COMMA = re.compile(r'"[-+]?+\d++,\d++(?:e[-+]?+\d++)?+"', re.I)
_SEPARATOR = re.compile(r"\s*+[,;]\s*+|\s++")
_COMMENT = re.compile(r"#(?!N/A|[A-Z/0]++[!?]).*")  # a spreadsheet's #DIV/0! is a lost value
_CORNER = re.compile(r"[xy]_?(?:[012]|min|max)")


def read_numbers(path: Source) -> np.ndarray:
    """Arrays and JSON keep their shape. Text is f64 rows; one row or one column has one axis."""
    with opened(path) as file:
        if format_in(file) is not None:
            return read_file(file, ReadOptions()).pixels
        text = read_text(file, _MAX_TEXT_BYTES, "a text file of numbers")
        numbers = _from_json(text)
        if numbers is None:
            numbers = _from_rows(text)
        if numbers.size == 0:
            raise WarpmillError("it holds no numbers")
        return numbers


def _from_json(text: str) -> np.ndarray | None:
    import json

    try:
        value = json.loads(text, parse_int=float)
    except ValueError, RecursionError:
        return None
    try:
        numbers = np.array(value, ndmin=1)
        if numbers.dtype.kind == "f":
            return numbers
    except ValueError:
        pass
    raise WarpmillError("the JSON must be a list of numbers, or lists of them of equal length")


def _from_rows(text: str) -> np.ndarray:
    rows: list[list[float]] = []
    for number, line in enumerate(text.splitlines(), 1):
        # Brackets are what printing a matrix leaves around its rows.
        for part in _COMMENT.sub("", line).replace("[", " ").split("]"):
            content = part.replace('"', "").strip().rstrip(",; \t")
            if not content:
                continue
            if found := _QUOTED_DECIMAL_COMMA.search(part):
                raise WarpmillError(f"line {number} has {found[0]}: write decimals with a point")
            if not rows and _is_heading(words := _SEPARATOR.split(content)):
                _check_titles([word.lower() for word in words])
                continue
            rows.append(_row(content, number))
            if len(rows[-1]) != len(rows[0]):
                raise WarpmillError(
                    f"line {number} has {len(rows[-1])} numbers, "
                    f"and the first row has {len(rows[0])}"
                )
    return np.atleast_1d(np.array(rows).squeeze())


def _is_heading(words: list[str]) -> bool:
    return not any(map(_BEGINS_AS_NUMBER.match, words))


def _check_titles(titles: list[str]) -> None:
    """Columns are taken by position, so a heading of box corners must not say otherwise."""
    if len(titles) != 4 or not all(map(_CORNER.fullmatch, titles)):
        return
    corners = [title.replace("min", "0").replace("max", "1") for title in titles]
    x0, x1, y0, y1 = sorted(corners)
    if corners != [y0, x0, y1, x1]:
        raise WarpmillError(
            f"its columns are {','.join(titles)}: put them in the order y0,x0,y1,x1"
        )


def _row(content: str, line: int) -> list[float]:
    if len({separator.strip() for separator in _SEPARATOR.findall(content)}) > 1:
        raise WarpmillError(
            f"line {line} mixes separators: write decimals with a point, and one row a line"
        )
    words = _SEPARATOR.split(content)
    for word in words:
        if not _NUMBER.fullmatch(word):
            raise WarpmillError(f"line {line} has {word[:40]!r} where a number should be")
    return [float(word) for word in words]
