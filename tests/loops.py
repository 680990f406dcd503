"""The conventions as plain float64 loops, sharing no code with warpmill."""

import itertools
import math

import numpy as np

BORDERS = ("constant", "replicate", "reflect", "reflect101", "wrap")
FILTERS = ("nearest", "linear", "cubic", "lanczos4")


def border_index(index, size, border):
    """The pixel that stands in for an index, or None for the fill."""
    if border == "constant":
        return index if 0 <= index < size else None
    if border == "replicate":
        return min(max(index, 0), size - 1)
    forward = list(range(size))
    cycle = {"wrap": [], "reflect": forward[::-1], "reflect101": forward[-2:0:-1]}[border]
    cycle = forward + cycle
    return cycle[index % len(cycle)]


def _keys(d, a=-0.75):
    return (a + 2) * d**3 - (a + 3) * d**2 + 1 if d <= 1 else a * (d**3 - 5 * d**2 + 8 * d - 4)


_KERNELS = {
    "linear": (1, lambda d: 1 - d),
    "cubic": (2, _keys),
    "lanczos4": (4, lambda d: np.sinc(d) * np.sinc(d / 4)),
}


def taps(x, interp):
    """Pairs of index and weight."""
    if interp == "nearest" or x == math.floor(x):
        return [(round(x), 1.0)]
    reach, kernel = _KERNELS[interp]
    indices = range(math.floor(x) - reach + 1, math.floor(x) + reach + 1)
    weights = [kernel(abs(index - x)) for index in indices]
    return [(index, weight / sum(weights)) for index, weight in zip(indices, weights, strict=True)]


def sample(src, points, interp="linear", border="constant", fill=0):
    """The spatial axes of src come first. Points and borders are in x, y, z order."""
    rank = points.shape[-1]
    borders = ([border] * rank if isinstance(border, str) else border)[::-1]
    src, fill = src.astype(float), np.asarray(fill, float)
    result = np.zeros(points.shape[:-1] + src.shape[rank:])
    for at in np.ndindex(points.shape[:-1]):
        point = points[at][::-1].tolist()
        if not all(map(math.isfinite, point)):
            result[at] = fill
            continue
        by_axis = [
            [(border_index(index, size, name), weight) for index, weight in taps(x, interp)]
            for x, size, name in zip(point, src.shape, borders, strict=False)
        ]
        for tap in itertools.product(*by_axis):
            indices, weights = zip(*tap, strict=True)
            result[at] += math.prod(weights) * (fill if None in indices else src[indices])
    return result


def pool(src, kind, kernel, stride, pads, dilation, ceil=False, count_pad=False, mnn=False):
    """Pool every axis of src. Returns the values, and for a max the flat indices."""
    by_axis = [
        _windows(*each, ceil, mnn)
        for each in zip(src.shape, kernel, stride, pads[::2], pads[1::2], dilation, strict=True)
    ]
    values = np.zeros([len(each) for each in by_axis], src.dtype if kind == "max" else float)
    indices = np.zeros(values.shape, np.int64)
    for at in np.ndindex(values.shape):
        inside, padded, edge = zip(*[by_axis[axis][i] for axis, i in enumerate(at)], strict=True)
        if kind == "avg":
            count = math.prod(map(len, padded if count_pad else inside))
            total = math.fsum(float(src[place]) for place in itertools.product(*inside))
            values[at] = total / max(count, 1)
            continue
        places = list(itertools.product(*[i or [e] for i, e in zip(inside, edge, strict=True)]))
        best = places[np.argmax([src[place] for place in places])]  # the first NaN, or maximum
        values[at], indices[at] = src[best], np.ravel_multi_index(best, src.shape)
    return values, indices


def _windows(size, kernel, stride, before, after, dilation, ceil, mnn):
    """For each window: its taps in the input, those in the padded input, and the nearest pixel."""
    span = dilation * (kernel - 1) + 1
    count = (math.ceil if ceil else math.floor)((size + before + after - span) / stride) + 1
    starts = [index * stride - before for index in range(count)]
    if ceil and not mnn and starts[-1] >= size:
        starts.pop()
    return [
        (
            [i for i in range(start, start + span, dilation) if 0 <= i < size],
            [i for i in range(start, start + span, dilation) if i < size + after],
            min(max(start, 0), size - 1),
        )
        for start in starts
    ]


def in_layout(array, axes, layout):
    """An array with these axes, stored in a layout that has the same ones."""
    if layout.isalpha():
        return array.transpose([axes.index(axis) for axis in layout])
    planes = in_layout(array, axes, "NCHW")
    batch, channels, height, width = planes.shape
    lanes = 16 if layout == "NC16HW16" else 4
    stored = np.zeros((batch, math.ceil(channels / lanes), height, width, lanes), array.dtype)
    for channel in range(channels):
        stored[:, channel // lanes, :, :, channel % lanes] = planes[:, channel]
    return stored.swapaxes(0, 1).copy() if layout == "C4NHW4" else stored
