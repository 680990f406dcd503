"""Moving elements between lanes, put off until needed so that successive moves become one."""

from collections.abc import Sequence
from typing import NamedTuple

from .ir import Function, Value, bits, literal

Pick = tuple[Value, int] | None  # a lane of a register; None is a lane that nobody reads


class Picked(NamedTuple):
    """A vector whose lanes still lie in other registers."""

    picks: tuple[Pick, ...]


class Shuffler:
    def __init__(self, function: Function, register_bytes: int) -> None:
        self._function, self._register_bits = function, 8 * register_bytes

    def picks(self, value: Value | Picked) -> tuple[Pick, ...]:
        """A vector's lanes, from registers no wider than the machine's."""
        if isinstance(value, Picked):
            return value.picks
        width = self._register_bits // bits(value.scalar)
        parts = [value]
        if value.lanes > width:
            starts = range(0, value.lanes, width)
            parts = [self._function.shuffle(value, None, range(at, at + width)) for at in starts]
        return tuple((part, lane) for part in parts for lane in range(part.lanes))

    def registers(self, picks: Sequence[Pick], scalar: str) -> list[Value]:
        width = self._register_bits // bits(scalar)
        return [self._register(picks[at : at + width]) for at in range(0, len(picks), width)]

    def vector(self, picked: Picked, scalar: str) -> Value:
        return self.joined(self.registers(picked.picks, scalar))

    def zero_extended(self, picked: Picked, scalar: str, wider: str) -> Value:
        """Widening is one more move: zeros go into the high parts."""
        first = picked.picks[0]
        assert first is not None
        zeros = literal(0, scalar, first[0].lanes)
        extra = bits(wider) // bits(scalar) - 1
        picks = [each for pick in picked.picks for each in (pick, *[(zeros, 0)] * extra)]
        parts = self.registers(picks, scalar)
        return self.joined([self._function.reinterpret(part, wider) for part in parts])

    def truncated(self, value: Value, scalar: str) -> Picked:
        ratio = bits(value.scalar) // bits(scalar)
        return Picked(self.picks(self._function.reinterpret(value, scalar))[::ratio])

    def joined(self, parts: Sequence[Value]) -> Value:
        while len(parts) > 1:
            order = range(2 * parts[0].lanes)
            pairs = zip(parts[::2], parts[1::2], strict=True)
            parts = [self._function.shuffle(left, right, order) for left, right in pairs]
        return parts[0]

    def _register(self, picks: Sequence[Pick]) -> Value:
        """Blend in one source at a time, all at one width, as a two-input shuffle needs."""
        sources = list(dict.fromkeys(pick[0] for pick in picks if pick))
        width = max(len(picks), *[source.lanes for source in sources])
        width = 1 << (width - 1).bit_length()
        result = self._widened(sources[0], width)
        order = [pick[1] if pick and pick[0] == sources[0] else None for pick in picks]
        for source in sources[1:]:
            order = [
                width + pick[1] if pick and pick[0] == source else lane
                for pick, lane in zip(picks, order, strict=True)
            ]
            padding = [None] * (width - len(order))
            result = self._function.shuffle(result, self._widened(source, width), order + padding)
            order = [None if lane is None else place for place, lane in enumerate(order)]
        if order == list(range(result.lanes)):
            return result
        return self._function.shuffle(result, None, order)

    def _widened(self, value: Value, width: int) -> Value:
        if value.lanes == width:
            return value
        order = [*range(value.lanes), *[None] * (width - value.lanes)]
        return self._function.shuffle(value, None, order)
