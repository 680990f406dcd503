"""Plain messages, in which a user's text stays text."""

import sys
from collections.abc import Iterable

from ..ops.errors import WarpmillError

# What a user's input or machine can cause. Anything else is our fault, and keeps its traceback.
FAILURES = (WarpmillError, OSError, MemoryError)


class ContextError(WarpmillError):
    """A failure with lines of context above its cause."""

    def __init__(self, *lines: str) -> None:
        super().__init__("\n  ".join(lines))
        self.lines = lines


def explain(error: BaseException) -> tuple[str, ...]:
    """The lines of a failure's message."""
    if isinstance(error, ContextError):
        return error.lines
    if isinstance(error, MemoryError):
        return ("there is not enough memory",)
    if isinstance(error, OSError) and error.strerror:
        return (f"{error.filename}: {error.strerror}" if error.filename else error.strerror,)
    return (str(error),)


def printable(text: str) -> str:
    """Spell out control characters and undecodable bytes, which a terminal might obey."""
    return "".join(each if each.isprintable() else _escaped(each) for each in text)


def _escaped(character: str) -> str:
    is_raw_byte = "\udc80" <= character <= "\udcff"
    return f"\\x{ord(character) & 0xFF:02x}" if is_raw_byte else ascii(character)[1:-1]


def say(*lines: str) -> None:
    """Write to standard error, with later lines indented under the first."""
    sys.stderr.write("\n  ".join(map(printable, lines)) + "\n")


def say_error(first: str, *others: str) -> None:
    say(f"error: {first}", *others)


def print_json(document: object) -> None:
    import json

    print(json.dumps(document, indent=2))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def closest(word: str, known: Iterable[str]) -> str | None:
    from difflib import get_close_matches

    by_lower_case = {name.lower(): name for name in known}
    matches = get_close_matches(word.lower(), by_lower_case, n=1)
    return by_lower_case[matches[0]] if matches else None


def suggestion(word: str, known: Iterable[str], otherwise: str = "") -> str:
    """The end of a message about a name that is not known."""
    match = closest(word, known)
    return f": did you mean {match}?" if match else otherwise
