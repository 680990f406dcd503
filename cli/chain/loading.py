"""The tensor that a chain starts from."""

import numpy as np

from ... import ops
from ...ops.engine.shapes import c_strides
from ...ops.forms import input_form
from ..formats import Header, Picture
from .steps import Load


def as_tensor(content: Picture | Header, load: Load) -> ops.Tensor:
    """From a header, the tensor has no values: it serves for planning only."""
    layout = load.layout or content.layout
    alpha = content.alpha and layout == content.layout
    if isinstance(content, Header):
        # With the strides that its array will have, the steps are traced once for both.
        array = content.shape, c_strides(content.shape, content.dtype.itemsize), content.dtype
        return ops.Tensor(input_form(*array, layout, load.channels, alpha, load.labels), (None,))
    return ops.tensor(
        content.pixels, layout, channels=load.channels, alpha=alpha, labels=load.labels
    )


def restarted(result: ops.Tensor, values: np.ndarray | None) -> ops.Tensor:
    """The start of the rest of a chain, once `result` has been computed; without values, a plan."""
    if values is None:
        return ops.Tensor(result.form.as_input, (None,))
    marks = {"alpha": result.alpha, "labels": result.labels}
    channels = result.size("C") if result.layout else None
    return ops.tensor(values, result.layout, channels=channels, **marks)
