"""Each arithmetic primitive as OpenCL C."""

import math

import numpy as np

from ..dtypes import BYTES, FLAG, FLOATS
from ..expr import Expr

# f16 travels as its 16 bits, so no device needs cl_khr_fp16.
TYPES = {
    FLAG: "bool", "bool": "uchar", "u8": "uchar", "i8": "char", "u16": "ushort", "i16": "short",
    "u32": "uint", "i32": "int", "i64": "long", "f16": "ushort", "f32": "float", "f64": "double",
}  # fmt: skip
UNSIGNED = {1: "uchar", 2: "ushort", 4: "uint", 8: "ulong"}

_INFIX = {
    "add": "+", "sub": "-", "mul": "*", "div": "/",
    "lt": "<", "le": "<=", "eq": "==", "and": "&", "or": "|",
}  # fmt: skip
_FUNCTIONS = {
    "fma": "fma", "floor": "floor", "rint": "rint", "abs": "fabs", "sqrt": "sqrt", "fmod": "fmod",
}  # fmt: skip

PRELUDE = """\
#pragma OPENCL FP_CONTRACT OFF
float from_half(ushort bits) { return vload_half(0, (const half *)&bits); }
ushort to_half(float value) { ushort bits; vstore_half_rte(value, 0, (half *)&bits); return bits; }
int floor_divide(int left, int right) { return left / right - (left % right < 0); }
"""


def literal(number: float, dtype: str) -> str:
    if dtype == "f16":
        return str(int(np.float16(number).view(np.uint16)))
    if dtype not in FLOATS:
        return f"(({TYPES[dtype]}){int(number) % 2**64:#x}UL)"
    if math.isfinite(number):
        return f"({number.hex()}{'f' if dtype == 'f32' else ''})"
    name = "NAN" if math.isnan(number) else "INFINITY" if number > 0 else "-INFINITY"
    return f"(({TYPES[dtype]}){name})"


def compute(node: Expr, args: list[str]) -> str:
    op, source = node.op, node.args[0].dtype
    if op == "select":
        return "{} ? {} : {}".format(*args)
    if op == "cast":
        return _converted(args[0], source, node.dtype)
    if op == "bitcast":
        return f"as_{TYPES[node.dtype]}({args[0]})"
    if op == "not":
        return f"!{args[0]}"
    if op in _FUNCTIONS:
        return f"{_FUNCTIONS[op]}({', '.join(args)})"
    left, right = args
    if op == "unordered":
        return f"({left} != {left}) | ({right} != {right})"  # NVIDIA's isunordered() is slower
    if op == "below":
        return f"({UNSIGNED[BYTES[source]]}){left} < ({UNSIGNED[BYTES[source]]}){right}"
    if op in ("min", "max"):
        if source in FLOATS and node.args[1].op != "const":  # fmin would drop a NaN on the right
            return f"{left} {'<' if op == 'min' else '>'} {right} ? {left} : {right}"
        return f"{'f' * (source in FLOATS)}{op}({left}, {right})"
    if op in ("floordiv", "mod"):
        divisor = node.args[1]
        quotient = f"floor_divide({left}, {right})"
        if divisor.op == "const" and divisor.attr.bit_count() == 1:
            quotient = f"({left} >> {divisor.attr.bit_length() - 1})"
        return quotient if op == "floordiv" else f"{left} - {quotient} * {right}"
    if op in ("add", "sub", "mul") and source in ("i32", "i64"):  # signed overflow is undefined
        unsigned = UNSIGNED[BYTES[source]]
        return f"({unsigned}){left} {_INFIX[op]} ({unsigned}){right}"
    return f"{left} {_INFIX[op]} {right}"


def _converted(value: str, source: str, dtype: str) -> str:
    if "f16" in (source, dtype):
        return f"{'from' if source == 'f16' else 'to'}_half({value})"
    if source == "f32" and dtype not in FLOATS and BYTES[dtype] < 4:
        return f"as_int({value} + 0x1.8p23f)"  # rounds, and leaves the integer in the low bits
    return f"convert_{TYPES[dtype]}({value})"
