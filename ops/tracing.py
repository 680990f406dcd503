"""Describing an operation once for each form of its arguments, so that repeating it is cheap."""

from collections.abc import Callable
from functools import lru_cache, wraps
from typing import Any

import numpy as np

from .engine.stage import Input
from .errors import WarpmillError
from .forms import Form, input_stage
from .tensors import Tensor, readable, require_hashable


class _Operand(tuple):
    """An array argument without its values: (shape, strides, dtype)."""


_PLAIN = frozenset({int, float, str, bool, tuple, type(None)})


def traced[**P, R](function: Callable[P, R]) -> Callable[P, R]:
    """Run a function once for each form of its arguments, and reuse what it described.

    Array arguments reach it as tensors with no values, so a new map or matrix costs a look-up.
    """

    @lru_cache(maxsize=256, typed=True)
    def trace(form: Form, slots: int, names: tuple[str, ...], *values: Any) -> Any:
        src = Tensor(form, (None,) * slots)
        arguments: list[Any] = [src]
        for value in values:
            if type(value) is _Operand:
                value = Tensor(Form(input_stage(slots, *value)))
                slots += 1
            arguments.append(value)
        count = len(arguments) - len(names)
        keywords = dict(zip(names, arguments[count:], strict=True))
        result: Any = function(*arguments[:count], **keywords)  # pyright: ignore[reportCallIssue]
        return tuple(each.form for each in result) if isinstance(result, tuple) else result.form

    @wraps(function)
    def call(src: Any, *args: Any, **kwargs: Any) -> Any:
        if not isinstance(src, Tensor):
            raise not_a_tensor()
        data, values = src.data, []
        for value in (*args, *kwargs.values()) if kwargs else args:
            if type(value) not in _PLAIN:
                value, arrays = _separated(value)
                data += arrays
            values.append(value)
        try:
            forms = trace(src.form, len(src.data), tuple(kwargs), *values)
        except TypeError:
            require_hashable(*values)
            raise
        if type(forms) is Form:
            return Tensor(forms, data)
        return tuple(Tensor(form, data) for form in forms)

    return call  # pyright: ignore[reportReturnType]


def _separated(value: Any) -> tuple[Any, tuple[Any, ...]]:
    """Split an argument into what shapes the kernel, and the array that it reads, if any."""
    if isinstance(value, Tensor):
        stage = value.form.stored
        if not isinstance(stage, Input):
            return _Operand((value.shape, None, value.dtype)), (value,)
        value = value.data[0]
        return _Operand((value.shape, value.strides, value.dtype)), (value,)
    if isinstance(value, np.generic):
        return value.item(), ()
    if isinstance(value, np.ndarray | list) or hasattr(value, "__array__"):
        array = readable(value)
        if array.ndim < 2:
            plain = array.tolist()  # an option, such as a fill or a kernel size
            return tuple(plain) if array.ndim else plain, ()
        return _Operand((array.shape, array.strides, array.dtype)), (array,)
    return value, ()


def not_a_tensor() -> WarpmillError:
    return WarpmillError("the first argument must be a tensor: wrap an array with ops.tensor()")
