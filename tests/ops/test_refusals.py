"""Each refusal comes before any pixel is computed, and names its cause."""

import numpy as np
import pytest

from warpmill import ops


def blank(layout, *shape, dtype=np.uint8, **marks):
    return ops.tensor(np.zeros(shape, dtype), layout, **marks)


IMAGE = blank("HWC", 6, 8, 3)
BATCH = blank("NHWC", 6, 4, 4, 3)
VOLUME = blank("DHW", 2, 3, 4)
SIGNAL = blank("NCW", 1, 2, 9)
FLAGS = blank("HW", 6, 8, dtype=bool)
MAP = np.zeros((4, 5, 2), np.float32)
BOX = [[0, 0, 1, 1]]
INTRINSICS = [[9, 0, 4], [0, 9, 3], [0, 0, 1]]

REFUSALS = {
    # Tensors
    "no layout is called 'WHC'": lambda: blank("WHC", 2, 2, 3),
    "NCHW needs rank 4": lambda: blank("NCHW", 2, 2, 3),
    "ends in 16 lanes": lambda: blank("NC16HW16", 1, 1, 2, 2, 4),
    "blocks hold 5 to 8": lambda: blank("NC4HW4", 1, 2, 2, 2, 4, channels=4),
    "this HWC array has 3": lambda: blank("HWC", 2, 2, 3, channels=4),
    "alpha needs a channel axis": lambda: blank("HW", 2, 2, alpha=True),
    "uint64 is not supported": lambda: blank("HW", 2, 2, dtype=np.uint64),
    "rank 9 is past the limit": lambda: blank(None, *[1] * 9),
    "expected an array of numbers": lambda: ops.tensor([[1, 2], [3]]),
    "name them with --layout": lambda: ops.flip(blank(None, 2, 3, 4, 5), "x"),
    "wrap an array with ops.tensor": lambda: ops.flip(np.zeros((2, 2)), "x"),
    "the input is empty": lambda: ops.pad(blank("HW", 0, 4), 1),
    # Computing
    "no back end is called 'gpu'": lambda: IMAGE.numpy("gpu"),
    "threads must be at least 1": lambda: IMAGE.numpy("numpy", threads=0),
    "out is 8x6x3 uint8": lambda: IMAGE.numpy("numpy", np.zeros((8, 6, 3), np.uint8)),
    "out is 6x8x3 float64": lambda: IMAGE.numpy("numpy", np.zeros((6, 8, 3))),
    "out must be a writable": lambda: IMAGE.numpy("numpy", np.broadcast_to(0, (6, 8, 3))),
    "past the limits of": lambda: ops.resize(IMAGE, "2000000x2000000"),
    "GB of memory": lambda: ops.pad(blank("HW", 1, 1, dtype=float), 500_000).numpy("numpy"),
    # Sampling
    "a map must be an array": lambda: ops.remap(IMAGE, None),
    "it must be HxWx2": lambda: ops.remap(IMAGE, np.zeros((4, 5, 3))),
    "planes are 4x5 and 5x4": lambda: ops.remap(IMAGE, MAP[..., 0], map_y=MAP[..., 0].T),
    "interp is one of .* not 'bicubic'": lambda: ops.remap(IMAGE, MAP, interp="bicubic"),
    "border is one of .* not 'mirror'": lambda: ops.remap(IMAGE, MAP, border="mirror"),
    "border has 3 names": lambda: ops.remap(IMAGE, MAP, border="wrap,wrap,wrap"),
    "fill has 2 numbers": lambda: ops.remap(IMAGE, MAP, fill=(1, 2)),
    "fill takes numbers": lambda: ops.remap(IMAGE, MAP, fill="red"),
    "u8 cannot hold a fill of NaN": lambda: ops.remap(IMAGE, MAP, fill=np.nan),
    "transparent and --onto go together": lambda: ops.remap(IMAGE, MAP, border="transparent"),
    "--onto is 4x5x2 f32": lambda: ops.remap(IMAGE, MAP, border="transparent", onto=MAP),
    "--onto must be an array": lambda: ops.remap(IMAGE, MAP, border="transparent", onto="a.png"),
    "bool values cannot be blended": lambda: ops.remap(FLAGS, MAP),
    "H and W alone, and the layout is DHW": lambda: ops.remap(VOLUME, MAP),
    "needs 2 or 3 spatial axes": lambda: ops.grid_warp(SIGNAL, MAP),
    "array of floats": lambda: ops.grid_warp(IMAGE, MAP.astype(int)),
    "grid must be NxDxHxWx3": lambda: ops.grid_warp(VOLUME, MAP),
    "a theta needs --size": lambda: ops.grid_warp(IMAGE, np.zeros((1, 2, 3))),
    "theta must be Nx2x3": lambda: ops.grid_warp(IMAGE, MAP, size=4),
    "grid's batch is 2, and the input's 6": lambda: ops.grid_warp(BATCH, np.stack([MAP] * 2)),
    # Transforms
    "singular": lambda: ops.affine(IMAGE, [0.1, 0.2, 0, 0.3, 0.6, 0]),
    "has 6 numbers, and this has 5": lambda: ops.affine(IMAGE, [1, 0, 0, 0, 1]),
    "has 9 numbers, and this has 6": lambda: ops.perspective(IMAGE, np.eye(2, 3)),
    "rows of 3": lambda: ops.affine(IMAGE, np.eye(3, 2)),
    "NaN and infinity": lambda: ops.rotate(IMAGE, np.inf),
    "angle is one number": lambda: ops.rotate(IMAGE, [30, 40]),
    "not both": lambda: ops.rotate(IMAGE, 30, size=5, expand=True),
    "horizon": lambda: ops.perspective(IMAGE, [1, 0, 0, 0, 1, 0, -0.2, 0, 1], expand=True),
    "must be an ops.Camera": lambda: ops.undistort(IMAGE, "camera.yml"),
    "add --model": lambda: ops.undistort(IMAGE, ops.Camera(INTRINSICS, [0] * 4)),
    "calibrated at 9x7": lambda: ops.undistort(IMAGE, ops.Camera(INTRINSICS, [0] * 5, (9, 7))),
    "size must be at least 1": lambda: ops.resize(IMAGE, (0, 4)),
    "size takes whole numbers": lambda: ops.resize(IMAGE, 0.5),
    "size has 3 numbers": lambda: ops.resize(IMAGE, (2, 3, 4)),
    # Movement
    "reaches outside 8x6": lambda: ops.crop(IMAGE, 4, 4, 5, 0),
    "width must be at least 1": lambda: ops.crop(IMAGE, 0, 4),
    "NCW has no rows": lambda: ops.crop(SIGNAL, 4, 2),
    "HWC has no z axis": lambda: ops.flip(IMAGE, "z"),
    "pads must be at least 0": lambda: ops.pad(IMAGE, -1),
    "pads has 2 numbers": lambda: ops.pad(IMAGE, (1, 2)),
    "only the warps have": lambda: ops.pad(IMAGE, 1, border="transparent"),
    "a box is four numbers": lambda: ops.crop_box(IMAGE, (0, 0, 1)),
    "one box, not 2": lambda: ops.crop_box(IMAGE, ((0, 0, 1, 1),) * 2),
    "box takes one value or a flat list": lambda: ops.crop_box(IMAGE, BOX),
    "ceil is True or False": lambda: ops.pool(IMAGE, "max", 2, ceil="no"),
    "corner that is NaN": lambda: ops.crop_resize(IMAGE, [[0, 0, np.nan, 1]], 2),
    "2 entries, for 1 boxes": lambda: ops.crop_resize(BATCH, BOX, 2, index=[0, 1]),
    "whole numbers from 0 to 5": lambda: ops.crop_resize(BATCH, BOX, 2, index=[6]),
    "2x2 block needs a batch divisible by 4": lambda: ops.batch_to_space(BATCH, 2),
    "block must be at least 1": lambda: ops.batch_to_space(BATCH, 0),
    "crops must be at least 0": lambda: ops.batch_to_space(BATCH, 1, crops=-1),
    "crops take 6 from H": lambda: ops.batch_to_space(BATCH, 1, crops=3),
    "pad must be at least 0": lambda: ops.space_to_batch(BATCH, 2, pad=-2),
    "W is 8, which a block of 3 does not divide": lambda: ops.space_to_batch(IMAGE, 3),
    "channel count divisible by 4": lambda: ops.depth_to_space(IMAGE, 2),
    "H is 6, which a block of 4": lambda: ops.space_to_depth(IMAGE, 4),
    # Pooling
    "stride must be at least 1": lambda: ops.pool(IMAGE, "max", 2, stride=0),
    "dilation must be at least 1": lambda: ops.pool(IMAGE, "max", 2, dilation=0),
    "spans 7 along H, which has only 6": lambda: ops.pool(IMAGE, "max", 7),
    "along H holds only padding": lambda: ops.pool(IMAGE, "max", 2, pad=2),
    "along W holds only padding": lambda: ops.pool(SIGNAL, "avg", 2, stride=1, dilation=11, pad=9),
    "only `pool max` has indices": lambda: ops.pool(IMAGE, "avg", 2, indices=True),
    "would invent classes": lambda: ops.pool(blank("HW", 4, 4, labels=True), "avg", 2),
    "bool values cannot be pooled": lambda: ops.pool(FLAGS, "max", 2),
    # Conversion
    "HW has no C axis": lambda: ops.layout(IMAGE, "HW"),
    "dtype is one of .* not 'u64'": lambda: ops.cast(IMAGE, "u64"),
    "scale must be a finite number": lambda: ops.cast(IMAGE, "f32", scale=np.nan),
    "std must not be 0": lambda: ops.normalize(IMAGE, std=(1, 0, 1)),
    "mean has 2 numbers": lambda: ops.normalize(IMAGE, mean=(1, 2)),
}


@pytest.mark.parametrize("cause", REFUSALS)
def test_the_message_names_the_cause(cause):
    with pytest.raises(ops.WarpmillError, match=cause):
        REFUSALS[cause]()
