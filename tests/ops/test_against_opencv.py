"""Live comparisons with the installed OpenCV, 4.x or 5.x.

OpenCV snaps coordinates to 1/32 pixel on some paths and not on others, so both sides get
coordinates that are already on that lattice. Each side is then within one rounding of the exact
integer. For floats, each has f32 weights, whose errors add up to less than 2e-6 of the range.
"""

import cv2
import numpy as np
import pytest
from arrays import assert_same, assert_within, full_scale, noise, scattered_map

from warpmill import ops

pytestmark = pytest.mark.sweep(cpu=3, opencl=0)

FILTERS = {
    "nearest": cv2.INTER_NEAREST,
    "linear": cv2.INTER_LINEAR,
    "cubic": cv2.INTER_CUBIC,
    "lanczos4": cv2.INTER_LANCZOS4,
}
BORDERS = {
    "constant": cv2.BORDER_CONSTANT,
    "replicate": cv2.BORDER_REPLICATE,
    "reflect": cv2.BORDER_REFLECT,
    "reflect101": cv2.BORDER_REFLECT_101,
    "wrap": cv2.BORDER_WRAP,
}
HEIGHT, WIDTH = 29, 45
INTRINSICS = np.array([[41.0, 0, 22.5], [0, 43, 13.25], [0, 0, 1]])
DISTORTION = [-0.28, 0.09, 0.004, -0.003, -0.02, 0.05, -0.03, 0.01]
DISTORTION += [0.01, -0.006, 0.008, 0.004, 0.03, -0.02]  # thin prism, and tilt


@pytest.fixture(autouse=True)
def without_ipp():
    """Intel's replacements round differently from OpenCV's own code."""
    before = cv2.ipp.useIPP()
    cv2.ipp.setUseIPP(False)
    yield
    cv2.ipp.setUseIPP(before)


def picture(dtype, channels=3):
    return noise((HEIGHT, WIDTH, channels) if channels > 1 else (HEIGHT, WIDTH), dtype)


def assert_agrees(got, expected, interp, share=2e-6):
    """`share` is the error allowed before rounding, as a share of the range."""
    assert got.dtype == expected.dtype
    rounding = 0 if got.dtype.kind == "f" else 1
    error = 0 if interp == "nearest" else share * full_scale(got.dtype) + rounding
    assert_within(got, expected, error)


@pytest.mark.sweep(cpu=12, opencl=2)
@pytest.mark.parametrize(("dtype", "channels"), [("u8", 3), ("u16", 1), ("i16", 2), ("f32", 4)])
@pytest.mark.parametrize("border", BORDERS)
@pytest.mark.parametrize("interp", FILTERS)
def test_remap(backend, interp, border, dtype, channels):
    image = picture(dtype, channels)
    positions = scattered_map((21, 37), (HEIGHT, WIDTH), margin=12)  # 5.x's cubic fails further out
    fill = (0.25, 0.5, 0.75, 1) if dtype == "f32" else (10, 200, 30, 77)
    got = ops.remap(
        ops.tensor(image), positions, interp=interp, border=border, fill=fill[:channels]
    )
    expected = cv2.remap(image, positions, None, FILTERS[interp], None, BORDERS[border], fill)
    assert_agrees(got.numpy(backend), expected, interp)


@pytest.mark.parametrize("interp", ["linear", "cubic", "lanczos4"])
def test_like_opencv4_snaps_as_fixed_point_maps_do(backend, interp):
    image = picture("f32")
    positions = noise((21, 37, 2), "f32", seed=3) * 50 - 3
    got = ops.remap(ops.tensor(image), positions, interp=interp, like="opencv4")
    fixed = cv2.convertMaps(positions, None, cv2.CV_16SC2)
    assert_agrees(got.numpy(backend), cv2.remap(image, *fixed, FILTERS[interp]), interp)


def test_transparent_nearest(backend):
    image, canvas = picture("u8"), noise((21, 37, 3), "u8", seed=2)
    positions = scattered_map((21, 37), (HEIGHT, WIDTH), margin=6)
    options = {"interp": "nearest", "border": "transparent", "onto": canvas}
    got = ops.remap(ops.tensor(image), positions, **options).numpy(backend)
    flags = (cv2.INTER_NEAREST, canvas.copy(), cv2.BORDER_TRANSPARENT)
    assert_same(got, cv2.remap(image, positions, None, *flags))


@pytest.mark.parametrize("inverse", [False, True])
@pytest.mark.parametrize("dtype", ["u8", "f32"])
@pytest.mark.parametrize("border", ["constant", "reflect"])
@pytest.mark.parametrize("interp", FILTERS)
def test_affine(backend, interp, border, dtype, inverse):
    back = np.array([[30, 8, -71], [-6, 28, 45]]) / 32  # every position an odd multiple: no ties
    matrix = back if inverse else np.linalg.inv([*back, (0, 0, 1)])[:2]
    image = picture(dtype)
    got = ops.affine(
        ops.tensor(image), matrix, interp=interp, border=border, size="40x25", inverse=inverse
    )
    flags = FILTERS[interp] | cv2.WARP_INVERSE_MAP * inverse
    expected = cv2.warpAffine(image, matrix, (40, 25), flags=flags, borderMode=BORDERS[border])
    assert_agrees(got.numpy(backend), expected, interp)


def positions_read_by(warp, backend):
    """Warp a picture whose pixels hold their own x and y, which linear sampling reproduces."""
    own = np.moveaxis(np.indices((HEIGHT, WIDTH), np.float32)[::-1], 0, -1)
    return warp(ops.tensor(own), border="replicate").numpy(backend)


def assert_reads_from(got, positions):
    """A few f32 roundings of a coordinate, which is as large as the picture is wide."""
    inside = positions.clip(0, (WIDTH - 1, HEIGHT - 1))
    assert (inside == positions).all(axis=-1).mean() > 0.4
    assert_within(got, inside, 8 * 2.0**-24 * WIDTH)


def moved_by(matrix):
    pixels = np.moveaxis(np.indices((HEIGHT, WIDTH), float)[::-1], 0, -1)
    return cv2.perspectiveTransform(pixels, np.array(matrix))


@pytest.mark.parametrize("inverse", [False, True])
def test_perspective_positions(backend, inverse):
    matrix = np.array([[1.1, 0.2, -3.3], [-0.1, 0.9, 2.7], [0.004, -0.003, 1.05]])
    got = positions_read_by(
        lambda src, **options: ops.perspective(src, matrix, inverse=inverse, **options), backend
    )
    assert_reads_from(got, moved_by(matrix if inverse else np.linalg.inv(matrix)))


def test_perspective_pixels(backend):
    matrix = np.array([[1.1, 0.2, -3.3], [-0.1, 0.9, 2.7], [0.004, -0.003, 1.05]])
    image = picture("u8")
    got = ops.perspective(ops.tensor(image), matrix, interp="nearest").numpy(backend)
    expected = cv2.warpPerspective(image, matrix, (WIDTH, HEIGHT), flags=cv2.INTER_NEAREST)
    clear_of_ties = (np.abs(moved_by(np.linalg.inv(matrix)) % 1 - 0.5) > 1e-4).all(axis=-1)
    assert clear_of_ties.mean() > 0.99
    assert_same(got[clear_of_ties], expected[clear_of_ties])


@pytest.mark.parametrize("degrees", [30, -17.5, 200, 725])
def test_rotate_positions(backend, degrees):
    got = positions_read_by(lambda src, **options: ops.rotate(src, degrees, **options), backend)
    back = cv2.getRotationMatrix2D(((WIDTH - 1) / 2, (HEIGHT - 1) / 2), -degrees, 1)
    assert_reads_from(got, moved_by([*back, (0, 0, 1)]))


def undistorted_positions(camera, backend, **choices):
    return positions_read_by(
        lambda src, **options: ops.undistort(src, camera, **choices, **options), backend
    )


@pytest.mark.sweep(cpu=4, opencl=1)
@pytest.mark.parametrize("rectified", [False, True])
@pytest.mark.parametrize(
    ("model", "count"), [*[("pinhole", count) for count in (4, 5, 8, 12, 14)], ("fisheye", 4)]
)
def test_undistort_positions(backend, model, count, rectified):
    distortion = np.array(DISTORTION[:count]) * (0.2 if model == "fisheye" else 1)
    turn, view = np.eye(3), INTRINSICS
    camera = ops.Camera(INTRINSICS, distortion, model=model)
    if rectified:
        turn = cv2.Rodrigues(np.array([0.03, -0.05, 0.02]))[0]
        view = np.array([[35.0, 0, 21, -4], [0, 36, 15, 0], [0, 0, 1, 0]])
        camera = ops.Camera(INTRINSICS, distortion, None, model, turn, view)
    make = (cv2.fisheye if model == "fisheye" else cv2).initUndistortRectifyMap
    planes = make(INTRINSICS, distortion, turn, view[:, :3], (WIDTH, HEIGHT), cv2.CV_32FC1)
    assert_reads_from(undistorted_positions(camera, backend), np.dstack(planes))


def test_wide_fisheye_positions(backend):
    """The corners look past 67.5 degrees, so every range of the arctangent is used."""
    matrix = np.array([[8.0, 0, 22], [0, 8, 14], [0, 0, 1]])
    distortion = np.array([0.05, -0.01, 0.004, -0.001])
    got = undistorted_positions(ops.Camera(matrix, distortion), backend, model="fisheye")
    view = (np.eye(3), matrix, (WIDTH, HEIGHT), cv2.CV_32FC1)
    assert_reads_from(
        got, np.dstack(cv2.fisheye.initUndistortRectifyMap(matrix, distortion, *view))
    )


@pytest.mark.parametrize(("keep", "share"), [("all", 1), ("valid", 0)])
def test_undistort_keeps_the_view_that_opencv_fits(backend, keep, share):
    distortion, size = np.array(DISTORTION[:5]), (WIDTH, HEIGHT)
    view, _ = cv2.getOptimalNewCameraMatrix(INTRINSICS, distortion, size, share)
    planes = cv2.initUndistortRectifyMap(INTRINSICS, distortion, None, view, size, cv2.CV_32FC1)
    got = undistorted_positions(ops.Camera(INTRINSICS, distortion), backend, keep=keep)
    assert_reads_from(got, np.dstack(planes))


def test_undistort_pixels(backend):
    """cv2.undistort snaps by up to 1/64 pixel on each axis, and these ramps climb 8 at most."""
    y, x = np.indices((HEIGHT, WIDTH))
    image = np.dstack([5 * x, 8 * y, 2 * x + 3 * y]).astype(np.uint8)
    distortion = np.array(DISTORTION[:5])
    got = ops.undistort(ops.tensor(image), ops.Camera(INTRINSICS, distortion)).numpy(backend)
    assert_within(got, cv2.undistort(image, INTRINSICS, distortion), 1)


@pytest.mark.sweep(cpu=6, opencl=1)
@pytest.mark.parametrize("size", [(64, 50), (17, 11), (70, 9), (1, 1), (45, 31)], ids=str)
@pytest.mark.parametrize("dtype", ["u8", "u16", "f32"])
@pytest.mark.parametrize("interp", ["linear", "cubic", "lanczos4"])
def test_resize_without_antialiasing(backend, interp, dtype, size):
    image = picture(dtype)
    got = ops.resize(ops.tensor(image), size[::-1], interp=interp, antialias=False)
    expected = cv2.resize(image, size, interpolation=FILTERS[interp])
    assert_agrees(got.numpy(backend), expected, interp, 2.5e-7 * WIDTH)  # its positions are f32


@pytest.mark.parametrize("size", [(15, 29), (17, 11), (1, 1), (90, 58), (64, 50)], ids=str)
@pytest.mark.parametrize("dtype", ["u8", "f32"])
def test_resize_by_area(backend, dtype, size):
    image = picture(dtype)
    got = ops.resize(ops.tensor(image), size[::-1], interp="area").numpy(backend)
    assert_agrees(got, cv2.resize(image, size, interpolation=cv2.INTER_AREA), "area")


@pytest.mark.parametrize("shape", [(1, 1), (2, 3), (9, 33, 3)], ids=str)
@pytest.mark.parametrize("border", BORDERS)
def test_pad(backend, border, shape):
    image, pads = noise(shape, "u8"), (3, 25, 70, 0)
    got = ops.pad(ops.tensor(image), pads, border=border, fill=9).numpy(backend)
    assert_same(got, cv2.copyMakeBorder(image, *pads, BORDERS[border], value=(9, 9, 9)))


@pytest.mark.sweep(cpu=1, opencl=1)
def test_the_main_chain(backend):
    """The remaps differ by 1 at most, and so does the rounding of an average's ties."""
    image = noise((60, 150, 3), "u8")
    positions = scattered_map((50, 140), image.shape[:2], margin=8)
    t = ops.remap(ops.tensor(image), positions, border="reflect")
    t = ops.pool(ops.flip(ops.crop(t, 128, 40, 7, 3), "x"), "avg", 2)
    warped = cv2.remap(image, positions, None, cv2.INTER_LINEAR, None, cv2.BORDER_REFLECT)
    expected = cv2.resize(cv2.flip(warped[3:43, 7:135], 1), (64, 20), interpolation=cv2.INTER_AREA)
    assert_within(t.numpy(backend), expected, 2)
