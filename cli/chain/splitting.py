"""Finding where each step's words end, and which are options and which arguments.

Click's own chain mode cannot: it takes -90 for an option, and allows none after an argument.
"""

import os
import re
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import click

from ...ops.errors import WarpmillError
from ..messages import ContextError, suggestion
from ..settings import OPTIONS
from .commands import STEP_NAMES, command_for
from .help import HELP_WORDS, Argument, StepCommand
from .steps import STANDARD_STREAM, Link
from .values import FACTOR, FILE, is_factor

MAX_STEPS = 1000
GLOBAL_OPTIONS = {option.opts[0]: option for option in OPTIONS}


@dataclass
class Phrase:
    """One step's words, sorted but not yet understood. Options are spelt --name or --name=value."""

    number: int
    command: StepCommand
    words: list[str]
    arguments: list[str] = field(default_factory=list)
    options: list[str] = field(default_factory=list)
    global_options: list[str] = field(default_factory=list)
    unfinished: click.Option | None = None  # the words ended before its value
    wants_help: bool = False

    @property
    def link(self) -> Link:
        return Link(self.number, tuple(self.words))

    @property
    def missing(self) -> Argument | None:
        """The next argument that it needs."""
        return next(iter(self.command.arguments[len(self.arguments) :]), None)

    @property
    def takes_more(self) -> bool:
        return any(argument.nargs < 0 for argument in self.command.arguments)


def split_chain(words: Sequence[str]) -> Iterator[Phrase]:
    rest = deque(words)
    phrase = None
    while rest:
        name = rest.popleft()
        if name not in STEP_NAMES:
            raise _not_a_step(name, phrase)
        phrase = Phrase(phrase.number + 1 if phrase else 1, command_for(name), [name])
        if phrase.number > MAX_STEPS:
            raise WarpmillError(f"a chain may have {MAX_STEPS} steps, and this one has more")
        while rest and _take_next(phrase, rest):
            pass
        yield phrase


def _not_a_step(word: str, last: Phrase | None) -> ContextError:
    advice = "; `warpmill --help` lists the steps"
    # A file that is there may be a second map, which the advice to save would destroy.
    if last and re.search(r"\.[A-Za-z]+$|/$", word) and not os.path.isfile(word):
        advice = f": to write there, say `save {word}`"
    elif last and last.takes_more and not os.path.lexists(word):
        advice = f", and there is no such file{advice}"
    elif last:
        advice = f", and `{last.link}` has all its arguments{advice}"
    return ContextError(
        f"step {last.number + 1 if last else 1} ({word})",
        f"no step is called {word!r}{suggestion(word, STEP_NAMES, advice)}",
    )


def _take_next(phrase: Phrase, rest: deque[str]) -> bool:
    """Returns whether the next word was this step's."""

    def take() -> str:
        phrase.words.append(rest.popleft())
        return phrase.words[-1]

    word = rest[0]
    if word in HELP_WORDS:
        take()
        phrase.wants_help = True
    elif word == "--":
        take()
        if rest and (phrase.missing or phrase.takes_more):
            phrase.arguments.append(take())
    elif word.startswith("--"):
        name, equals, _ = take().partition("=")
        option = _option_called(name, phrase)
        if option.type is FACTOR and not equals:
            word += "=" + (take() if rest and is_factor(rest[0]) else "")
        elif not option.is_flag and not equals:
            if not rest or not _is_value(rest[0], option):
                phrase.unfinished = option
                return True
            word += "=" + take()
        (phrase.options if name in phrase.command.options else phrase.global_options).append(word)
    elif _is_argument(word, phrase):
        phrase.arguments.append(take())
    else:
        return False
    return True


def _option_called(name: str, phrase: Phrase) -> click.Option:
    known = GLOBAL_OPTIONS | phrase.command.options
    if name in known:
        return known[name]
    owners = [step for step in STEP_NAMES if name in command_for(step).options]
    # Another step's option is no misspelling of a global one.
    likely = phrase.command.options if owners else known
    advice = suggestion(name, likely, f": see `warpmill {phrase.command.name} --help`")
    if owners:
        advice += f" ({name} is an option of {', '.join(owners)})"
    with phrase.link.blamed():
        raise WarpmillError(f"{phrase.command.name} has no option {name}{advice}")


def _is_value(word: str, option: click.Option) -> bool:
    """In `--mask save out.png`, the mask's name was forgotten."""
    is_step = option.type is FILE and word in STEP_NAMES and not os.path.lexists(word)
    return not (is_step or word.startswith("--"))


def _is_argument(word: str, phrase: Phrase) -> bool:
    if phrase.missing is None:
        return phrase.takes_more and word not in STEP_NAMES and not _is_unknown_step(word)
    # A step's name is an argument only where it can be a file's name.
    is_file = phrase.command.name == "save" or os.path.lexists(word)
    return word not in STEP_NAMES or (phrase.missing.value.is_file and is_file)


def _is_unknown_step(word: str) -> bool:
    """Taken for a missing input, `blur` would let the other inputs be saved without it."""
    is_bare = word != STANDARD_STREAM and re.fullmatch(r"[\w-]+", word)
    return bool(is_bare) and not os.path.lexists(word)
