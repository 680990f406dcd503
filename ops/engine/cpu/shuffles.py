"""Moving elements between lanes, put off until needed so that successive moves become one."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

from .bounds import WORD, in_halves
from .ir import Function, Value, bits, literal

Pick = tuple[Value, int]  # a lane of a register


class Picked(NamedTuple):
    """A vector whose lanes still lie in other registers."""

    picks: tuple[Pick, ...]


class Shuffler:
    def __init__(self, function: Function, register_bytes: int) -> None:
        self._function, self._register_bits = function, 8 * register_bytes
        self._in_halves = in_halves(register_bytes)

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
        picks = self._gathered_in_halves(picks, scalar) if self._in_halves else picks
        parts = [picks[at : at + width] for at in range(0, len(picks), width)]
        parts = [self._paired(each, width // 2) for each in parts] if self._in_halves else parts
        return [self._register(each) for each in parts]

    def _paired(self, picks: Sequence[Pick], block: int) -> Sequence[Pick]:
        """Join the loaded blocks that each half of a register needs, so that no lane crosses."""
        halves = picks[:block], picks[block:]
        loaded = [
            list(dict.fromkeys(source for source, _ in half if source.lanes == block))
            for half in halves
        ]
        if not all(loaded):
            return picks
        homes = {}
        for low, high in itertools.zip_longest(*loaded):
            pair = self.joined([low or loaded[0][-1], high or loaded[1][-1]])
            homes |= {(0, low): pair, (1, high): pair}
        return [
            (homes[side, each], side * block + lane) if (side, each) in homes else (each, lane)
            for side, half in enumerate(halves)
            for each, lane in half
        ]

    def _gathered_in_halves(self, picks: Sequence[Pick], scalar: str) -> Sequence[Pick]:
        """Put each word together in the half that it comes from, so that only whole words cross."""
        block, share = self._register_bits // 2 // bits(scalar), max(8 * WORD // bits(scalar), 1)
        if len(picks) % share or any(source.lanes != 2 * block for source, _ in picks):
            return picks
        if all(lane // block == at // block % 2 for at, (_, lane) in enumerate(picks)):
            return picks
        streams: tuple[list[Pick], list[Pick]] = [], []  # what each half gives, in order
        places = []
        for at in range(0, len(picks), share):
            word = picks[at : at + share]
            side, *others = {lane // block for _, lane in word}
            if others:
                return picks
            places += [(side, len(streams[side]) + n) for n in range(share)]
            streams[side].extend(word)
        registers = []
        for at in range(0, max(map(len, streams)), block):
            halves = [[*each[at : at + block], *[None] * block][:block] for each in streams]
            registers.append(self._function.fenced(self._register([*halves[0], *halves[1]])))
        return [(registers[at // block], side * block + at % block) for side, at in places]

    def vector(self, picked: Picked, scalar: str) -> Value:
        return self.joined(self.registers(picked.picks, scalar))

    def zero_extended(self, picked: Picked, scalar: str, wider: str) -> Value:
        """Widening is one more move: zeros go into the high parts."""
        zeros = literal(0, scalar, picked.picks[0][0].lanes)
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

    def _register(self, picks: Sequence[Pick | None]) -> Value:
        """Blend in one source at a time, all at one width. None is a lane that nobody reads."""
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
