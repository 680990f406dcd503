import math

import loops
import numpy as np
import pytest
from arrays import NUMBERS, assert_same, assert_within, noise

from warpmill import ops

pytestmark = pytest.mark.sweep(cpu=2, opencl=0)

ROW = np.array([[10, 20, 30, 40, 50]], np.uint8)
BOXES = np.float32([
    (0, 0, 1, 1), (0.1, 0.22, 0.63, 0.91), (0.9, 0.13, 0.2, 0.7), (0.31, 0.8, 0.72, 0.1),
    (1, 1, 0, 0), (-0.33, -0.21, 1.24, 1.4), (1.3, 0.5, 0.4, -0.6), (0.4, 0.4, 0.4, 0.4),
    (2, 2, 3, 3),
])  # fmt: skip


def arm_crop(image, box, fill):
    ranges = []
    for axis in (0, 1):
        scaled = box[axis::2] * np.float32(image.shape[axis] - 1)
        start, end = (math.floor(each + np.float32(0.5)) for each in scaled)
        ranges.append(range(start, end + 1) if start <= end else range(start, end - 1, -1))
    result = np.full((*map(len, ranges), image.shape[2]), fill, image.dtype)
    for (i, j), _ in np.ndenumerate(result[..., 0]):
        y, x = ranges[0][i], ranges[1][j]
        if 0 <= y < image.shape[0] and 0 <= x < image.shape[1]:
            result[i, j] = image[y, x]
    return result


def arm_crop_resize(image, box, size, interp, fill):
    part = arm_crop(image, box, fill)
    ys, xs = (np.arange(new) * old / new for old, new in zip(part.shape, size, strict=False))
    points = np.dstack(np.meshgrid(xs, ys))
    return loops.sample(part, np.floor(points) if interp == "nearest" else points, fill=fill)


def tensorflow_crop_resize(image, box, size, interp, fill):
    last = np.array(image.shape[:2]) - 1
    ends = box.astype(float).reshape(2, 2) * last
    ys, xs = (
        np.linspace(*pair, count) if count > 1 else [pair.mean()]
        for pair, count in zip(ends.T, size, strict=True)
    )
    points = np.dstack(np.meshgrid(xs, ys))
    points[((points < 0) | (points > last[::-1])).any(axis=-1)] = np.nan
    return loops.sample(image, np.floor(points + 0.5) if interp == "nearest" else points, fill=fill)


@pytest.mark.sweep(cpu=4, opencl=1)
@pytest.mark.parametrize("dtype", ["u8", "i64", "f16"])
@pytest.mark.parametrize("box", BOXES, ids=str)
def test_crop_box(backend, box, dtype):
    image = noise((9, 40, 3), dtype)
    assert_same(
        ops.crop_box(ops.tensor(image), box, fill=7).numpy(backend), arm_crop(image, box, 7)
    )


def test_crop_box_rounds_ties_up_and_includes_both_corners(backend):
    box = [0, 0.125, 0, 0.625]
    assert ops.crop_box(ops.tensor(ROW), box).numpy(backend).tolist() == [[20, 30, 40]]


@pytest.mark.sweep(cpu=4, opencl=1)
@pytest.mark.parametrize("size", [(1, 1), (4, 6), (14, 35)], ids=str)
@pytest.mark.parametrize("interp", ["nearest", "linear"])
@pytest.mark.parametrize("like", ["tf", "acl"])
def test_crop_resize(backend, like, interp, size):
    batch, index = noise((3, 9, 12, 2)), np.arange(len(BOXES)) % 3
    options = {"index": index, "interp": interp, "fill": 0.5, "like": like}
    got = ops.crop_resize(ops.tensor(batch, "NHWC"), BOXES, size, **options).numpy(backend)
    reference = arm_crop_resize if like == "acl" else tensorflow_crop_resize
    exact = [
        reference(batch[item], box, size, interp, 0.5)
        for item, box in zip(index, BOXES, strict=True)
    ]
    # Positions are f32 as in the originals: up to three roundings on each axis.
    assert_within(got, np.array(exact), 0 if interp == "nearest" else 3 * 2.0**-24 * (9 + 12))


@pytest.mark.parametrize(
    ("like", "ends", "expected"),
    [
        ("tf", (0, 1), [10, 30, 50]),
        ("tf", (0.125, 0.625), [15, 25, 35]),
        ("acl", (0.1, 0.6), [10, 20, 30]),
        ("acl", (0, 1), [10, 15, 20, 25, 30, 35, 40, 45, 50, 25]),
        ("acl", (0, 0.25), [10, 15, 20, 10]),
    ],
    ids=str,
)
def test_crop_resize_by_eye(backend, like, ends, expected):
    got = ops.crop_resize(ops.tensor(ROW), [0, ends[0], 0, ends[1]], (1, len(expected)), like=like)
    assert_same(got.numpy(backend), np.float32(expected).reshape(1, 1, -1, 1))


@pytest.mark.parametrize("like", ["tf", "acl"])
@pytest.mark.parametrize("dtype", NUMBERS)
def test_every_dtype_and_layout_gives_nhwc_f32(backend, dtype, like):
    planes = noise((3, 5, 9), dtype)
    got = ops.crop_resize(ops.tensor(planes, "CHW"), [[0, 0, 1, 1]], "9x5", like=like)
    assert got.layout == "NHWC"
    assert_same(got.numpy(backend), planes.transpose(1, 2, 0)[None].astype(np.float32))


@pytest.mark.parametrize(("old", "new"), [(4, 22), (8, 14)])
def test_a_full_box_keeps_the_last_row_that_tensorflow_loses(backend, old, new):
    ones = ops.tensor(np.ones((old, old), np.float32))
    got = ops.crop_resize(ones, [(0, 0, 1, 1), (1, 1, 0, 0)], new).numpy(backend)
    assert got.min() > 0.99


def test_no_boxes_give_an_empty_batch(backend):
    got = ops.crop_resize(ops.tensor(ROW), np.zeros((0, 4)), "3x2").numpy(backend)
    assert got.shape == (0, 2, 3, 1)
