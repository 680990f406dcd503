"""Each arithmetic primitive as LLVM instructions, on scalars and vectors alike."""

from ..dtypes import BYTES, FLOATS
from ..expr import Expr
from .ir import Function, Value, literal, scalar_type

_FLOAT_OPS = {
    "add": "fadd", "sub": "fsub", "mul": "fmul", "div": "fdiv", "fmod": "frem",
    "lt": "fcmp olt", "le": "fcmp ole", "eq": "fcmp oeq", "unordered": "fcmp uno",
}  # fmt: skip
_FLOAT_INTRINSICS = {"fma": "fma", "floor": "floor", "rint": "rint", "abs": "fabs", "sqrt": "sqrt"}


def compute(f: Function, node: Expr, args: list[Value]) -> Value:
    op, source = node.op, node.args[0].dtype
    if op == "select":
        return f.select(*args)
    if op == "cast":
        return convert(f, args[0], source, node.dtype)
    if op == "bitcast":
        return f.convert("bitcast", args[0], scalar_type(node.dtype))
    if op == "below":
        return f.binary("icmp ult", *args)
    if op == "not":
        return f.binary("xor", args[0], 1)
    if source in FLOATS:
        if op in _FLOAT_INTRINSICS:
            return f.intrinsic(_FLOAT_INTRINSICS[op], *args)
        if op in ("min", "max"):
            return f.select(f.binary("fcmp olt" if op == "min" else "fcmp ogt", *args), *args)
        return f.binary(_FLOAT_OPS[op], *args)
    sign = "u" if source[0] == "u" else "s"
    if op in ("min", "max"):
        return f.intrinsic(sign + op, *args)
    if op in ("lt", "le", "eq"):
        return f.binary("icmp eq" if op == "eq" else f"icmp {sign}{op}", *args)
    if op in ("floordiv", "mod"):
        quotient = _floor_divide(f, *args, divisor=node.args[1])
        return (
            quotient
            if op == "floordiv"
            else f.binary("sub", args[0], f.binary("mul", quotient, args[1]))
        )
    return f.binary(op, *args)


def _floor_divide(f: Function, left: Value, right: Value, divisor: Expr) -> Value:
    if divisor.op == "const" and divisor.attr.bit_count() == 1:
        return f.binary("ashr", left, divisor.attr.bit_length() - 1)
    if divisor.op != "const" and left.lanes:  # no vector divides integers, and f64 is exact here
        ratio = f.binary("fdiv", *[f.convert("sitofp", each, "double") for each in (left, right)])
        return f.convert("fptosi", f.intrinsic("floor", ratio), left.scalar)
    quotient = f.binary("sdiv", left, right)
    remainder = f.binary("sub", left, f.binary("mul", quotient, right))
    return f.binary("add", quotient, f.binary("ashr", remainder, 31))


def convert(f: Function, value: Value, source: str, dtype: str) -> Value:
    scalar, unsigned = scalar_type(dtype), source[0] == "u"
    if source == "f16":
        return f.convert("fpext", f.convert("bitcast", value, "half"), scalar)
    if dtype == "f16":
        return f.convert("bitcast", f.convert("fptrunc", value, "half"), scalar)
    if source in FLOATS and dtype in FLOATS:
        return f.convert("fpext" if dtype == "f64" else "fptrunc", value, scalar)
    if source in FLOATS:
        via = scalar if BYTES[dtype] >= 4 else "i32"
        whole = f.convert("fptoui" if dtype == "u32" else "fptosi", value, via)
        # What does not fit is poison, which could undo the check of an offset made from it.
        return f.convert("trunc", f.op(f"freeze {whole}", via, whole.lanes), scalar)
    if dtype in FLOATS:
        if BYTES[source] < 4:
            value = f.convert("zext" if unsigned else "sext", value, "i32")
        return f.convert("uitofp" if source == "u32" else "sitofp", value, scalar)
    if BYTES[dtype] < BYTES[source]:
        return f.convert("trunc", value, scalar)
    return f.convert("zext" if unsigned else "sext", value, scalar)


def low_bits_rounded(f: Function, value: Value) -> Value:
    """A small f32, rounded: adding 1.5 * 2**23 leaves the integer in the low bits."""
    return f.binary("fadd", value, literal(1.5 * 2**23, "float", value.lanes))
