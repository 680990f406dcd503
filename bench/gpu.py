"""The opencl back end on a GPU, against PyTorch's CUDA kernels and OpenCV's own OpenCL path."""

import itertools
from collections.abc import Callable, Iterator
from typing import Any

import cv2
import numpy as np
import torch
from harness import Call, Case
from inputs import noise, photo, pixel_map, theta
from torch.nn import functional

from warpmill import ops
from warpmill.ops.engine.opencl.devices import open_device

Chain = Callable[..., ops.Tensor]  # of a source tensor and any operands


def _finish() -> None:
    open_device().queue.finish()
    torch.cuda.synchronize()
    cv2.ocl.finish()


def _read(result: Any) -> np.ndarray:
    if isinstance(result, cv2.UMat):
        return result.get()
    return result.cpu().numpy() if isinstance(result, torch.Tensor) else np.asarray(result)


def _case(
    name: str,
    chain: Chain,
    arrays: list[np.ndarray],
    layout: str,
    peer: dict[str, Call],
    error: float,
) -> Case:
    """`copy` moves as many bytes as the chain reads and writes. `transfers` starts on the host."""
    on_host = [ops.tensor(arrays[0], layout), *map(ops.tensor, arrays[1:])]
    resident = [each.on_device() for each in on_host]
    out = chain(*on_host).numpy("cpu")
    half = (sum(array.nbytes for array in arrays) + out.nbytes) // 2
    block = torch.empty(half, dtype=torch.uint8, device="cuda")
    beside = {
        "copy": block.clone,
        "transfers": lambda: chain(on_host[0], *resident[1:]).numpy("opencl", out),
        "cpu": lambda: chain(*on_host).numpy("cpu", out),
    }
    return Case(name, lambda: chain(*resident).on_device(), peer, error, beside, 0, _read, _finish)


def _grid_warp(shape: tuple[int, ...], as_theta: bool) -> Case:
    array, matrices = noise(shape), theta(shape[0], len(shape) - 2)
    values, on_card = torch.from_numpy(array).cuda(), torch.from_numpy(matrices).cuda()
    grid = functional.affine_grid(on_card, list(shape), False)

    def theirs() -> torch.Tensor:
        points = functional.affine_grid(on_card, list(shape), False) if as_theta else grid
        return functional.grid_sample(values, points, align_corners=False)

    return _case(
        f"grid-warp {'x'.join(map(str, shape))} {'theta' if as_theta else 'grid'}",
        lambda t, points: ops.grid_warp(t, points, size=shape[2:] if as_theta else None),
        [array, matrices if as_theta else grid.cpu().numpy()],
        "NCHW" if len(shape) == 4 else "NCDHW",
        {"torch": theirs},
        2.5e-7 * 2 * max(shape[2:]),
    )


def _pool(kind: str, layout: str, dtype: str) -> Case:
    place = 1 if layout == "NCHW" else -1
    array = np.ascontiguousarray(np.moveaxis(noise((32, 32, 256, 256), dtype), 1, place))
    values = torch.from_numpy(array).cuda().movedim(place, 1)
    options = {} if kind == "max" else {"count_include_pad": False}
    theirs = functional.max_pool2d if kind == "max" else functional.avg_pool2d
    return _case(
        f"pool {kind} 3 stride 2 {layout} {dtype}",
        lambda t: ops.pool(t, kind, 3, stride=2, pad=1),
        [array],
        layout,
        {"torch": lambda: theirs(values, 3, 2, 1, **options).movedim(1, place)},
        1e-3 if dtype == "float16" else 1e-6,
    )


def gpu(threads: int) -> Iterator[Case]:
    shapes = ((64, 3, 512, 512), (32, 32, 256, 256), (8, 3, 128, 128, 128), (2, 32, 96, 96, 96))
    for each in itertools.product(shapes, (False, True)):
        yield _grid_warp(*each)
    for each in itertools.product(("max", "avg"), ("NCHW", "NHWC"), ("float32", "float16")):
        yield _pool(*each)
    array = noise((64, 3, 512, 512))
    values = torch.from_numpy(array).cuda()
    grid = functional.affine_grid(torch.from_numpy(theta(64, 2)).cuda(), list(array.shape), False)

    def theirs() -> torch.Tensor:
        return functional.avg_pool2d(
            functional.grid_sample(values, grid, align_corners=False).flip(3), 2
        )

    yield _case(
        "grid-warp flip pool 64x3x512x512",
        lambda t, points: ops.pool(ops.flip(ops.grid_warp(t, points), "x"), "avg", 2),
        [array, grid.cpu().numpy()],
        "NCHW",
        {"torch": theirs},
        3e-4,
    )


def gpu_remap(threads: int) -> Iterator[Case]:
    if not cv2.ocl.useOpenCL():
        raise SystemExit("OpenCV finds no OpenCL device")
    for size, channels, dtype in (
        ("4K", 3, "uint8"),
        ("8K", 3, "uint8"),
        ("8K", 1, "uint8"),
        ("4K", 3, "float32"),
    ):
        image, points = photo(size, channels, dtype), pixel_map(size, "smooth")
        source, on_card, out = cv2.UMat(image), cv2.UMat(points), cv2.UMat(image)
        yield _case(
            f"remap linear {dtype} x{channels} {size}",
            ops.remap,
            [image, points],
            "HWC"[: image.ndim],
            {"opencv": lambda: cv2.remap(source, on_card, None, cv2.INTER_LINEAR, out)},
            1 if dtype == "uint8" else 1e-5,
        )
