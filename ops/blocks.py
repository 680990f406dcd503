"""Trading blocks of space for batch items or channels, and back."""

from collections.abc import Mapping
from math import prod
from typing import Annotated, Literal

from .arguments import Fill, Ints, SizeValue, per_axis, per_side, whole
from .declare import Word, operation
from .engine.expr import Expr, const, param
from .errors import WarpmillError
from .layouts import show, with_axis
from .movement import padded
from .tensors import At, Tensor

Block = Annotated[SizeValue, Word("size", "The block's size.", "BLOCK")]
Factor = Annotated[int, Word("int", "The block's side.", "R")]
Order = Annotated[
    Literal["dcr", "crd"],
    Word("choice", "dcr as in TensorFlow and ONNX; crd as in PyTorch's pixel_shuffle."),
]


@operation("load samples/tensor.npy --layout NCHW batch-to-space 2 save out/space.npy")
def batch_to_space(
    src: Tensor,
    block: Block,
    *,
    crops: Annotated[Ints, Word("pads", "One number, or before,after for each axis.")] = 0,
) -> Tensor:
    """Interleave batch items into blocks of space, then crop, like TensorFlow's BatchToSpaceND.

    The place within the block is the slow part of the batch index.
    """
    blocks = per_axis(block, src.spatial, "block")
    margins = per_side(crops, src.spatial, "crops")
    sizes = {"N": _quotient(src.size("N"), blocks, "a batch")}
    for axis, side in blocks.items():
        sizes[axis] = src.size(axis) * side - sum(margins[axis])
        if sizes[axis] < 0:
            raise WarpmillError(
                f"the crops take {sum(margins[axis])} from {axis}, which has only"
                f" {src.size(axis) * side}"
            )
    starts = {axis: before for axis, (before, _) in margins.items() if before}

    def source(at: At) -> dict[str, Expr]:
        uncropped = at.moved({axis: at[axis] + param(start) for axis, start in starts.items()})
        place, coarse = _split(uncropped, blocks)
        return coarse | {"N": place * param(sizes["N"]) + at["N"]}

    return src.reindex(source, sizes)


@operation("load samples/chart.png space-to-batch 2 save 'out/phase{n}.png'")
def space_to_batch(
    src: Tensor,
    block: Block,
    *,
    pad: Annotated[Ints, Word("pads", "One number, or before,after for each axis.")] = 0,
    fill: Fill = 0,
) -> Tensor:
    """Pad, then give each place within a block its own batch item: undoes batch-to-space.

    An image is a batch of one.
    """
    blocks = per_axis(block, src.spatial, "block")
    src = padded(src, per_side(pad, src.spatial, "pad"), "constant", fill)
    sizes = _coarse_sizes(src, blocks) | {"N": src.size("N") * prod(blocks.values())}

    def source(at: At) -> dict[str, Expr]:
        batch = src.extent("N")
        return _joined(at, at["N"] // batch, blocks) | {"N": at["N"] % batch}

    return src.reindex(source, sizes, layout=with_axis(src.layout or "", "N"))


@operation("load samples/tensor.npy --layout NCHW depth-to-space 2 save out/space.npy")
def depth_to_space(src: Tensor, factor: Factor, *, order: Order = "dcr") -> Tensor:
    """Spread channels over blocks of space with side R."""
    blocks = dict.fromkeys(src.spatial, whole(factor, "the block", 1))
    channels = _quotient(src.size("C"), blocks, "a channel count")
    sizes = {axis: src.size(axis) * factor for axis in blocks} | {"C": channels}

    def source(at: At) -> dict[str, Expr]:
        place, coarse = _split(at, blocks)
        if order == "dcr":
            return coarse | {"C": place * channels + at["C"]}
        return coarse | {"C": at["C"] * prod(blocks.values()) + place}

    return src.reindex(source, sizes, alpha=False)


@operation("load samples/tensor.npy --layout NCHW space-to-depth 2 save out/depth.npy")
def space_to_depth(src: Tensor, factor: Factor, *, order: Order = "dcr") -> Tensor:
    """Gather blocks of space with side R into channels: undoes depth-to-space."""
    blocks = dict.fromkeys(src.spatial, whole(factor, "the block", 1))
    channels, places = src.size("C"), prod(blocks.values())
    sizes = _coarse_sizes(src, blocks) | {"C": channels * places}

    def source(at: At) -> dict[str, Expr]:
        if order == "dcr":
            return _joined(at, at["C"] // channels, blocks) | {"C": at["C"] % channels}
        return _joined(at, at["C"] % places, blocks) | {"C": at["C"] // places}

    return src.reindex(source, sizes, layout=with_axis(src.layout or "", "C"), alpha=False)


def _quotient(count: int, blocks: Mapping[str, int], what: str) -> int:
    places = prod(blocks.values())
    if count % places:
        raise WarpmillError(
            f"a {show([*blocks.values()][::-1])} block needs {what} divisible by {places},"
            f" and this one is {count}"
        )
    return count // places


def _coarse_sizes(src: Tensor, blocks: Mapping[str, int]) -> dict[str, int]:
    for axis, side in blocks.items():
        if src.size(axis) % side:
            raise WarpmillError(
                f"{axis} is {src.size(axis)}, which a block of {side} does not divide: pad it"
            )
    return {axis: src.size(axis) // side for axis, side in blocks.items()}


def _split(at: At, blocks: Mapping[str, int]) -> tuple[Expr, dict[str, Expr]]:
    """A position's place within its block, counted row by row, and the block's position."""
    place = const(0)
    for axis, side in blocks.items():
        place = place * side + at[axis] % side
    return place, {axis: at[axis] // side for axis, side in blocks.items()}


def _joined(at: At, place: Expr, blocks: Mapping[str, int]) -> dict[str, Expr]:
    """The inverse of _split."""
    position = {}
    for axis, side in reversed(list(blocks.items())):
        position[axis] = at[axis] * side + place % side
        place = place // side
    return position
