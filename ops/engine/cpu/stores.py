"""Storing a unit's values, all of them or only those before the end of a row."""

from collections.abc import Sequence

from .ir import Function, Value, bits, literal, mangled, sequence
from .shuffles import Picked, Shuffler
from .target import Target

_WRITE_AHEAD = 2048  # bytes


class Storer:
    def __init__(self, function: Function, target: Target) -> None:
        self._function, self._target = function, target
        self._shuffler = Shuffler(function, target.register_bytes)

    def interleaved(self, values: Sequence[Value | Picked], scalar: str) -> list[Value]:
        """Registers that hold the first lane of every value, then the second, and so on."""
        columns = [self._shuffler.picks(value) for value in values]
        picks = [pick for lane in zip(*columns, strict=True) for pick in lane]
        return self._shuffler.registers(picks, scalar)

    def store(self, registers: Sequence[Value], place: Value) -> None:
        f, done = self._function, 0
        for register in registers:
            f.store(register, f.offset(place, register.scalar, done))
            ahead = done * bits(register.scalar) // 8 + _WRITE_AHEAD
            f.prefetch(f.offset(place, "i8", ahead), for_writing=True)
            done += register.lanes

    def store_first(self, registers: Sequence[Value], place: Value, count: Value) -> None:
        """Store only the first `count` elements."""
        f, done, scalar = self._function, 0, registers[0].scalar
        if bits(scalar) // 8 < self._target.least_masked_bytes:
            spare = f.stack(len(registers) * self._target.register_bytes)
            self.store(registers, spare)
            nbytes = f.binary("mul", f.convert("zext", count, "i64"), bits(scalar) // 8)
            f.call("llvm.memcpy.p0.p0.i64", [place, spare, nbytes, literal(0, "i1")])
            return
        for register in registers:
            lanes = 1 << (register.lanes - 1).bit_length()
            left = f.intrinsic("usub.sat", count, done)
            left = f.convert("trunc", f.intrinsic("umin", left, register.lanes), "i8")
            mask = f.binary("icmp ult", sequence(range(lanes), "i8"), f.splat(left, lanes))
            whole = f.shuffle(
                register, None, [*range(register.lanes), *[None] * (lanes - register.lanes)]
            )
            f.call(
                f"llvm.masked.store.{mangled(whole)}.p0",
                [whole, f.offset(place, scalar, done), mask],
            )
            done += register.lanes
