"""Which files `diff` compares, and reading them."""

import os
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ...ops import layouts
from ...ops.engine.dtypes import NUMPY
from ...ops.errors import WarpmillError
from .. import formats
from ..chain.steps import STANDARD_STREAM, Load
from ..formats.reading import format_in
from ..formats.source import opened
from ..jobs.inputs import Input, find_inputs, natural_order
from .axes import Axes


class Pair(NamedTuple):
    name: str  # below the folders; empty for two files
    a: Input | None  # None if that folder lacks it
    b: Input | None


class Operand(NamedTuple):
    values: np.ndarray
    axes: Axes


def find_pairs(a: str, b: str, reading: Load) -> tuple[list[Pair], list[str]]:
    """Two files, or the files of two folders by relative name; and what was passed over."""
    if a == b == STANDARD_STREAM:
        raise WarpmillError("only one of A and B can be standard input")
    for path in (a, b):
        if path != STANDARD_STREAM and not os.path.exists(path):
            raise WarpmillError(f"{path}: there is no such file or folder")
    if os.path.isdir(a) != os.path.isdir(b):
        raise WarpmillError(f"of {a} and {b} only one is a folder: give two files or two folders")
    if not os.path.isdir(a):
        return [Pair("", *find_inputs(replace(reading, inputs=(a, b))).inputs)], []

    (in_a, notes_a), (in_b, notes_b) = _contents(a, reading), _contents(b, reading)
    names = sorted(in_a | in_b, key=natural_order)
    if not names:
        raise WarpmillError("; ".join(notes_a + notes_b))
    return [Pair(name, in_a.get(name), in_b.get(name)) for name in names], notes_a + notes_b


def _contents(folder: str, reading: Load) -> tuple[dict[str, Input], list[str]]:
    try:
        found = find_inputs(replace(reading, inputs=(folder,), recursive=True))
    except WarpmillError as nothing_there:  # then all of the other folder's files are missing
        return {}, [str(nothing_there)]
    by_name = {os.path.join(each.names.dir, each.names.name): each for each in found.inputs}
    return by_name, [f"{folder}: {note}" for note in found.notes]


def read_pair(a: Input, b: Input, reading: Load, max_pixels: int) -> tuple[Operand, Operand]:
    """A raw file takes what --shape and --dtype leave unsaid from the other file."""
    options = replace(reading.read_options(max_pixels), shape=None, dtype=None)
    is_raw = [_is_raw(each, reading) for each in (a, b)]
    if not any(is_raw) and (reading.shape or reading.dtype):
        raise WarpmillError("--shape and --dtype are for raw bytes, and both files have headers")
    pictures = [
        None if raw else formats.read(each.source(), options)
        for each, raw in zip((a, b), is_raw, strict=True)
    ]
    known = next((each.pixels for each in pictures if each), None)
    raw_options = replace(
        options,
        frame=options.frame if known is None else None,
        shape=reading.shape or (None if known is None else known.shape),
        dtype=NUMPY[reading.dtype] if reading.dtype else None if known is None else known.dtype,
    )
    first, second = (
        _operand(picture or formats.read(each.source(), raw_options), reading.layout)
        for each, picture in zip((a, b), pictures, strict=True)
    )
    if first.values.shape == second.values.shape and second.axes.layout is None:
        second = second._replace(axes=first.axes)
    return first, second


def _is_raw(file: Input, reading: Load) -> bool:
    suffix = os.path.splitext(file.path)[1].lower()
    if suffix in formats.RAW_SUFFIXES | formats.READABLE_SUFFIXES:
        return suffix in formats.RAW_SUFFIXES
    if not (reading.shape or reading.dtype):
        return False
    with opened(file.source()) as content:
        return format_in(content) is None


def _operand(picture: formats.Picture, given: str | None) -> Operand:
    values = np.atleast_1d(picture.pixels)
    fits = given and values.ndim == layouts.rank_of(given)
    layout = picture.layout or (given if fits else layouts.usual_layout(values.shape))
    return Operand(values, Axes(values.shape, layout))
