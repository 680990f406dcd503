"""Live comparisons with ONNX Runtime."""

import numpy as np
import pytest
from arrays import assert_same, assert_within, blend_error, noise
from onnx import helper

from warpmill import ops

onnxruntime = pytest.importorskip("onnxruntime", reason="ONNX Runtime needs Python 3.14")
pytestmark = pytest.mark.sweep(cpu=5, opencl=1)

PADDINGS = ("zeros", "border", "reflection")
WINDOWS = [  # size, kernel, stride, pads by axis, dilation
    ((37,), (3,), (2,), (1, 1), (1,)),
    ((40,), (19,), (3,), (4, 9), (1,)),
    ((9, 35), (2, 2), (2, 2), (0, 0, 0, 0), (1, 1)),
    ((9, 35), (3, 3), (2, 2), (1, 1, 1, 1), (1, 1)),
    ((10, 18), (3, 2), (1, 3), (2, 0, 0, 1), (1, 1)),
    ((11, 21), (2, 3), (2, 1), (1, 1, 2, 1), (3, 2)),
    ((13, 23), (5, 7), (3, 2), (2, 2, 3, 3), (1, 1)),
    ((1, 2), (3, 3), (1, 1), (1, 1, 1, 1), (1, 1)),
    ((5, 6, 17), (2, 3, 2), (2, 2, 1), (0, 1, 1, 1, 1, 0), (1, 1, 2)),
]


def run(operator, *inputs, outputs=1, **attributes):
    feed = {f"in{place}": array for place, array in enumerate(inputs)}
    names = [f"out{place}" for place in range(outputs)]
    graph = helper.make_graph(
        [helper.make_node(operator, list(feed), names, **attributes)],
        operator,
        [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(a.dtype), a.shape)
            for name, a in feed.items()
        ],
        [helper.make_empty_tensor_value_info(name) for name in names],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 22)], ir_version=10)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    session = onnxruntime.InferenceSession(
        model.SerializeToString(), options, providers=["CPUExecutionProvider"]
    )
    results = session.run(None, feed)
    return results if outputs > 1 else results[0]


def planar(array):
    return ops.tensor(array, {3: "NCW", 4: "NCHW", 5: "NCDHW"}[array.ndim])


def position_error(size):
    """Each side rounds a coordinate of up to twice the side a few times; noise climbs 1 a pixel."""
    return 8 * 2.0**-24 * sum(size) + blend_error(np.float32, 16)


@pytest.mark.sweep(cpu=10, opencl=2)
@pytest.mark.parametrize("align", [False, True])
@pytest.mark.parametrize("padding", PADDINGS)
@pytest.mark.parametrize(
    ("interp", "size"),
    [
        *[(i, size) for i in ("nearest", "linear", "cubic") for size in [(7, 12), (1, 5)]],
        *[(i, size) for i in ("nearest", "linear") for size in [(4, 5, 7), (3, 1, 2)]],
    ],
    ids=str,
)
def test_grid_sample(backend, interp, size, padding, align):
    src = noise((2, 3, *size))
    grid = noise((2, *(3, 5, 19)[-len(size) :], len(size)), seed=1) * 5 - 2.5
    got = ops.grid_warp(planar(src), grid, interp=interp, padding=padding, align_corners=align)
    expected = run("GridSample", src, grid, mode=interp, padding_mode=padding, align_corners=align)
    assert_within(got.numpy(backend), expected, 0 if interp == "nearest" else position_error(size))


@pytest.mark.parametrize("align", [False, True])
@pytest.mark.parametrize("padding", PADDINGS)
@pytest.mark.parametrize("size", [(6, 21), (3, 4, 9)], ids=str)
def test_affine_grid(backend, size, padding, align):
    rank = len(size)
    src = noise((2, 3, *(5, 7, 12)[-rank:]))
    theta = np.eye(rank, rank + 1, dtype=np.float32) + noise((2, rank, rank + 1), seed=1) - 0.5
    got = ops.grid_warp(planar(src), theta, padding=padding, align_corners=align, size=size)
    grid = run("AffineGrid", theta, np.array((2, 3, *size)), align_corners=align)
    expected = run("GridSample", src, grid, padding_mode=padding, align_corners=align)
    assert_within(got.numpy(backend), expected, position_error(src.shape[2:]))


def window_options(window, ceil):
    _, kernel, stride, pads, dilation = window
    ours = {"kernel": kernel, "stride": stride, "pad": pads, "dilation": dilation, "ceil": ceil}
    theirs = {"kernel_shape": kernel, "strides": stride, "dilations": dilation, "ceil_mode": ceil}
    return ours, theirs | {"pads": pads[::2] + pads[1::2]}


@pytest.mark.parametrize("ceil", [False, True])
@pytest.mark.parametrize("dtype", ["u8", "f32"])
@pytest.mark.parametrize("window", WINDOWS, ids=str)
def test_max_pool_and_its_indices(backend, window, dtype, ceil):
    src = noise((2, 3, *window[0]), dtype)
    src = src // 32 + 1 if dtype == "u8" else src  # many ties
    ours, theirs = window_options(window, ceil)
    values, indices = ops.pool(planar(src), "max", indices=True, **ours)
    expected, flat = run("MaxPool", src, outputs=2, **theirs)
    assert_same(values.numpy(backend), expected)
    assert_same(indices.numpy(backend), flat % np.prod(window[0]))  # ONNX counts N and C too


@pytest.mark.parametrize("count_pad", [False, True])
@pytest.mark.parametrize("ceil", [False, True])
@pytest.mark.parametrize("window", WINDOWS, ids=str)
def test_average_pool(backend, window, ceil, count_pad):
    src = noise((2, 3, *window[0]))
    ours, theirs = window_options(window, ceil)
    got = ops.pool(planar(src), "avg", count_pad=count_pad, **ours).numpy(backend)
    expected = run("AveragePool", src, count_include_pad=count_pad, **theirs)
    assert_within(got, expected, blend_error(np.float32, np.prod(window[1]) + 2))  # one an addition


@pytest.mark.sweep(cpu=2, opencl=0)
@pytest.mark.parametrize(("kernel", "stride"), [(2, 1), (3, 2), (4, 3)])
@pytest.mark.parametrize(
    ("pad", "name"), [("same", "SAME_UPPER"), ("same-lower", "SAME_LOWER"), ("valid", "VALID")]
)
def test_named_pads(backend, pad, name, kernel, stride):
    src = noise((1, 2, 10, 17))
    got = ops.pool(planar(src), "max", kernel, stride=stride, pad=pad).numpy(backend)
    window = {"kernel_shape": [kernel] * 2, "strides": [stride] * 2}
    assert_same(got, run("MaxPool", src, auto_pad=name, **window))


@pytest.mark.sweep(cpu=2, opencl=0)
@pytest.mark.parametrize("size", [(50,), (7, 33), (3, 4, 5)], ids=str)
def test_global_pools(backend, size):
    src = noise((2, 3, *size))
    assert_same(ops.pool(planar(src), "max", "global").numpy(backend), run("GlobalMaxPool", src))
    mean = ops.pool(planar(src), "avg", "global").numpy(backend)
    assert_within(mean, run("GlobalAveragePool", src), blend_error(np.float32, sum(size)))


@pytest.mark.sweep(cpu=2, opencl=0)
@pytest.mark.parametrize("factor", [1, 2, 3])
@pytest.mark.parametrize("order", ["dcr", "crd"])
def test_depth_to_space_and_back(backend, order, factor):
    src = noise((2, 3 * factor**2, 4, 11))
    expected = run("DepthToSpace", src, blocksize=factor, mode=order.upper())
    assert_same(ops.depth_to_space(planar(src), factor, order=order).numpy(backend), expected)
    assert_same(ops.space_to_depth(planar(expected), factor, order=order).numpy(backend), src)
