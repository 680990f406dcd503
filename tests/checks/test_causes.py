import cv2
import numpy as np
import pytest

from warpmill.cli.checks.axes import Axes
from warpmill.cli.checks.causes import likely_cause
from warpmill.cli.checks.measure import Tolerance, measure
from warpmill.ops.layouts import usual_layout

RANDOM = np.random.default_rng(1)
NOISE = RANDOM.integers(0, 256, (40, 56, 3), np.uint8)
SMOOTH = cv2.resize(NOISE[:10, :14], (56, 40), interpolation=cv2.INTER_CUBIC)
TENSOR = RANDOM.random((2, 5, 12, 16), np.float32)


def cause_of(a, b, atol=0):
    tolerance = Tolerance(atol)
    difference = measure(a, b, tolerance) if a.shape == b.shape else None
    return likely_cause(a, b, Axes(b.shape, usual_layout(b.shape)), tolerance, difference)


def moved(image, x, y, interp=cv2.INTER_LINEAR):
    return cv2.warpAffine(image, np.array([[1.0, 0, x], [0, 1, y]]), (56, 40), flags=interp)


def jittered(image):
    jitter = np.random.default_rng(2).integers(-1, 2, image.shape)
    return (image + jitter).clip(0, 255).astype(np.uint8)


def blanked(image):
    return np.where(np.arange(40)[:, None, None] > 22, np.uint8(0), image)


MISTAKES = {
    "bgr": (lambda b: b[..., ::-1], "channels", "RGB and BGR"),
    "bgr and rounding": (lambda b: jittered(b[..., ::-1]), "channels", "RGB and BGR"),
    "rolled channels": (lambda b: b[..., [1, 2, 0]], "channels", "(1, 2, 0)"),
    "mirror": (lambda b: b[:, ::-1], "flipped", "along x"),
    "half turn": (lambda b: b[::-1, ::-1], "flipped", "along x and y"),
    "quarter turn": (np.rot90, "turned", "anticlockwise"),
    "transpose": (lambda b: b.transpose(1, 0, 2), "transposed", "rows and columns"),
    "planes": (lambda b: b.transpose(2, 0, 1), "transposed", "CHW against HWC"),
    "dumped planes": (lambda b: b.transpose(2, 0, 1).reshape(b.shape), "layout", "CHW against"),
    "batch of one": (lambda b: b[None], "reshaped", "another shape"),
    "lost row": (lambda b: b[:-1], "size", "39x56x3"),
    "shift": (lambda b: moved(b, 2, -1), "shifted", "+2 px along x and -1 px along y"),
    "half pixel": (lambda b: moved(b, -0.5, 0), "shifted", "by -0.5 px along x"),
    "half pixels": (lambda b: moved(b, 0.5, 0.5), "shifted", "+0.5 px along x and +0.5"),
    "border": (lambda b: np.pad(b[2:-2, 2:-2], [(2, 2), (2, 2), (0, 0)], "edge"), "border", "2 px"),
    "unit floats": (lambda b: b / np.float32(255), "scaled", "1/255"),
    "sixteen bits": (lambda b: b * np.uint16(257), "scaled", "257"),
    "jitter": (jittered, "rounding", "more than 1"),
    "truncation": (lambda b: b & 254, "rounding", "A is always the lower"),
    "zero point": (lambda b: (b - 128).view(np.int8), "offset", "-128"),
    "unwritten rows": (blanked, "fill", "A is 0"),
}


@pytest.mark.parametrize("image", [NOISE, SMOOTH], ids=["noise", "smooth"])
@pytest.mark.parametrize("name", MISTAKES)
def test_each_mistake_is_named(image, name):
    mistake, kind, words = MISTAKES[name]
    cause = cause_of(np.ascontiguousarray(mistake(image)), image)
    assert cause.kind == kind
    assert words in cause.text


@pytest.mark.parametrize(
    ("a", "b", "words"),
    [
        (TENSOR.transpose(0, 2, 3, 1), TENSOR, "NHWC against NCHW"),
        (TENSOR, TENSOR.transpose(0, 2, 3, 1).reshape(TENSOR.shape), "the memory of B"),
        (np.roll(TENSOR, 1, 3), TENSOR, "+1 px along axis 3"),
        (TENSOR[:, ::-1], TENSOR, "flipped along axis 1"),
        (TENSOR.astype(np.float16), TENSOR, "floating-point rounding"),
        (TENSOR, np.rint(TENSOR * 255).astype(np.uint8), "scaled by 1/255"),
        (NOISE / np.float32(256), NOISE, "scaled by 1/256"),
        (NOISE, NOISE / np.float32(255), "scaled by 255"),
    ],
)
def test_tensors_with_no_layout(a, b, words):
    assert words in cause_of(a, b).text


def test_half_a_pixel_through_another_filter():
    inner = np.s_[4:-4, 4:-4]
    cause = cause_of(moved(SMOOTH, 0.5, 0, cv2.INTER_LANCZOS4)[inner], SMOOTH[inner])
    assert cause.text == "A is B shifted by about +0.5 px along x"


def test_a_blur_or_one_wrong_pixel_has_no_cause():
    assert cause_of(cv2.blur(SMOOTH, (3, 3)), SMOOTH) is None
    for place in ((0, 0), (20, 20)):
        a = NOISE.copy()
        a[place] += 100
        assert cause_of(a, NOISE) is None


def test_small_planes_wrong_along_two_edges():
    b = RANDOM.random((4, 8, 8, 8), np.float32)
    a = b.copy()
    a[:, :, 0] *= 2 / 3
    a[:, :, :, 0] *= 2 / 3
    cause = cause_of(a, b, atol=1e-3)
    assert (cause.kind, cause.text.endswith("top and left")) == ("border", True)


def test_the_last_item_of_a_stack_is_no_border():
    b = RANDOM.random((8, 40, 56))
    a = b.copy()
    a[-1, 10:30, 10:30] = RANDOM.random((20, 20))
    assert cause_of(a, b) is None


DRAWS = {
    "bytes": lambda random, shape: random.integers(0, 256, shape, np.uint8),
    "bits": lambda random, shape: random.integers(0, 2, shape, np.uint8),
    "rare bits": lambda random, shape: random.random(shape) < 0.02,
    "classes": lambda random, shape: random.integers(0, 4, shape),
    "floats": lambda random, shape: random.random(shape, np.float32),
    "far from 0": lambda random, shape: random.random(shape, np.float32) + 1e5,
}


@pytest.mark.parametrize("draw", DRAWS.values(), ids=DRAWS)
def test_random_data_has_no_cause(draw):
    random = np.random.default_rng(3)
    for shape in [(1,), (2,), (50,), (2, 2), (3, 3), (2, 2, 3), (8, 8), (20, 24, 3), (2, 3, 4, 4)]:
        for atol in (0, 0, 0, 0.9):
            a, b = draw(random, shape), draw(random, shape)
            if measure(a, b, Tolerance(atol)).bad:
                assert cause_of(a, b, atol) is None, (a, b)
        if shape != shape[::-1]:
            assert cause_of(draw(random, shape[::-1]), draw(random, shape)) is None


def test_unrelated_ranges_are_not_a_scale():
    random = np.random.default_rng(4)
    for small in ("bits", "floats"):
        assert cause_of(DRAWS[small](random, NOISE.shape), NOISE, atol=2) is None
