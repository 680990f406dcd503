import loops
import numpy as np
import pytest
from arrays import FLOATS, INTEGERS, NUMBERS, assert_rounded_from, assert_same, blend_error, noise

from warpmill import ops

pytestmark = pytest.mark.sweep(cpu=2, opencl=0)

BLOCKED = ("NC4HW4", "C4NHW4", "NC16HW16")
WINDOW = {"kernel": (3, 2), "stride": (2, 1), "pad": (1, 1, 0, 1), "dilation": (1, 2)}


def pooled(backend, row, dtype, *args, **options):
    """Pool one row. Gives a list, or with indices two."""
    result = ops.pool(ops.tensor(np.array([[row]], dtype), "NCW"), *args, **options)
    if options.get("indices"):
        return tuple(each.numpy(backend).ravel().tolist() for each in result)
    return result.numpy(backend).ravel().tolist()


def test_by_eye(backend):
    src = ops.tensor(np.uint8([[1, 2, 5, 6, 9], [3, 6, 7, 2, 9]]))
    assert ops.pool(src, "max", 2).numpy(backend).tolist() == [[6, 7]]
    assert ops.pool(src, "avg", 2, ceil=True).numpy(backend).tolist() == [[3, 5, 9]]


@pytest.mark.sweep(cpu=5, opencl=1)
@pytest.mark.parametrize("dtype", NUMBERS)
def test_max_is_exact_for_every_dtype(backend, dtype):
    src = noise((7, 37), dtype)
    values, indices = ops.pool(ops.tensor(src), "max", indices=True, **WINDOW)
    expected = loops.pool(src, "max", *WINDOW.values())
    assert_same(values.numpy(backend), expected[0])
    assert_same(indices.numpy(backend), expected[1])


@pytest.mark.sweep(cpu=5, opencl=1)
@pytest.mark.parametrize("count_pad", [False, True])
@pytest.mark.parametrize("dtype", NUMBERS)
def test_average_for_every_dtype(backend, dtype, count_pad):
    src = noise((7, 37), dtype)
    got = ops.pool(ops.tensor(src), "avg", count_pad=count_pad, **WINDOW).numpy(backend)
    exact, _ = loops.pool(src, "avg", *WINDOW.values(), count_pad=count_pad)
    if dtype in INTEGERS and dtype != "i64":
        assert_same(got, np.rint(exact).astype(src.dtype))
    else:
        assert_rounded_from(got, exact, blend_error(src.dtype, 4))  # three sums and a division


@pytest.mark.sweep(cpu=4, opencl=0)
@pytest.mark.parametrize("seed", range(60))
def test_random_windows_with_and_without_mnn(backend, seed):
    rng = np.random.default_rng(seed)
    mnn, ceil, count_pad = (rng.random(3) < 0.5).tolist()
    kernel, stride = rng.integers(1, 5, (2, 2))
    pads = rng.integers(0, (kernel + 2 * mnn).repeat(2))  # only MNN has windows of padding alone
    src = noise(rng.integers(kernel, 12), "i8", seed) // 16
    options = {"stride": stride, "pad": pads, "ceil": ceil, "like": "mnn" if mnn else None}
    window = (kernel, stride, pads, (1, 1), ceil, count_pad, mnn)
    mean = ops.pool(ops.tensor(src), "avg", kernel, count_pad=count_pad, **options)
    assert_same(mean.numpy(backend), np.rint(loops.pool(src, "avg", *window)[0]).astype(np.int8))
    greatest = ops.pool(ops.tensor(src), "max", kernel, indices=True, **options)
    for got, expected in zip(greatest, loops.pool(src, "max", *window), strict=True):
        assert_same(got.numpy(backend), expected)


def test_ceil_drops_a_window_past_the_input_and_mnn_keeps_it(backend):
    row, options = [2, 4, 8, 6, 2], {"stride": 2, "pad": 1, "ceil": True}
    assert pooled(backend, row, "u1", "max", 2, **options) == [2, 8, 6]
    assert pooled(backend, row, "u1", "max", 2, like="mnn", **options) == [2, 8, 6, 2]
    assert pooled(backend, row, "f4", "avg", 2, like="mnn", **options) == [2, 6, 4, 0]


@pytest.mark.parametrize(("like", "expected"), [(None, [0, 2, 0, -2]), ("tflite", [1, 3, -1, -3])])
def test_integer_ties(backend, like, expected):
    assert pooled(backend, [0, 1, 2, 3, 0, -1, -2, -3], "i1", "avg", 2, like=like) == expected


@pytest.mark.sweep(cpu=2, opencl=1)
@pytest.mark.parametrize("dtype", FLOATS)
def test_nan_wins_and_the_first_index_is_given(backend, dtype):
    nan, inf = np.nan, np.inf
    row = [1, nan, nan, 1, nan, nan, -inf, -inf, inf, nan, 5, 5]
    values, indices = pooled(backend, row, FLOATS[dtype], "max", 2, indices=True)
    assert_same(np.array(values), [nan, nan, nan, -inf, nan, 5])
    assert indices == [1, 2, 4, 6, 9, 10]


@pytest.mark.parametrize(
    ("dtype", "least"), [("f4", -np.inf), ("f4", -1e9), ("i1", -128), ("u1", 0)]
)
def test_padding_never_wins(backend, dtype, least):
    """MNN starts from a finite number, at index 0."""
    got = pooled(backend, [least] * 4, dtype, "max", 2, pad=1, indices=True)
    assert got == ([least] * 3, [0, 1, 3])


@pytest.mark.parametrize("size", [(64, 64), (1, 5000)], ids=str)
def test_an_f16_sum_does_not_stall(backend, size):
    ones = ops.tensor(np.ones(size, np.float16))
    assert ops.pool(ones, "avg", "global").numpy(backend).tolist() == [[1]]


def test_a_large_integer_average_is_exact(backend):
    src = np.full((300, 300), 65535, np.uint16)
    src[:150], src[0, 0] = 65534, 65535  # just above a tie
    assert ops.pool(ops.tensor(src), "avg", "global").numpy(backend).tolist() == [[65535]]


def test_indices_are_exact_past_what_f16_holds(backend):
    src = np.zeros((60, 70), np.float16)
    src[59, 67] = 1
    _, index = ops.pool(ops.tensor(src), "max", "global", indices=True)
    assert_same(index.numpy(backend), np.int64([[59 * 70 + 67]]))


@pytest.mark.sweep(cpu=3, opencl=1)
@pytest.mark.parametrize("stored", BLOCKED)
@pytest.mark.parametrize("given", BLOCKED)
def test_blocked_layouts_in_and_out(backend, given, stored):
    """Here MNN's kernels get the corner divisors, the columns and the batch order wrong."""
    planes = noise((2, 19, 5, 21), "u8")
    src = ops.tensor(loops.in_layout(planes, "NCHW", given), given, channels=19)
    window = ((3, 3), (2, 2), (1, 1, 1, 1), (1, 1))
    mean = ops.pool(src, "avg", 3, stride=2, pad=1)
    _, indices = ops.pool(src, "max", 3, stride=2, pad=1, indices=True)
    for result, kind, output in [(mean, "avg", 0), (indices, "max", 1)]:
        exact = [[loops.pool(plane, kind, *window)[output] for plane in item] for item in planes]
        expected = loops.in_layout(np.rint(exact).astype(result.dtype), "NCHW", stored)
        assert_same(ops.layout(result, stored).numpy(backend), expected)


@pytest.mark.parametrize(
    ("shape", "kernel", "options"),
    [
        ((1, 1), 4096, {"pad": 4095, "stride": 1}),
        ((64, 64), 4096, {"pad": 4095, "stride": 1, "indices": True}),
        ((1, 1), 4096, {"pad": 2048, "indices": True}),
        ((1, 1), (1, 2**24), {"pad": (0, 0, 2**24 - 1, 2**24 - 1), "stride": 1}),
        ((100, 100), 100, {"pad": 10_000, "stride": 1, "like": "mnn", "indices": True}),
        ((2, 2), 2**29, {"pad": "same"}),
    ],
    ids=str,
)
def test_windows_that_would_take_hours_over_padding_are_refused(shape, kernel, options):
    with pytest.raises(ops.WarpmillError, match="padding"):
        ops.pool(ops.tensor(np.zeros(shape, np.uint8)), "max", kernel, **options)


@pytest.mark.parametrize(
    ("shape", "kernel"),
    [((1, 1), 13), ((7, 7), 101), ((1, 10**6), 5), ((4000, 6000), 301)],
    ids=str,
)
def test_large_windows_that_people_use_are_allowed(shape, kernel):
    src = ops.tensor(np.broadcast_to(np.uint8(0), shape))
    assert ops.pool(src, "max", kernel, stride=1, pad="same").shape == shape
    assert ops.pool(src, "avg", "global").shape == (1, 1)
