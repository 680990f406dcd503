"""Where a chain writes: each save, second result and camera, as a template."""

import os
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from ...ops.errors import WarpmillError
from .. import formats
from ..chain.steps import STANDARD_STREAM, Chain, Link, Save
from ..chain.templates import fields_in

Role = Literal["save", "second", "camera"]


@dataclass(frozen=True)
class Destination:
    link: Link
    role: Role
    template: str
    skip_existing: bool

    @cached_property
    def fields(self) -> set[str]:
        return fields_in(self.template)

    @property
    def is_numbered(self) -> bool:
        return "n" in self.fields

    @property
    def is_piped(self) -> bool:
        return self.template == STANDARD_STREAM

    @property
    def is_shared(self) -> bool:
        """One calibration gives one camera, so a whole batch may save it under one name."""
        return self.role == "camera" and not self.fields

    @property
    def in_place(self) -> bool:
        return isinstance(self.link, Save) and self.link.in_place

    def keeps_format(self, path: str) -> bool:
        """Whether its format is the input's, for want of a suffix that tells another."""
        suffix = os.path.splitext(path)[1].lower()
        is_known = suffix in formats.READABLE_SUFFIXES | formats.RAW_SUFFIXES
        return self.is_piped or (self.template.endswith("{name}") and not is_known)


def destinations_of(chain: Chain) -> dict[tuple[int, Role], Destination]:
    """By step number and role."""
    # Other files are kept when a save keeps its own: they have no such option themselves.
    resumes = any(step.skip_existing for step in chain.steps if isinstance(step, Save))
    first, *others = chain.load.inputs
    is_batch = bool(others) or not os.path.isfile(first)

    def is_bare(word: str) -> bool:
        return is_batch and not _names_a_file(word, chain)

    found: list[Destination] = []
    for step in chain.steps:
        if isinstance(step, Save):
            suffix = step.format and formats.suffix_of(step.format)
            template = _template(step.output, suffix, is_bare(step.output))
            found.append(Destination(step, "save", template, step.skip_existing))
            continue
        for _, word in step.files("output"):
            template = _template(word, ".npy", is_bare(word))
            found.append(Destination(step, "second", template, resumes))
        if step.save_camera:
            found.append(Destination(step, "camera", _template(step.save_camera, ".yml"), resumes))
    for destination in found:
        with destination.link.blamed():
            _check(destination)
    return {(each.link.number, each.role): each for each in found}


def _names_a_file(word: str, chain: Chain) -> bool:
    """Whether the `out` of `load frames/ save out` could be anything but a folder."""
    is_one_result = chain.load.stack or chain.load.inputs == (STANDARD_STREAM,)
    return bool(
        is_one_result or os.path.splitext(word)[1] or fields_in(word) or os.path.exists(word)
    )


def _template(word: str, suffix: str | None, is_folder: bool = False) -> str:
    """In a folder, a file keeps its input's place and name, with this suffix if there is one."""
    if word == STANDARD_STREAM or not (is_folder or word.endswith(os.sep) or os.path.isdir(word)):
        return word
    below = "" if "dir" in fields_in(word) else "{dir}"
    return os.path.join(word, below, "{stem}" + suffix if suffix else "{name}")


def _check(destination: Destination) -> None:
    if destination.in_place and destination.skip_existing:
        raise WarpmillError("--skip-existing would skip all that --in-place replaces: give one")
    if destination.role == "camera":
        suffix = os.path.splitext(destination.template)[1].lower()
        if suffix not in formats.CAMERA_SUFFIXES or destination.is_numbered:
            raise WarpmillError(
                f"a camera is saved as one file, ending in {', '.join(formats.CAMERA_SUFFIXES)}"
            )
