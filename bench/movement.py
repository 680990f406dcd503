"""Pure movement against NumPy and OpenCV, beside a plain copy of the result."""

from collections.abc import Callable, Iterator

import cv2
import numpy as np
from harness import Call, Case
from inputs import noise, photo

from warpmill import ops


def movement(threads: int) -> Iterator[Case]:
    def case(name: str, step: Callable[[], ops.Tensor], **peers: Call) -> Case:
        result = step().numpy()
        return Case(
            name, lambda: step().numpy(threads=threads), peers, beside={"copy": result.copy}
        )

    for size in ("1080p", "4K"):
        image = photo(size)
        t, (height, width, _) = ops.tensor(image), image.shape
        yield case(
            f"crop {size}",
            lambda: ops.crop(t, width - 101, height - 50, 33, 20),
            numpy=lambda: image[20:-30, 33:-68].copy(),
        )
        for axis, number in (("x", 1), ("y", 0)):
            yield case(
                f"flip {axis} {size}",
                lambda: ops.flip(t, axis),
                numpy=lambda: np.flip(image, number).copy(),
                opencv=lambda: cv2.flip(image, number),
            )
        for border, mode in (("constant", "constant"), ("reflect", "symmetric")):
            flag = getattr(cv2, f"BORDER_{border.upper()}")
            yield case(
                f"pad {border} {size}",
                lambda: ops.pad(t, 16, border=border),
                numpy=lambda: np.pad(image, ((16, 16), (16, 16), (0, 0)), mode),
                opencv=lambda: cv2.copyMakeBorder(image, 16, 16, 16, 16, flag),
            )
        yield case(
            f"layout CHW {size}",
            lambda: ops.layout(t, "CHW"),
            numpy=lambda: image.transpose(2, 0, 1).copy(),
            opencv=lambda: cv2.split(image),
        )
        yield case(
            f"rotate 90 {size}",
            lambda: ops.rotate(t, 90, expand=True),
            opencv=lambda: cv2.rotate(image, cv2.ROTATE_90_COUNTERCLOCKWISE),
        )

    def shuffled(array: np.ndarray, split: tuple, order: tuple, shape: tuple) -> Call:
        return lambda: array.reshape(split).transpose(order).copy().reshape(shape)

    planes, pixels, rgb = (
        noise((8, 64, 100, 100)),
        noise((8, 100, 100, 64)),
        noise((8, 540, 960, 3), "uint8"),
    )
    first, last, colour = (
        ops.tensor(planes, "NCHW"),
        ops.tensor(pixels, "NHWC"),
        ops.tensor(rgb, "NHWC"),
    )
    for name, step, peer in (
        ("layout NCHW to NHWC f32", lambda: ops.layout(first, "NHWC"),
         shuffled(planes, planes.shape, (0, 2, 3, 1), pixels.shape)),
        ("layout NHWC to NCHW f32", lambda: ops.layout(last, "NCHW"),
         shuffled(pixels, pixels.shape, (0, 3, 1, 2), planes.shape)),
        ("layout NCHW to NC4HW4 f32", lambda: ops.layout(first, "NC4HW4"),
         shuffled(planes, (8, 16, 4, 100, 100), (0, 1, 3, 4, 2), (8, 16, 100, 100, 4))),
        ("batch-to-space NHWC f32", lambda: ops.batch_to_space(last, 2),
         shuffled(pixels, (2, 2, 2, 100, 100, 64), (2, 3, 0, 4, 1, 5), (2, 200, 200, 64))),
        ("batch-to-space NHWC u8 x3", lambda: ops.batch_to_space(colour, 2),
         shuffled(rgb, (2, 2, 2, 540, 960, 3), (2, 3, 0, 4, 1, 5), (2, 1080, 1920, 3))),
        ("space-to-batch NHWC u8 x3", lambda: ops.space_to_batch(colour, 2),
         shuffled(rgb, (8, 270, 2, 480, 2, 3), (2, 4, 0, 1, 3, 5), (32, 270, 480, 3))),
        ("depth-to-space NCHW f32 crd", lambda: ops.depth_to_space(first, 2, order="crd"),
         shuffled(planes, (8, 16, 2, 2, 100, 100), (0, 1, 4, 2, 5, 3), (8, 16, 200, 200))),
        ("depth-to-space NHWC f32", lambda: ops.depth_to_space(last, 2),
         shuffled(pixels, (8, 100, 100, 2, 2, 16), (0, 1, 3, 2, 4, 5), (8, 200, 200, 16))),
        ("space-to-depth NHWC u8 x3", lambda: ops.space_to_depth(colour, 2),
         shuffled(rgb, (8, 270, 2, 480, 2, 3), (0, 1, 3, 2, 4, 5), (8, 270, 480, 12))),
        ("space-to-depth NCHW f32", lambda: ops.space_to_depth(first, 2),
         shuffled(planes, (8, 64, 50, 2, 50, 2), (0, 3, 5, 1, 2, 4), (8, 256, 50, 50))),
    ):  # fmt: skip
        yield case(name, step, numpy=peer)
