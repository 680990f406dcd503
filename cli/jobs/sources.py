"""Reading a job's input: one file, or several joined along N."""

from dataclasses import replace
from functools import reduce

import numpy as np

from ...ops import layouts
from ...ops.engine.resources import allocate, require_memory
from ...ops.errors import WarpmillError
from .. import formats
from ..chain.loading import as_tensor
from ..chain.steps import Load
from ..formats import Header, Metadata, Picture
from .inputs import Input
from .recipe import Job, Recipe


class Source:
    """The headers are read at once, and the pixels on demand."""

    def __init__(self, recipe: Recipe, job: Job) -> None:
        self.load = load = recipe.chain.load
        self._inputs, self._base = job.inputs, recipe.base
        self._options = load.read_options(recipe.settings.max_pixels)
        self._headers = [
            formats.probe(each.source(self._base), self._options) for each in job.inputs
        ]
        self.header = self._headers[0]
        _check_layout(self.header, load.layout)
        if load.stack:
            self._join_headers()

    def read(self, threads: int) -> Picture:
        if not self.load.stack:
            return formats.read(self._inputs[0].source(self._base), self._options)
        from concurrent.futures import ThreadPoolExecutor

        header = self.header
        pixels = allocate(header.shape, header.dtype, header.nbytes)
        places = np.split(pixels, np.cumsum(self._counts[:-1], dtype=int), self._axis)
        with ThreadPoolExecutor(threads) as pool:
            list(pool.map(self._read_into, places, self._inputs, self._headers))
        return Picture(pixels, header.layout, header.alpha, header.metadata)

    def _read_into(self, place: np.ndarray, each: Input, header: Header) -> None:
        pixels = formats.read(each.source(self._base), self._options).pixels
        if (pixels.shape, pixels.dtype) != (header.shape, header.dtype):
            raise WarpmillError(f"{each.path}: it changed while it was being read")
        place[...] = pixels.reshape(place.shape)

    def _join_headers(self) -> None:
        first = self._headers[0]
        layout = _stacked_layout(first, self.load)
        self._axis = axis = 1 if layout == "C4NHW4" else 0
        shapes = [_in_layout(header.shape, layout, self.load) for header in self._headers]
        for each, header, shape in zip(self._inputs, self._headers, shapes, strict=True):
            if (_with(shape, axis, 1), header.dtype) != (_with(shapes[0], axis, 1), first.dtype):
                raise WarpmillError(
                    f"--stack needs inputs of one shape and dtype: {self._inputs[0].path} is "
                    f"{_described(first)}, and {each.path} is {_described(header)}"
                )
        self._counts = [shape[axis] for shape in shapes]
        shape = _with(shapes[0], axis, sum(self._counts))
        alpha = first.alpha and layout == "NHWC"
        metadata = reduce(Metadata.shared_with, (header.metadata for header in self._headers))
        self.header = replace(first, shape=shape, layout=layout, alpha=alpha, metadata=metadata)
        self.load = replace(self.load, layout=layout)
        require_memory(self.header.nbytes)


def _check_layout(header: Header, layout: str | None) -> None:
    """`--layout CHW` on a photo would take its rows for channels, and nothing would fail."""
    if layout and (header.layout or "").endswith("C") and not layout.endswith("C"):
        raise WarpmillError(
            f"--layout names an array's axes, and this image's are {header.layout}: "
            f"to reorder them, use the step `layout {layout}`"
        )


def _stacked_layout(first: Header, load: Load) -> str:
    """`--layout` may name the axes of one input, or of the stack."""
    layout = load.layout
    if layout and layout[0] in "ND" and layouts.rank_of(layout) == len(first.shape) + 1:
        return layout
    item = as_tensor(first, load)
    return layouts.with_axis(item.layout or item.axes, "N")


def _in_layout(shape: tuple[int, ...], layout: str, load: Load) -> tuple[int, ...]:
    """One input's shape, with the stack's axes that it lacks."""
    if (load.layout, layout) == ("DHW", "NDHWC"):
        return (1, *shape, 1)
    return shape if len(shape) == layouts.rank_of(layout) else (1, *shape)


def _with(shape: tuple[int, ...], axis: int, size: int) -> tuple[int, ...]:
    return (*shape[:axis], size, *shape[axis + 1 :])


def _described(header: Header) -> str:
    return f"{layouts.show(header.shape)} {header.dtype}"
