"""Checks on what a header claims, made before anything is allocated."""

from ...ops.errors import WarpmillError
from .picture import ReadOptions


def check_pixels(count: int, options: ReadOptions) -> None:
    if count > options.max_pixels:
        raise WarpmillError(
            f"it would expand to {count:,} pixels, and the limit is {options.max_pixels:,}: "
            "if the file is sound, raise the limit with --max-pixels"
        )


def chosen_frames(count: int, options: ReadOptions) -> range:
    """The frames to decode, out of the `count` in a file."""
    if options.frame is None:
        return range(count)
    if not 0 <= options.frame < count:
        raise WarpmillError(
            f"there is no --frame {options.frame}: frames count from 0, and it has {count}"
        )
    return range(options.frame, options.frame + 1)
