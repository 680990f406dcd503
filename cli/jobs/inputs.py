"""From the words after `load` to files: folders, globs and pipes."""

import glob
import os
import re
import stat
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

from ...ops.errors import WarpmillError
from ..chain.steps import STANDARD_STREAM, Load
from ..chain.templates import Names
from ..formats import RAW_SUFFIXES, READABLE_SUFFIXES
from ..messages import counted

_WILDCARD = re.compile(r"[*?]|\[.+\]")


class Input(NamedTuple):
    path: str
    names: Names
    was_found: bool = False  # in a folder or by a glob, and not named outright
    piped: bytes | None = None  # a pipe can be read only once

    def source(self, base: str = "") -> str | bytes:
        """What the readers take. A relative path starts from `base`."""
        return os.path.join(base, self.path) if self.piped is None else self.piped


@dataclass
class Found:
    inputs: list[Input] = field(default_factory=list)
    is_many: bool = False  # by the words, however few files they gave
    strays: int = 0
    subfolders: int = 0
    among_outputs: list[str] = field(default_factory=list)  # in a folder that the run writes to

    @property
    def notes(self) -> list[str]:
        """What was passed over, so that no picture goes missing unnoticed."""
        notes = []
        if self.among_outputs:
            notes.append(f"{counted(len(self.among_outputs), 'file')} in the output folder")
        if self.strays:
            notes.append(f"{counted(self.strays, 'file')} with no image or array suffix")
        if self.subfolders:
            notes.append(f"{counted(self.subfolders, 'subfolder')}, as there is no --recursive")
        return [f"passed over {note}" for note in notes]


def find_inputs(load: Load, output_folders: Iterable[str] = ()) -> Found:
    """A file that exists is taken by its name, whatever characters that has."""
    search = _Search(load, {os.path.realpath(folder) for folder in output_folders})
    found = search.found
    found.is_many = len(load.inputs) > 1
    for word in load.inputs:
        if word != STANDARD_STREAM and os.path.isdir(word):
            inputs = list(search.folder(word))
        elif _WILDCARD.search(word) and not os.path.lexists(word):
            inputs = list(search.matches(word))
        else:
            found.inputs.append(_named(word))
            continue
        if not inputs:
            raise WarpmillError("; ".join([f"{word} gives no images or arrays", *found.notes]))
        found.inputs += inputs
        found.is_many = True
    return found


def _named(path: str) -> Input:
    if path == STANDARD_STREAM:
        if sys.stdin is None or sys.stdin.isatty():
            raise WarpmillError("- reads standard input, and nothing is piped in")
        return Input(path, Names("stdin"), piped=sys.stdin.buffer.read())
    names = Names(os.path.basename(path))
    with suppress(OSError):  # the reader reports it, and the rest of a batch goes on
        if stat.S_ISFIFO(os.stat(path).st_mode):
            with open(path, "rb") as pipe:
                return Input(path, names, piped=pipe.read())
    return Input(path, names)


def natural_order(name: str) -> tuple[list[str | int], str]:
    """frame2 comes before frame10."""
    parts = re.split(r"([0-9]+)", name)
    return [int(part) if place % 2 else part for place, part in enumerate(parts)], name


class _Search:
    def __init__(self, load: Load, output_folders: set[str]) -> None:
        self.found = Found()
        self._recursive, self._output_folders = load.recursive, output_folders
        self._suffixes = READABLE_SUFFIXES if load.shape is None else RAW_SUFFIXES

    def folder(self, path: str, below: str = "", above: tuple[str, ...] = ()) -> Iterator[Input]:
        real = os.path.realpath(path)
        if real in above:  # a link that leads back up
            return
        for name in sorted(os.listdir(path), key=natural_order):
            entry = os.path.join(path, name)
            if name.startswith("."):
                continue
            if not os.path.isdir(entry):
                yield from self._file(entry, below)
            elif self._recursive:
                inputs = self.folder(entry, os.path.join(below, name), (*above, real))
                yield from self._unless(self._is_output_folder(entry), inputs)
            elif not self._is_output_folder(entry):
                self.found.subfolders += 1

    def matches(self, pattern: str) -> Iterator[Input]:
        # The folders that exist as written are names: in photos[1]/*.jpg only the * is wild.
        root = os.path.dirname(pattern)
        while root and not os.path.isdir(root):
            root = os.path.dirname(root)
        rest = pattern[len(root) :].lstrip(os.sep)
        suffix = os.path.splitext(rest)[1]
        names_suffix = bool(suffix) and not _WILDCARD.search(suffix)
        matches = glob.glob(rest, root_dir=root or None, recursive=True)
        for match in sorted(matches, key=natural_order):
            path, below = os.path.join(root, match), os.path.dirname(match)
            is_output = self._is_among_outputs(root, match)
            if not os.path.isdir(path):
                yield from self._unless(is_output, self._file(path, below, names_suffix))
            elif "**" not in rest:  # which gives the files below as well
                yield from self._unless(is_output, self.folder(path, match))

    def _unless(self, is_output: bool, inputs: Iterator[Input]) -> Iterator[Input]:
        if is_output:
            self.found.among_outputs += [each.path for each in inputs]
        else:
            yield from inputs

    def _file(self, path: str, below: str, any_suffix: bool = False) -> Iterator[Input]:
        is_wanted = any_suffix or os.path.splitext(path)[1].lower() in self._suffixes
        # Opening a pipe or a device could wait for ever. A broken link is reported later.
        if is_wanted and (os.path.isfile(path) or not os.path.exists(path)):
            yield Input(path, Names(os.path.basename(path), below), was_found=True)
        else:
            self.found.strays += 1

    def _is_among_outputs(self, root: str, match: str) -> bool:
        while match and not self._is_output_folder(os.path.join(root, match)):
            match = os.path.dirname(match)
        return bool(match)

    def _is_output_folder(self, path: str) -> bool:
        return os.path.isdir(path) and os.path.realpath(path) in self._output_folders
