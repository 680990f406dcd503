"""The element types, by their short names."""

import numpy as np

INDEX = "i32"  # a position along one axis; flat offsets are widened where buffers need it
FLAG = "flag"  # the result of a comparison; never stored

NUMPY: dict[str, np.dtype] = {
    "bool": np.dtype(np.bool_),
    "u8": np.dtype(np.uint8),
    "i8": np.dtype(np.int8),
    "u16": np.dtype(np.uint16),
    "i16": np.dtype(np.int16),
    "u32": np.dtype(np.uint32),
    "i32": np.dtype(np.int32),
    "i64": np.dtype(np.int64),
    "f16": np.dtype(np.float16),
    "f32": np.dtype(np.float32),
    "f64": np.dtype(np.float64),
}
NAMES = {dtype: name for name, dtype in NUMPY.items()}
BYTES = {name: dtype.itemsize for name, dtype in NUMPY.items()}
FLOATS = frozenset({"f16", "f32", "f64"})


def in_expressions(dtype: str) -> str:
    """A stored bool is the byte 0 or 1, so that it moves like any other element."""
    return "u8" if dtype == "bool" else dtype


def value_range(dtype: str) -> tuple[float, float]:
    """The least and the greatest value."""
    if dtype in FLOATS:
        return -np.inf, np.inf
    limits = np.iinfo(NUMPY[in_expressions(dtype)])
    return limits.min, limits.max
