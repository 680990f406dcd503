"""Each step's click command. An operation's is generated from its declaration."""

from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Any

import click

from ...ops.borders import BORDERS
from ...ops.declare import OPERATIONS, Operation, Parameter
from .ends import LOAD, SAVE
from .help import Argument, StepCommand
from .steps import Step
from .values import FILE, value_for

STEP_NAMES = ("load", *sorted(OPERATIONS), "save")


@cache
def command_for(name: str) -> StepCommand:
    if name in OPERATIONS:
        return _generated(OPERATIONS[name])
    return {"load": LOAD, "save": SAVE}[name]


def _generated(operation: Operation) -> StepCommand:
    kinds = {parameter.word.kind for parameter in operation.parameters}
    borders = {
        name: rule.drawing
        for name, rule in BORDERS.items()
        if "border" in kinds and (name != "transparent" or "image" in kinds)
    }
    build: Callable[..., Step] = partial(_step, operation)
    params = [*_declared(operation), *_for_files(kinds)]
    return StepCommand(operation.name, build, params, operation.help, operation.example, borders)


def _declared(operation: Operation) -> Iterator[click.Parameter]:
    for parameter in operation.parameters:
        word = parameter.word
        if word.kind == "part":
            continue
        if parameter.positional:
            value = value_for(parameter)
            yield Argument(parameter.name, word.metavar or value.name, value, word.help)
        else:
            yield _option(parameter)


def _option(parameter: Parameter) -> click.Option:
    word, default = parameter.word, parameter.default
    dashed = parameter.name.replace("_", "-")
    if word.kind == "flag":
        names = [f"--no-{dashed}" if default else f"--{dashed}", parameter.name]
        return click.Option(names, is_flag=True, default=None, help=word.help)
    note = "" if default is None or default is False else f"  [default: {default}]"
    return click.Option(
        [f"--{dashed}"],
        type=value_for(parameter),
        metavar=word.metavar or None,
        help=word.help + note,
    )


def _for_files(kinds: set[Any]) -> Iterator[click.Option]:
    """Options that only the command line needs, as Python takes arrays and not files."""
    if "map" in kinds:
        yield click.Option(["--kitti"], is_flag=True, help="The map is a KITTI 16-bit flow PNG.")
    if "camera" in kinds:
        yield click.Option(
            ["--save-camera"], type=FILE, help="Also write the result's camera, as YAML or XML."
        )


def _step(
    operation: Operation,
    number: int,
    words: tuple[str, ...],
    kitti: bool = False,
    save_camera: str | None = None,
    **values: Any,
) -> Step:
    parts = [each.name for each in operation.parameters if each.word.kind == "part"]
    for parameter in operation.parameters:
        if parameter.name in values and parameter.word.kind == "flag":
            values[parameter.name] = not parameter.default
        if parameter.name in values and parameter.word.kind == "geometry":
            values |= zip((parameter.name, *parts), values[parameter.name], strict=True)
    return Step(number, words, values, kitti, save_camera)
