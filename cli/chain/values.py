"""From a word to a value: one parser for each kind of parameter."""

import re
from collections.abc import Callable, Sequence
from typing import Any

import click

from ...ops.borders import BORDERS
from ...ops.conversion import parse_dtype
from ...ops.declare import Parameter
from ...ops.engine.dtypes import NUMPY
from ...ops.errors import WarpmillError
from ..messages import suggestion

_WHOLE = re.compile(r"[-+]?[0-9]{1,20}")
_NUMBER = re.compile(r"[-+]?(([0-9]+\.?[0-9]*|\.[0-9]+)(e[-+]?[0-9]+)?|inf|infinity|nan)", re.I)
_GEOMETRY = re.compile(r"([0-9x,]+)(?:(?:\+|(?=-))(-?[0-9]+)(?:\+|(?=-))(-?[0-9]+))?")


class Value(click.ParamType):
    """A click type around a function of one word. `names` are what the shell may complete."""

    def __init__(
        self,
        metavar: str,
        parse: Callable[[str], Any],
        names: Sequence[str] = (),
        is_file: bool = False,
    ) -> None:
        self.name, self.parse, self.names, self.is_file = metavar, parse, names, is_file

    def get_metavar(self, param: click.Parameter, ctx: click.Context) -> str:
        return self.name

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        try:
            return self.parse(value)
        except WarpmillError as error:
            self.fail(str(error), param, ctx)

    def shell_complete(
        self, ctx: click.Context, param: click.Parameter, incomplete: str
    ) -> list[Any]:
        from click.shell_completion import CompletionItem

        if self.is_file:
            return [CompletionItem(incomplete, type="file")]
        return [CompletionItem(name) for name in self.names if name.startswith(incomplete)]


def option(name: str, value: Value | None, help: str, metavar: str | None = None) -> click.Option:
    """With no value, a flag."""
    is_flag = value is None
    return click.Option([name], type=value, is_flag=is_flag, help=help, metavar=metavar)


def whole(word: str) -> int:
    if not _WHOLE.fullmatch(word):
        raise WarpmillError(f"expected a whole number, not {word!r}")
    return int(word)


def is_number(word: str) -> bool:
    return word.isascii() and _NUMBER.fullmatch(word) is not None


def number(word: str) -> float:
    """A whole number stays an int, since a float cannot hold every i64."""
    if not is_number(word):
        raise WarpmillError(f"expected a number, not {word!r}")
    return int(word) if _WHOLE.fullmatch(word) else float(word)


def _listed(parse: Callable[[str], Any], word: str) -> Any:
    return tuple(parse(part.strip()) for part in word.split(",")) if "," in word else parse(word)


def wholes(word: str) -> int | tuple[int, ...]:
    return _listed(whole, word)


def numbers(word: str) -> float | tuple[float, ...]:
    return _listed(number, word)


def size(word: str) -> int | tuple[int, ...]:
    """In axis order, so WxH gives the height first."""
    if match := re.fullmatch(r"([0-9]+)x([0-9]+)", word):
        return whole(match[2]), whole(match[1])
    if not re.fullmatch(r"[-+0-9, ]+", word):
        raise WarpmillError(
            f"expected WIDTHxHEIGHT, one number or a comma list in axis order, not {word!r}"
        )
    return wholes(word)


def geometry(word: str) -> tuple[int | None, ...]:
    """Width, height, x and y."""
    if match := _GEOMETRY.fullmatch(word):
        sides = size(match[1])
        sides = (sides, sides) if isinstance(sides, int) else sides
        if len(sides) == 2:
            corner = (whole(match[2]), whole(match[3])) if match[2] else (None, None)
            return *sides[::-1], *corner
    raise WarpmillError(f"expected WxH or WxH+X+Y, such as 640x480+10+20, not {word!r}")


def is_factor(word: str) -> bool:
    return all(map(is_number, word.split("/", 1)))


def factor(word: str) -> float | bool:
    """A number or a fraction; True if there is none."""
    if not word:
        return True
    above, slash, below = word.partition("/")
    if slash and number(below) == 0:
        raise WarpmillError(f"{word} divides by zero")
    return number(above) / number(below) if slash else number(above)


def file_name(word: str) -> str:
    if not word or "\0" in word:
        raise WarpmillError(f"expected a file's name, not {word!r}")
    return word


def matrix(word: str) -> tuple[float, ...] | str:
    """Numbers, or else the name of their file."""
    parts = [part.strip() for part in word.split(",")]
    if is_number(parts[0]) and (len(parts) == 1 or is_number(parts[1])):
        return tuple(map(number, parts))
    return file_name(word)


def _one_of(names: Sequence[str], word: str) -> str:
    if word not in names:
        raise WarpmillError(f"{word!r} is not one of {', '.join(names)}{suggestion(word, names)}")
    return word


def choice(names: Sequence[str]) -> Value:
    return Value("|".join(names), lambda word: _one_of(names, word), names)


def whole_in(least: int, most: float = float("inf")) -> Value:
    def parse(word: str) -> int:
        if not least <= whole(word) <= most:
            wanted = f"at least {least}" if most == float("inf") else f"{least} to {most}"
            raise WarpmillError(f"expected {wanted}, not {word}")
        return int(word)

    return Value("N", parse)


def border(word: str) -> str:
    return ",".join(_one_of(tuple(BORDERS), name) for name in word.split(","))


FILE = Value("FILE", file_name, is_file=True)
DTYPE = Value("DTYPE", parse_dtype, tuple(NUMPY))
FACTOR = Value("[FACTOR]", factor)

_BY_KIND = {
    "int": Value("N", whole),
    "number": Value("NUMBER", number),
    "numbers": Value("V,...", numbers),
    "size": Value("SIZE", size),
    "pads": Value("PADS", wholes),
    "border": Value("BORDER", border, tuple(BORDERS)),
    "dtype": DTYPE,
    "scale": FACTOR,
    "geometry": Value("WxH+X+Y", geometry),
    "matrix": Value("MATRIX", matrix, is_file=True),
    **dict.fromkeys(("array", "image", "map", "camera", "output"), FILE),
}


def value_for(parameter: Parameter) -> Value:
    """The type of any parameter that takes a word."""
    kind, names = parameter.word.kind, parameter.word.also
    if kind == "choice":
        return choice(parameter.choices)
    usual = _BY_KIND[kind]
    if not names:
        return usual

    def parse(word: str) -> Any:
        try:
            return word if word in names else usual.parse(word)
        except WarpmillError as error:
            others = suggestion(word, names, f"; it may also be {', '.join(names)}")
            raise WarpmillError(f"{error}{others}") from error

    return Value("|".join((usual.name, *names)), parse, names)
