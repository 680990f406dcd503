"""From a chain's words to its steps."""

from collections.abc import Sequence
from typing import Any, cast

import click
from click.core import ParameterSource

from ...ops.errors import WarpmillError
from ..settings import OPTIONS
from .splitting import Phrase, split_chain
from .steps import Chain, Link, Load, Save, Step

_GLOBAL = click.Command("warpmill", params=list(OPTIONS), add_help_option=False)


def parse_chain(words: Sequence[str]) -> Chain:
    """Parse `load ...` and the steps after it. `--help` prints and raises click's Exit."""
    links: list[Link] = []
    settings: dict[str, Any] = {}
    for phrase in _phrases(words):
        with phrase.link.blamed():
            _check(phrase)
            values = _parsed(phrase.command, [*phrase.options, "--", *phrase.arguments])
            links.append(phrase.command.build(phrase.number, tuple(phrase.words), **values))
            if phrase.global_options:
                settings |= _parsed(_GLOBAL, phrase.global_options)
    if not links:
        raise WarpmillError("a chain starts with `load INPUT`")
    return Chain(cast(Load, links[0]), cast(tuple[Step | Save, ...], tuple(links[1:])), settings)


def _phrases(words: Sequence[str]) -> list[Phrase]:
    phrases = []
    for phrase in split_chain(words):
        if phrase.wants_help:
            command = phrase.command
            click.echo(command.get_help(click.Context(command, **command.context_settings)))
            raise click.exceptions.Exit
        phrases.append(phrase)
    return phrases


def _check(phrase: Phrase) -> None:
    if (phrase.number == 1) != (phrase.command.name == "load"):
        raise WarpmillError("a chain has one `load INPUT...`, at its start")
    if phrase.unfinished:
        raise WarpmillError(f"{phrase.unfinished.opts[0]} needs a value")
    if phrase.missing:
        raise WarpmillError(f"{phrase.missing.metavar} is missing. {phrase.missing.about}")


def _parsed(command: click.Command, words: list[str]) -> dict[str, Any]:
    try:
        return given_values(command.make_context(command.name, words))
    except click.BadParameter as error:
        parameter = error.param
        is_option = isinstance(parameter, click.Option)
        name = parameter and (parameter.opts[0] if is_option else parameter.metavar)
        raise WarpmillError(f"{name}: {error.message}") from error
    except click.UsageError as error:
        raise WarpmillError(error.format_message()) from error


def given_values(ctx: click.Context) -> dict[str, Any]:
    """Only what was typed, so that each default is declared in one place."""
    return {
        name: value
        for name, value in ctx.params.items()
        if ctx.get_parameter_source(name) is ParameterSource.COMMANDLINE
    }
