"""A fill among labels is a class, so it must not be rounded into another."""

import numpy as np
import pytest

from warpmill import ops

LABELS = ops.tensor(np.full((2, 2), 7, np.uint8), labels=True)


@pytest.mark.parametrize("fill", [-1, 256, 2.5])
def test_a_fill_that_the_dtype_cannot_hold_is_refused(fill):
    for step in (ops.pad, ops.rotate):
        with pytest.raises(ops.WarpmillError, match="another class"):
            step(LABELS, 20, fill=fill)


def test_after_a_cast_it_is_kept():
    padded = ops.pad(ops.cast(LABELS, "i64"), (0, 0, 1, 0), fill=-1)
    assert padded.numpy("numpy").tolist() == [[-1, 7, 7], [-1, 7, 7]]
