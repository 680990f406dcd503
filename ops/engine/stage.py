"""Stages: arrays that are described, not yet computed."""

from collections.abc import Callable, Sequence
from functools import cached_property
from math import prod
from typing import Any

import numpy as np

from ..errors import WarpmillError
from .dtypes import BYTES, NUMPY, in_expressions
from .expr import Expr, build, const, param, variable
from .shapes import c_strides

MAX_RANK = 8
MAX_SIDE = 2**29  # twice a side plus a coordinate must fit an index
MAX_ELEMENTS = 2**40
FEW = 4  # an axis this short, such as colour channels, may be compiled in and unrolled


class Stage:
    """An array of known shape and type."""

    def __init__(self, shape: Sequence[int], dtype: str) -> None:
        self.shape, self.dtype, self.size = tuple(shape), dtype, prod(shape)
        if len(shape) > MAX_RANK:
            raise WarpmillError(f"rank {len(shape)} is past the limit of {MAX_RANK}")
        if self.size > MAX_ELEMENTS or max(shape, default=0) > MAX_SIDE:
            raise WarpmillError(
                f"shape {'x'.join(map(str, shape))} is past the limits of {MAX_SIDE:,} along"
                f" one axis and {MAX_ELEMENTS:,} elements"
            )
        self.nbytes = self.size * BYTES[dtype]
        self.strides = c_strides(shape)  # in elements

    @cached_property
    def extents(self) -> tuple[Expr, ...]:
        """The shape, as run-time parameters."""
        return tuple(param(side) for side in self.shape)

    @cached_property
    def span(self) -> tuple[int, int]:
        """How many elements of memory lie below the first element, and how many in all."""
        reaches = [(n - 1) * stride for n, stride in zip(self.shape, self.strides, strict=True)]
        return -sum(min(reach, 0) for reach in reaches), 1 + sum(map(abs, reaches))

    def read(self, *position: Expr | int) -> Expr:
        """One element. Outside the shape the value is unspecified, but no stray memory is read."""
        indices = tuple([const(at) if isinstance(at, int) else at for at in position])
        return build("read", in_expressions(self.dtype), indices, self)


class Input(Stage):
    """The caller's array number `slot`, with any strides; None means C order."""

    def __init__(
        self, slot: int, shape: Sequence[int], dtype: str, strides: Sequence[int] | None
    ) -> None:
        super().__init__(shape, dtype)
        self.slot, self.strides = slot, tuple(strides or self.strides)


class Table(Stage):
    """Numbers that belong to an operation, such as weights. They are made at first use."""

    def __init__(self, shape: Sequence[int], dtype: str, make: Callable[[], Any]) -> None:
        super().__init__(shape, dtype)
        self._make = make

    @cached_property
    def array(self) -> np.ndarray:
        return np.ascontiguousarray(self._make(), NUMPY[self.dtype]).reshape(self.shape)


class Computed(Stage):
    """An array whose every element is an expression of its index.

    `keep` asks that it be stored rather than fused into its readers.
    """

    def __init__(
        self, shape: Sequence[int], dtype: str, element: Callable[..., Expr], keep: bool = False
    ) -> None:
        super().__init__(shape, dtype)
        self.indices = tuple(variable() for _ in shape)
        self.body = element(*self.indices)
        self.keep = keep
        self.programs: dict[Any, Any] = {}  # what each back end has prepared for this result
        if self.body.dtype != in_expressions(dtype):
            raise TypeError(f"a {dtype} stage has {self.body.dtype} elements")
