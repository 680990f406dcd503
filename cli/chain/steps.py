"""A parsed chain. It is plain data, so it can be inspected, or sent to another machine."""

import shlex
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Literal

from ...ops import Tensor
from ...ops.declare import OPERATIONS, Operation, Parameter
from ...ops.engine.dtypes import NUMPY
from ..formats import ReadOptions, WriteOptions
from ..messages import FAILURES, ContextError, explain

STANDARD_STREAM = "-"


@dataclass(frozen=True)
class Link:
    """Any one of a chain's steps, `load` and `save` included."""

    number: int  # `load` is 1
    words: tuple[str, ...]  # as typed, from the name on

    @property
    def name(self) -> str:
        return self.words[0]

    def __str__(self) -> str:
        shown = self.words if len(self.words) <= 16 else (*self.words[:3], "...")
        return shlex.join(shown)

    @contextmanager
    def blamed(self, src: Tensor | None = None) -> Iterator[None]:
        """Put this step, and its input, above the message of any failure."""
        try:
            yield
        except ContextError:
            raise
        except FAILURES as error:
            given = "" if src is None else f": input is {src}"
            raise ContextError(f"step {self.number} ({self}){given}", *explain(error)) from error


@dataclass(frozen=True)
class Load(Link):
    inputs: tuple[str, ...]
    layout: str | None = None
    channels: int | None = None
    key: str | None = None
    shape: tuple[int, ...] | None = None
    dtype: str | None = None
    frame: int | None = None
    stack: bool = False
    recursive: bool = False
    orient: Literal["auto", "raw"] = "auto"
    kind: Literal["values", "labels"] | None = None

    @property
    def labels(self) -> bool:
        return self.kind == "labels"

    def read_options(self, max_pixels: int) -> ReadOptions:
        dtype = None if self.dtype is None else NUMPY[self.dtype]
        return ReadOptions(
            self.key, self.shape, dtype, self.frame, self.orient, self.labels, max_pixels
        )


@dataclass(frozen=True)
class Save(Link):
    output: str
    format: str | None = None
    quality: int | None = None
    compression: int | None = None
    strip: bool = False
    skip_existing: bool = False
    in_place: bool = False

    @property
    def write_options(self) -> WriteOptions:
        return WriteOptions(self.quality, self.compression, self.strip)


@dataclass(frozen=True)
class Step(Link):
    """An operation. `values` has the parameters that were given; a file's is its template."""

    values: Mapping[str, Any]
    kitti: bool = False
    save_camera: str | None = None

    @property
    def operation(self) -> Operation:
        return OPERATIONS[self.name]

    def files(self, *kinds: str) -> list[tuple[Parameter, str]]:
        """The parameters of these kinds that were given a file, each with its template."""
        return [
            (parameter, self.values[parameter.name])
            for parameter in self.operation.parameters
            if parameter.word.kind in kinds and isinstance(self.values.get(parameter.name), str)
        ]


@dataclass(frozen=True)
class Chain:
    load: Load
    steps: tuple[Step | Save, ...]
    settings: Mapping[str, Any]  # global options that stood among the steps
