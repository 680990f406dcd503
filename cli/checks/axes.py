"""Which axes of an array are the picture's plane, for heat maps and likely causes."""

from dataclasses import dataclass

from ...ops.layouts import is_blocked

Plane = tuple[int, int]  # the axes of y and of x

_NAMES = {"N": "the batch", "B": "the blocks", "C": "the channels", "D": "z", "H": "y", "W": "x"}


@dataclass(frozen=True)
class Axes:
    shape: tuple[int, ...]
    layout: str | None

    @property
    def letters(self) -> str:
        """One for each axis, or none if they are not known. B counts blocks of channels."""
        if self.layout and is_blocked(self.layout):
            return "NBHWC" if self.layout.startswith("N") else "BNHWC"
        return self.layout or ""

    def position(self, index: tuple[int, ...]) -> tuple[int, ...]:
        """A stored index as the steps see it, which for a blocked layout is N, C, H, W."""
        if not is_blocked(self.layout):
            return index
        at = dict(zip(self.letters, index, strict=True))
        return at["N"], at["B"] * self.shape[-1] + at["C"], at["H"], at["W"]

    @property
    def planes(self) -> list[Plane]:
        """The one that the layout names, or else those of the usual layouts, likeliest first."""
        if "H" in self.letters:
            return [(self.letters.index("H"), self.letters.index("W"))]
        last = len(self.shape) - 1
        planes = [(x - 1, x) for x in (last, last - 1) if x >= 1]
        return sorted(planes, key=lambda plane: -min(self.shape[axis] for axis in plane))

    @property
    def colour_axes(self) -> list[int]:
        """Those that may hold a few channels."""
        axes = [axis for axis, size in enumerate(self.shape) if 2 <= size <= 4]
        return [axis for axis in axes if not self.letters or self.letters[axis] == "C"]

    def name(self, axis: int) -> str:
        return _NAMES[self.letters[axis]] if self.letters else f"axis {axis}"
