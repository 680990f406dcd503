"""Loading runs. `bounds` has checked every vector load, and scalar ones are clamped here."""

from collections.abc import Iterable, Sequence
from functools import cache
from typing import NamedTuple

from ..addresses import Run
from .bounds import WORD, Loads
from .ir import Function, Value, bits, literal
from .shuffles import Picked, Shuffler

# The hardware's prefetcher loses a stream that is read in bursts, and never finds a warp's rows.
_READ_AHEAD = 3072  # bytes
_ROWS_AHEAD = 3


class Spilled(NamedTuple):
    """A vector in memory."""

    place: Value
    scalar: str


class Loader:
    def __init__(self, function: Function, loads: Loads) -> None:
        self._function, self._loads = function, loads
        self._lanes, self._shuffler = loads.lanes, Shuffler(function, loads.register_bytes)

    def scalar(self, base: Value, size: Value, offset: Value, scalar: str) -> Value:
        f = self._function
        inside = f.intrinsic("umin", offset, f.binary("sub", size, 1))
        return f.load(f.offset(base, scalar, inside), scalar)

    def dense(self, base: Value, offset: Value, scalar: str, run: Run) -> list[Picked]:
        """Runs that start a small constant step apart: load all that they cover."""
        f, step = self._function, run.step
        assert step is not None
        first, element_bytes = f.offset(base, scalar, offset), bits(scalar) // 8
        starts, width = self._loads.registers(run, element_bytes)
        if run.streams and run.slot >= 0:
            ahead = starts[0] * element_bytes + (_READ_AHEAD if step > 0 else -_READ_AHEAD)
            advance = abs(step) * self._lanes * element_bytes
            for passed in range(0, advance, self._loads.register_bytes):
                f.prefetch(f.offset(first, "i8", ahead + passed))
        loaded = {start: f.load(f.offset(first, scalar, start), scalar, width) for start in starts}

        def pick(lane: int, member: int) -> tuple[Value, int]:
            at = lane * step + member
            start = at - lane % width  # if this tap was loaded by itself
            if step != 1 or start not in loaded:
                start = at - (at - starts[0]) % width
            return loaded[start], at - start

        return [
            Picked(tuple(pick(lane, member) for lane in range(self._lanes)))
            for member in range(run.length)
        ]

    def _elements(self, words: Sequence[Value], scalar: str, count: int) -> list[Picked]:
        element_bytes = bits(scalar) // 8
        f, shuffler, lanes = self._function, self._shuffler, self._lanes
        if element_bytes > WORD:
            halves = [lane + half for lane in range(lanes) for half in (0, lanes)]
            pairs = zip(words[::2], words[1::2], strict=True)
            words = [f.shuffle(low, high, halves) for low, high in pairs]
        share = max(WORD // element_bytes, 1)
        picks = [shuffler.picks(f.reinterpret(word, scalar)) for word in words]
        return [Picked(picks[member // share][member % share :: share]) for member in range(count)]

    def transposed(
        self, base: Value, spilled: Spilled, row_stride: Value, scalar: str, run: Run
    ) -> list[Picked]:
        """Scattered runs: a wide load for each lane and chunk, then shuffles within 128 bits.

        The lanes' offsets are in memory, from where they reach scalar registers fastest.
        """
        f, narrow = self._function, spilled.scalar
        # With more offsets than registers, loading them again for each run beats spilling them.
        load = "load volatile" if self._lanes > 8 else "load"

        @cache
        def start(lane: int) -> Value:
            own = f.op(f"{load} {narrow}, {f.offset(spilled.place, narrow, lane)}, align 4", narrow)
            place = f.offset(base, scalar, f.convert("sext", own, "i64"))
            if lane % spacing == 0 and run.streams and run.slot >= 0:
                f.prefetch(f.offset(place, scalar, ahead), level=2)
            return place

        ahead = f.binary("mul", row_stride, _ROWS_AHEAD)
        run_bytes = run.length * bits(scalar) // 8
        spacing = 16 if run_bytes <= 4 else 8 if run_bytes <= 8 else 4  # about a cache line apart
        if row_stride.name == "0":  # the lanes follow one row, perhaps with gaps
            ahead, spacing = (
                _READ_AHEAD * 8 // bits(scalar),
                spacing // (4 if run_bytes > 16 else 2),
            )
        chunks = self._loads.chunks(run, bits(scalar) // 8)
        rows: list[list[Value]] = [[] for _ in chunks]
        for row in range(4):  # all chunks of a few lanes, while their addresses are at hand
            for number, chunk in enumerate(chunks):
                if row < chunk:
                    members = [lane for lane in range(self._lanes) if lane % 4 * chunk // 4 == row]
                    places = (f.offset(start(lane), "i32", 4 * number) for lane in members)
                    rows[number].append(self._row(places, chunk))
        words = [word for each in rows for word in self._unzipped(each)]
        return self._elements(words, scalar, run.length)

    def _row(self, places: Iterable[Value], chunk: int) -> Value:
        f = self._function
        if chunk == 4:
            return self._shuffler.joined([f.load(place, "float", 4) for place in places])
        scalar = "float" if chunk == 1 else "double"
        row = Value("poison", scalar, self._lanes // chunk)
        for lane, place in enumerate(places):
            row = f.op(
                f"insertelement {row}, {f.load(place, scalar)}, i32 {lane}", scalar, row.lanes
            )
        return f.reinterpret(row, "float")

    def _unzipped(self, rows: list[Value]) -> list[Value]:
        """Split even from odd words, as often as it takes to leave one word of a chunk in each."""
        lanes = self._lanes
        evens = [block + at for block in range(0, lanes, 4) for at in (0, 2, lanes, lanes + 2)]
        for _ in range(len(rows).bit_length() - 1):
            rows = [
                self._function.shuffle(left, right, [lane + odd for lane in evens])
                for odd in (0, 1)
                for left, right in zip(rows[::2], rows[1::2], strict=True)
            ]
        return rows

    def gathered(
        self, base: Value, size: Value, offsets: Value, scalar: str, run: Run
    ) -> list[Picked]:
        """Scattered runs, with one gather for each word."""
        f, lanes, element_bytes = self._function, self._lanes, bits(scalar) // 8
        count, share = run.length, WORD // element_bytes
        words = []
        for word in range(-(-count * element_bytes // WORD)):
            start, wanted = f.offset(base, "i32", word), offsets
            if (word + 1) * WORD > count * element_bytes:
                # The word may pass the end of the buffer: load it earlier, and shift.
                last = f.convert("trunc", f.binary("sub", size, (word + 1) * share), offsets.scalar)
                wanted = f.intrinsic("smin", offsets, f.splat(last, lanes))
            places = f.offset(start, scalar, wanted)
            args = [places, literal(1, "i1", lanes), Value("poison", "i32", lanes)]
            value = f.call(f"llvm.masked.gather.v{lanes}i32.v{lanes}p0", args, "i32", lanes)
            if wanted is not offsets:
                early = f.convert("trunc", f.binary("sub", offsets, wanted), "i32")
                value = f.binary("lshr", value, f.binary("mul", early, bits(scalar)))
            words.append(value)
        return self._elements(words, scalar, count)
