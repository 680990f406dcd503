"""The global options."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import click
import numpy as np

from ..ops import Tensor
from ..ops.engine.backends import BACKENDS
from ..ops.errors import WarpmillError
from .chain.values import Value, choice, option, whole_in
from .formats import DEFAULT_MAX_PIXELS

MAX_THREADS = 1024


class Shard(NamedTuple):
    number: int  # from 0
    total: int


@dataclass(frozen=True)
class Settings:
    backend: str = "auto"
    device: int | str | None = None
    threads: int | None = None
    max_pixels: int = DEFAULT_MAX_PIXELS
    dry_run: bool = False
    shard: Shard | None = None
    cluster: str | None = None
    json: bool = False
    quiet: bool = False
    verbose: bool = False

    def __post_init__(self) -> None:
        if self.device is not None and self.backend == "auto":
            object.__setattr__(self, "backend", "opencl")
        if self.device is not None and self.backend != "opencl":
            raise WarpmillError(f"--device is for OpenCL, and the back end is {self.backend}")

    def compute(self, tensor: Tensor, out: np.ndarray | None = None) -> np.ndarray:
        return tensor.numpy(self.backend, out=out, threads=self.threads, device=self.device)


def _device(word: str) -> int | str:
    return int(word) if re.fullmatch(r"[0-9]{1,9}", word) else word


def _shard(word: str) -> Shard:
    match = re.fullmatch(r"([0-9]{1,9})/([0-9]{1,9})", word)
    if not match or int(match[1]) >= int(match[2]):
        raise WarpmillError(f"expected I/N with I from 0 to N-1, such as 0/4, not {word!r}")
    return Shard(int(match[1]), int(match[2]))


OPTIONS = (
    option("--backend", choice(BACKENDS), "What computes the pixels."),
    option("--device", Value("INDEX|NAME", _device), "An OpenCL device; see `devices`."),
    option("--threads", whole_in(1, MAX_THREADS), "How many cores to use; by default all."),
    option(
        "--max-pixels",
        whole_in(1),
        f"The most that a file may decode to; by default {DEFAULT_MAX_PIXELS:,}.",
    ),
    option("--dry-run", None, "Show each step's shape, dtype and kernel, and write nothing."),
    option("--shard", Value("I/N", _shard), "Do part I of N of a batch, counting from 0."),
    option("--cluster", Value("ADDRESS", str), "Run on the workers of this Dask scheduler."),
    option("--json", None, "Report as JSON on standard output."),
    option("--quiet", None, "Say nothing but errors."),
    option("--verbose", None, "Also show the plan, and each file of a batch."),
)


def options_for(*names: str) -> list[click.Option]:
    """The global options that a command also takes after its own name."""
    return [each for each in OPTIONS if each.name in names]


def settings_with(settings: Settings, given: Mapping[str, Any]) -> Settings:
    """`given` may hold a command's other values too."""
    return replace(settings, **{name: given[name] for name in given.keys() & vars(settings)})
