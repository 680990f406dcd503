"""The work as plain data: what to do, to which inputs, and how it went."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple

from ..chain.steps import Chain
from ..chain.templates import Names, fill
from ..settings import Settings
from .destinations import Destination, Role
from .inputs import Found, Input


class Job(NamedTuple):
    """One pass through the chain: one input, or all that `--stack` joins."""

    inputs: tuple[Input, ...]

    @property
    def names(self) -> Names:
        return self.inputs[0].names

    @property
    def path(self) -> str:
        return self.inputs[0].path


def jobs_of(found: Found, stack: bool) -> list[Job]:
    return [Job(tuple(found.inputs))] if stack else [Job((each,)) for each in found.inputs]


@dataclass(frozen=True)
class Recipe:
    """All that a worker needs, besides a job."""

    chain: Chain
    settings: Settings
    destinations: Mapping[tuple[int, Role], Destination]
    owner: str  # marks this run's temporary files
    base: str = ""  # where relative names start, for a worker in another folder

    def path_of(self, destination: Destination, job: Job, item: int = 0) -> str:
        if destination.is_piped:
            return destination.template
        return os.path.join(self.base, fill(destination.template, job.names, item))


class Row(NamedTuple):
    """A step of a plan, and its result."""

    number: int
    step: str
    shape: tuple[int, ...]
    dtype: str
    layout: str | None
    kernel: int | None


class Outcome(NamedTuple):
    input: str
    status: Literal["done", "skipped", "failed", "planned"]
    outputs: tuple[str, ...] = ()
    error: tuple[str, ...] = ()
    steps: tuple[Row, ...] = ()
