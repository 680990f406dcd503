"""What the shell may put next, anywhere in a chain."""

from collections.abc import Iterable, Sequence

import click
from click.shell_completion import CompletionItem

from ...ops.errors import WarpmillError
from .commands import STEP_NAMES, command_for
from .splitting import GLOBAL_OPTIONS, split_chain


def complete_chain(
    ctx: click.Context, words: Sequence[str], incomplete: str
) -> list[CompletionItem]:
    try:
        *_, phrase = split_chain([word for word in words if word != "="])  # bash splits --a=b
    except WarpmillError:
        return []
    if phrase.unfinished:
        return phrase.unfinished.shell_complete(ctx, incomplete)
    if incomplete.startswith("-"):
        options = phrase.command.options | GLOBAL_OPTIONS
        return _matching(((name, each.help) for name, each in options.items()), incomplete)
    if phrase.missing:
        return phrase.missing.shell_complete(ctx, incomplete)
    steps = ((name, command_for(name).get_short_help_str(60)) for name in STEP_NAMES[1:])
    matches = _matching(steps, incomplete)
    if phrase.takes_more and not matches:
        return [CompletionItem(incomplete, type="file")]
    return matches


def _matching(named: Iterable[tuple[str, str | None]], start: str) -> list[CompletionItem]:
    return [CompletionItem(name, help=help) for name, help in named if name.startswith(start)]
