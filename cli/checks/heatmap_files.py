"""Where the heat maps of `diff` go."""

import os
from collections.abc import Sequence

import numpy as np

from ...ops.errors import WarpmillError
from .. import formats
from ..chain.steps import STANDARD_STREAM
from ..jobs.clashes import identity_of
from ..jobs.staging import Staging, new_owner
from .pairs import Pair


def heatmap_path(given: str, pair: Pair) -> str:
    """The whole name is kept, so that a.png and a.npy get a heat map each."""
    name = pair.name
    if not name and pair.a and (given.endswith(os.sep) or os.path.isdir(given)):
        name = pair.a.names.name
    return os.path.join(given, f"{name}.png") if name else given


def check_heatmap_paths(given: str, operands: Sequence[str], pairs: Sequence[Pair]) -> None:
    """Refuse, before any is written, heat maps that would replace or join the inputs."""
    if given == STANDARD_STREAM:
        raise WarpmillError("--heatmap needs a name, as the report goes to standard output")
    real = os.path.realpath(given)
    for folder in filter(os.path.isdir, operands):
        if (real + os.sep).startswith(os.path.join(os.path.realpath(folder), "")):
            raise WarpmillError(f"--heatmap {given} lies in {folder}: name another folder")
    files = [file for pair in pairs for file in (pair.a, pair.b) if file]
    inputs = {identity_of(os.path.realpath(file.path)) for file in files}
    for path in (heatmap_path(given, pair) for pair in pairs):
        if identity_of(os.path.realpath(path)) in inputs:
            raise WarpmillError(f"the heat map {path} is an input: name another file")
        formats.check_writable(formats.format_of(path), (1, 1, 3), np.dtype(np.uint8), "HWC", False)


def write_heatmap(picture: np.ndarray, path: str) -> None:
    with Staging(new_owner()) as staging, staging.open(path) as file:
        formats.write(formats.Picture(picture, "HWC"), file, formats.format_of(path))
