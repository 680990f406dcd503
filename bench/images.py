"""Warps and resizes through the Python API, against OpenCV, Pillow and libvips."""

import itertools
from collections.abc import Iterator

import cv2
import numpy as np
from harness import Case
from inputs import FULL_SCALE, SIZES, photo, pixel_map

from warpmill import ops

FILTERS = {
    "nearest": cv2.INTER_NEAREST,
    "linear": cv2.INTER_LINEAR,
    "cubic": cv2.INTER_CUBIC,
    "lanczos4": cv2.INTER_LANCZOS4,
}


def _remap(threads: int, size: str, kind: str, interp: str, dtype: str, channels: int) -> Case:
    image, points = photo(size, channels, dtype), pixel_map(size, kind)
    planes = [np.ascontiguousarray(points[..., axis]) for axis in (0, 1)]
    fixed = cv2.convertMaps(points, None, cv2.CV_16SC2, nninterpolation=interp == "nearest")
    out, flag = np.empty_like(image), FILTERS[interp]
    return Case(
        f"{interp} {dtype} x{channels} {size} {kind}",
        lambda: ops.remap(ops.tensor(image), points, interp=interp).numpy(out=out, threads=threads),
        {
            "opencv": lambda: cv2.remap(image, points, None, flag, out),
            "planes": lambda: cv2.remap(image, *planes, flag, out),
            "fixed": lambda: cv2.remap(image, *fixed, flag, out),
        },
        tolerance=1e-5 if dtype == "float32" else 1,
    )


def remap(threads: int) -> Iterator[Case]:
    for dtype, channels, interp in itertools.product(FULL_SCALE, (1, 3, 4), FILTERS):
        yield _remap(threads, "1080p", "smooth", interp, dtype, channels)


def remap_sizes(threads: int) -> Iterator[Case]:
    sizes = ("thumb", "odd", "1080p", "4K", "8K")
    for size, kind in itertools.product(sizes, ("smooth", "rotated", "random")):
        yield _remap(threads, size, kind, "linear", "uint8", 3)


def _matrix_warps(
    threads: int, size: str, dtype: str, channels: int, interp: str
) -> Iterator[Case]:
    image, (width, height), flag = photo(size, channels, dtype), SIZES[size], FILTERS[interp]
    turn = cv2.getRotationMatrix2D((width / 2, height / 2), 17, 1.1)
    tilt = np.array([[1.05, 0.1, -20], [0.02, 1.1, -10], [0.05 / width, 0.1 / height, 1]])
    matrix = np.array([[width * 0.8, 0, width / 2], [0, width * 0.8, height / 2], [0, 0, 1]])
    distortion = np.array([-0.25, 0.08, 0.001, -0.0005, 0.01])
    camera = ops.Camera(matrix, distortion)
    maps = {
        name: cv2.initUndistortRectifyMap(matrix, distortion, None, matrix, SIZES[size], kind)
        for name, kind in (("float", cv2.CV_32FC1), ("fixed", cv2.CV_16SC2))
    }
    label = f"{interp} {dtype} x{channels} {size}"
    # OpenCV may snap to 1/32 pixel, which shows at the picture's outline and little elsewhere.
    close = {"tolerance": FULL_SCALE[dtype] / 200, "stray": 0.01}
    yield Case(
        f"affine {label}",
        lambda: ops.affine(ops.tensor(image), turn, interp=interp).numpy(threads=threads),
        {"opencv": lambda: cv2.warpAffine(image, turn, SIZES[size], flags=flag)},
        **close,
    )
    yield Case(
        f"perspective {label}",
        lambda: ops.perspective(ops.tensor(image), tilt, interp=interp).numpy(threads=threads),
        {"opencv": lambda: cv2.warpPerspective(image, tilt, SIZES[size], flags=flag)},
        **close,
    )
    yield Case(
        f"undistort {label}",
        lambda: ops.undistort(ops.tensor(image), camera, interp=interp).numpy(threads=threads),
        {name: lambda pair=pair: cv2.remap(image, *pair, flag) for name, pair in maps.items()},
        **close,
    )


def warps(threads: int) -> Iterator[Case]:
    for each in (
        ("odd", "uint8", 1, "linear"),
        ("1080p", "uint8", 3, "linear"),
        ("1080p", "uint8", 3, "cubic"),
        ("1080p", "float32", 3, "linear"),
        ("4K", "uint8", 4, "linear"),
        ("odd", "uint16", 1, "cubic"),
    ):
        yield from _matrix_warps(threads, *each)


def _chain(threads: int, size: str, width: int, height: int) -> Case:
    image, points = photo(size), pixel_map(size, "smooth")
    cropped = np.ascontiguousarray(points[30 : 30 + height, 40 : 40 + width])
    planes = [np.ascontiguousarray(cropped[..., axis]) for axis in (0, 1)]
    warped, flipped = np.empty((2, height, width, 3), np.uint8)  # OpenCV need not allocate these

    def ours() -> np.ndarray:
        t = ops.crop(ops.remap(ops.tensor(image), points, border="reflect"), width, height, 40, 30)
        return ops.pool(ops.flip(t, "x"), "avg", 2).numpy(threads=threads)

    def theirs(*maps: np.ndarray | None) -> np.ndarray:
        cv2.remap(image, *maps, cv2.INTER_LINEAR, warped, cv2.BORDER_REFLECT)
        half = (width // 2, height // 2)
        return cv2.resize(cv2.flip(warped, 1, flipped), half, interpolation=cv2.INTER_AREA)

    peers = {"opencv": lambda: theirs(cropped, None), "planes": lambda: theirs(*planes)}
    return Case(f"remap crop {width}x{height} flip pool, {size}", ours, peers, tolerance=2)


def chain(threads: int) -> Iterator[Case]:
    for each in (("odd", 850, 702), ("1080p", 1280, 720), ("4K", 3200, 1800)):
        yield _chain(threads, *each)


_SHRINKS = (("1080p", 1280, 720), ("1080p", 224, 224), ("4K", 1000, 563), ("odd", 500, 388))


def resize_pillow(threads: int) -> Iterator[Case]:
    """Pillow has one thread, so warpmill gets one too."""
    from PIL import Image

    kinds = {"linear": Image.Resampling.BILINEAR, "cubic": Image.Resampling.BICUBIC}
    for (size, width, height), interp in itertools.product(_SHRINKS, kinds):
        t, picture = ops.tensor(photo(size)), Image.fromarray(photo(size))
        yield Case(
            f"{interp} {size} to {width}x{height}",
            lambda: ops.resize(t, (height, width), interp=interp).numpy(threads=1),
            {"pillow": lambda: picture.resize((width, height), kinds[interp])},
            tolerance=1,
        )


def resize_vips(threads: int) -> Iterator[Case]:
    import pyvips

    pyvips.cache_set_max(0)
    pyvips.concurrency_set(threads)
    for (size, width, height), interp in itertools.product(_SHRINKS, ("linear", "cubic")):
        t, picture = ops.tensor(photo(size)), pyvips.Image.new_from_array(photo(size))
        scales = {"scale": width / picture.width, "vscale": height / picture.height}
        yield Case(
            f"{interp} {size} to {width}x{height}",
            lambda: ops.resize(t, (height, width), interp=interp).numpy(threads=threads),
            {
                "vips": lambda: picture.resize(
                    scales["scale"], vscale=scales["vscale"], kernel=interp
                ).numpy()
            },
            tolerance=3,  # libvips has fixed-point weights, and averages blocks first
            stray=0.01,
        )


def resize_plain(threads: int) -> Iterator[Case]:
    flags = {**FILTERS, "nearest": cv2.INTER_NEAREST_EXACT, "area": cv2.INTER_AREA}
    sizes = (*_SHRINKS[:3], ("odd", 1920, 1491))
    kinds = [*itertools.product(("nearest", "linear", "cubic", "area"), ("uint8",), (3,))]
    kinds += [("linear", "uint8", 1), ("linear", "float32", 3)]
    for (size, width, height), (interp, dtype, channels) in itertools.product(sizes, kinds):
        image = photo(size, channels, dtype)
        options = {"interp": interp, "antialias": False}
        yield Case(
            f"{interp} {dtype} x{channels} {size} to {width}x{height}",
            lambda: ops.resize(ops.tensor(image), (height, width), **options).numpy(
                threads=threads
            ),
            {"opencv": lambda: cv2.resize(image, (width, height), interpolation=flags[interp])},
            tolerance=1e-3 if dtype == "float32" else 1,
            stray=0.1 if interp == "nearest" else 0,  # OpenCV's fixed point moves near-ties
        )


def small_calls(threads: int) -> Iterator[Case]:
    """Each call starts from the array, so tracing and planning count."""
    yield _remap(threads, "224", "smooth", "linear", "uint8", 3)
    yield from _matrix_warps(threads, "224", "uint8", 3, "linear")
    yield _chain(threads, "224", 180, 180)
    image = photo("224")
    yield Case(
        "resize 224 to 160x160",
        lambda: ops.resize(ops.tensor(image), 160, antialias=False).numpy(threads=threads),
        {"opencv": lambda: cv2.resize(image, (160, 160))},
        tolerance=1,
    )
    yield Case(
        "flip x 224",
        lambda: ops.flip(ops.tensor(image), "x").numpy(threads=threads),
        {"opencv": lambda: cv2.flip(image, 1)},
    )
