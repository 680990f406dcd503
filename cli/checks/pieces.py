"""Parts of an array, as slices that keep all its axes."""

from collections.abc import Iterator, Sequence

from ...ops.engine.shapes import boxes

Piece = tuple[slice, ...]

_PIECE_ELEMENTS = 1 << 16  # as f64, a piece and its temporaries stay in the cache


def pieces(shape: tuple[int, ...]) -> Iterator[Piece]:
    return boxes(shape, _PIECE_ELEMENTS)


def along(rank: int, slices: dict[int, slice]) -> Piece:
    return tuple(slices.get(axis, slice(None)) for axis in range(rank))


def box_around(
    shape: tuple[int, ...], centre: Sequence[int], axes: Sequence[int], side: int, room: int
) -> Piece:
    """Up to `side` along each axis, in the order of `axes`, and up to `room` elements in all."""
    slices = {}
    for axis in axes:
        length = min(shape[axis], side, room)
        start = min(max(centre[axis] - length // 2, 0), shape[axis] - length)
        slices[axis], room = slice(start, start + length), room // length
    return along(len(shape), slices)
