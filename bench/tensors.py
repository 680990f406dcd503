"""Grid-warp and pooling against PyTorch and ONNX Runtime."""

import itertools
from collections.abc import Iterator

import numpy as np
import torch
from harness import Call, Case
from inputs import noise, theta
from torch.nn import functional

from warpmill import ops


def _grid_warp(threads: int, shape: tuple[int, ...], layout: str, as_theta: bool = False) -> Case:
    """The shape is channels-first; other layouts give both sides a permuted copy."""
    matrices = torch.from_numpy(theta(shape[0], len(shape) - 2))
    grid = functional.affine_grid(matrices, list(shape), align_corners=False)
    values = torch.from_numpy(noise(shape))
    last = layout.endswith("C")
    stored = values.movedim(1, -1).contiguous() if last else values
    array, coordinates = stored.numpy(), (matrices if as_theta else grid).numpy()
    size = shape[2:] if as_theta else None

    def theirs() -> torch.Tensor:
        points = functional.affine_grid(matrices, list(shape), False) if as_theta else grid
        source = stored.movedim(-1, 1) if last else stored
        result = functional.grid_sample(source, points, align_corners=False)
        return result.movedim(1, -1) if last else result

    return Case(
        f"{'x'.join(map(str, shape))} {layout}{' theta' * as_theta}",
        lambda: ops.grid_warp(ops.tensor(array, layout), coordinates, size=size).numpy(
            threads=threads
        ),
        {"torch": theirs},
        tolerance=2.5e-7 * 2 * max(shape[2:]),
    )


def grid_warp(threads: int) -> Iterator[Case]:
    torch.set_num_threads(threads)
    for each in (
        ((8, 3, 224, 224), "NCHW"),
        ((2, 3, 720, 1280), "NCHW"),
        ((8, 3, 224, 224), "NCHW", True),
        ((4, 24, 127, 127), "NCHW"),
        ((2, 64, 128, 128), "NCHW"),
        ((4, 32, 128, 128), "NHWC"),
        ((2, 1, 96, 96, 96), "NCDHW"),
        ((2, 8, 48, 64, 64), "NCDHW"),
    ):
        yield _grid_warp(threads, *each)


def _onnx_pool(array: np.ndarray, kind: str, window: tuple, layout: str, threads: int) -> Call:
    import onnxruntime
    from onnx import TensorProto, helper

    kernel, stride, pad = window
    name = "MaxPool" if kind == "max" else "AveragePool"
    options = {"kernel_shape": [kernel] * 2, "strides": [stride] * 2, "pads": [pad] * 4}
    if kernel == array.shape[2]:
        name, options = "Global" + name, {}
    nodes = [helper.make_node(name, ["x"], ["y"], **options)]
    if layout == "NHWC":
        nodes = [
            helper.make_node("Transpose", ["x"], ["planes"], perm=[0, 3, 1, 2]),
            helper.make_node(name, ["planes"], ["pooled"], **options),
            helper.make_node("Transpose", ["pooled"], ["y"], perm=[0, 2, 3, 1]),
        ]
    source = helper.make_tensor_value_info("x", TensorProto.FLOAT, array.shape)
    result = helper.make_tensor_value_info("y", TensorProto.FLOAT, None)
    graph = helper.make_graph(nodes, "pool", [source], [result])
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)], ir_version=9)
    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = threads
    settings.add_session_config_entry("session.force_spinning_stop", "1")  # between calls only
    session = onnxruntime.InferenceSession(model.SerializeToString(), settings)
    return lambda: session.run(None, {"x": array})[0]


def _pool(threads: int, shape: tuple[int, ...], window: tuple, kind: str, layout: str) -> Case:
    kernel, stride, pad = window
    last = layout == "NHWC"
    array = np.ascontiguousarray(np.moveaxis(noise(shape), 1, -1 if last else 1))
    values = torch.from_numpy(array).movedim(-1 if last else 1, 1)

    def theirs() -> torch.Tensor:
        if kernel == shape[2]:
            result = (torch.amax if kind == "max" else torch.mean)(values, (2, 3), keepdim=True)
        elif kind == "max":
            result = functional.max_pool2d(values, *window)
        else:
            result = functional.avg_pool2d(values, *window, count_include_pad=False)
        return result.movedim(1, -1 if last else 1)

    def ours() -> np.ndarray:
        t = ops.pool(ops.tensor(array, layout), kind, kernel, stride=stride, pad=pad)
        return t.numpy(threads=threads)

    return Case(
        f"{kind} {kernel} stride {stride} {'x'.join(map(str, shape))} {layout}",
        ours,
        {"torch": theirs, "onnxruntime": _onnx_pool(array, kind, window, layout, threads)},
        tolerance=1e-5,
        beside={"copy": array.copy},
    )


def pool(threads: int) -> Iterator[Case]:
    torch.set_num_threads(threads)
    shapes = (
        ((8, 64, 112, 112), (3, 2, 1)),
        ((8, 64, 112, 112), (2, 2, 0)),
        ((8, 96, 35, 35), (3, 1, 1)),
        ((4, 256, 40, 40), (13, 1, 6)),
        ((4, 32, 256, 256), (16, 16, 0)),
        ((32, 2048, 7, 7), (7, 7, 0)),
    )
    for (shape, window), kind, layout in itertools.product(
        shapes, ("max", "avg"), ("NCHW", "NHWC")
    ):
        yield _pool(threads, shape, window, kind, layout)
