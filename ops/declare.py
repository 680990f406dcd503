"""Declaring an operation once, for Python, the command line, the help and the test sweeps."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, wraps
from typing import Any, Literal, get_args, get_origin

import numpy as np

from .errors import WarpmillError
from .tensors import Tensor
from .tracing import not_a_tensor, traced

Kind = Literal[
    "choice",  # one of the annotation's Literal values
    "flag",
    "int",
    "number",
    "numbers",  # one, or a comma list
    "size",  # WxH, one number, or a comma list in axis order; Python gets axis order
    "pads",  # one whole number, or a comma list
    "border",  # one name, or X,Y
    "dtype",
    "scale",  # a flag, or a number
    "geometry",  # WxH+X+Y, which gives width, height, x and y
    "part",  # set by another parameter's word
    "array",  # a file of numbers
    "image",  # a file in any format that `load` reads
    "map",  # a file in any of the map formats
    "matrix",  # a comma list, or a file of numbers
    "camera",  # a calibration file
    "output",  # in Python a flag that adds a second result; on the command line, that one's file
]
_ARRAY_KINDS = frozenset({"array", "image", "map", "matrix"})


@dataclass(frozen=True)
class Word:
    """How a parameter is given on the command line. `also` lists names that may replace a value."""

    kind: Kind
    help: str
    metavar: str = ""
    also: tuple[str, ...] = ()


@dataclass(frozen=True)
class Parameter:
    name: str
    word: Word
    positional: bool
    default: Any  # inspect.Parameter.empty if it is required
    choices: tuple[str, ...]


@dataclass
class Operation:
    function: Callable[..., Any]
    example: str  # a command that runs in the repository's root
    reads_values: bool  # of its array arguments, on the host

    @property
    def name(self) -> str:
        """The step's name."""
        return self.function.__name__.replace("_", "-")

    @property
    def help(self) -> str:
        return inspect.getdoc(self.function) or ""

    @cached_property
    def parameters(self) -> tuple[Parameter, ...]:
        """All but the source. The command line gives a parameter with a default as an option."""
        _, *others = inspect.signature(self.function).parameters.values()
        return tuple(_parameter(each) for each in others)


OPERATIONS: dict[str, Operation] = {}


def _parameter(declared: inspect.Parameter) -> Parameter:
    python_type, word = get_args(declared.annotation)
    members = (python_type, *get_args(python_type))
    choices = [name for each in members if get_origin(each) is Literal for name in get_args(each)]
    positional = declared.default is inspect.Parameter.empty
    return Parameter(declared.name, word, positional, declared.default, tuple(choices))


def operation[**P, R](
    example: str, reads_values: bool = False
) -> Callable[[Callable[P, R]], Callable[P, R]]:
    """Register a function of (source tensor, annotated parameters...) as a step.

    The function is `traced`, unless it needs the values of its array arguments.
    """

    def declare(function: Callable[P, R]) -> Callable[P, R]:
        @wraps(function)
        def checked(*args: P.args, **kwargs: P.kwargs) -> R:
            _check_source(args[0] if args else kwargs.get("src"))
            for place, parameter in enumerate(declared.parameters, 1):
                if place < len(args):
                    _check_argument(parameter, args[place])
                elif parameter.name in kwargs:
                    _check_argument(parameter, kwargs[parameter.name])
            return function(*args, **kwargs)

        declared = Operation(checked if reads_values else traced(checked), example, reads_values)
        OPERATIONS[declared.name] = declared
        return declared.function

    return declare


def _check_source(src: Any) -> None:
    if not isinstance(src, Tensor):
        raise not_a_tensor()
    if not src.form.stage.size:
        raise WarpmillError(f"the input is empty: its shape is {src.shape}")


def _check_argument(parameter: Parameter, value: Any) -> None:
    """What the word's kind alone decides. The operation checks the rest."""
    name, kind = parameter.name, parameter.word.kind
    if value is parameter.default or kind in _ARRAY_KINDS:
        return
    if kind == "choice":
        if not isinstance(value, str) or value not in parameter.choices:
            raise WarpmillError(f"{name} is one of {', '.join(parameter.choices)}, not {value!r}")
    elif kind in ("flag", "output"):
        if not isinstance(value, int | np.bool_ | np.integer):
            raise WarpmillError(f"{name} is True or False, not {value!r}")
    elif isinstance(value, Tensor):
        raise WarpmillError(f"{name} takes one value or a flat list, not an array of {value}")
