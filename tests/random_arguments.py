"""Random arguments for any declared operation, chosen by the kind of each parameter's word."""

import inspect

import numpy as np
import random_arrays
from arrays import DTYPES, FLOATS
from random_arrays import one_of

from warpmill import ops
from warpmill.ops.borders import BORDERS

# These depend on the other arguments, so they are drawn last.
_LATE_KINDS = ("map", "array", "image")


class Arguments:
    """One try at calling an operation on `src`, which may well refuse.

    What is compiled into a kernel comes from `structure`, and what is passed at run time from
    `sizes`. buffer(shape, dtype, contents) gives an array that the chain fills with contents(rng).
    """

    def __init__(self, operation, src, structure, sizes, buffer, large):
        self.operation, self.src, self.buffer, self.large = operation, src, buffer, large
        self.structure, self.sizes = structure, sizes
        self.given = {}
        self.chosen = {
            each.name
            for each in operation.parameters
            if each.default is inspect.Parameter.empty
            or each.word.kind == "image"
            or structure.random() < (0.7 if each.word.kind in ("choice", "border") else 0.35)
        }
        for each in sorted(operation.parameters, key=lambda each: each.word.kind in _LATE_KINDS):
            if each.name not in self.chosen:
                continue
            if each.word.also and structure.random() < 0.25:
                self.given[each.name] = one_of(structure, each.word.also)
            else:
                self.given[each.name] = getattr(self, f"draw_{each.word.kind}")(each)

    def draw_choice(self, parameter):
        return one_of(self.structure, parameter.choices)

    def draw_flag(self, parameter):
        return not parameter.default

    draw_output = draw_flag

    def draw_int(self, parameter):
        return one_of(self.structure, (2, 2, 2, 3, 4))

    def draw_number(self, parameter):
        right_angle = self.structure.random() < 0.25
        return 90 * int(self.sizes.integers(-4, 5)) if right_angle else self.sizes.normal(0, 40)

    def draw_ints(self, parameter):
        count = one_of(self.structure, (1, len(self.src.spatial)))
        return tuple(one_of(self.structure, (1, 2, 2, 2, 3, 3, 4, 5, 17)) for _ in range(count))

    def draw_numbers(self, parameter):
        if parameter.word.metavar:  # it spells the list out, as in Y0,X0,Y1,X1
            return tuple(self.sizes.uniform(-0.2, 1.2, len(parameter.word.metavar.split(","))))
        count = one_of(self.structure, (1, self.src.size("C")))
        numbers = self.sizes.choice([0, 1, 0.25, 2.5, -7, 100, 300, 1e10], count).tolist()
        if self.src.element in FLOATS and self.sizes.random() < 0.1:
            numbers[0] = np.nan
        return tuple(numbers)

    def draw_size(self, parameter):
        if parameter.name == "size":
            return tuple(self._side(axis) for axis in self.src.spatial)
        return self.draw_ints(parameter)

    def draw_pads(self, parameter):
        widest = one_of(self.structure, (1, 2, 3, 20))
        count = one_of(self.structure, (1, 2 * len(self.src.spatial)))
        return tuple(self.sizes.integers(0, widest + 1, count).tolist())

    def draw_border(self, parameter):
        count = one_of(self.structure, (1, 1, len(self.src.spatial)))
        return ",".join(one_of(self.structure, BORDERS) for _ in range(count))

    def draw_dtype(self, parameter):
        return one_of(self.structure, DTYPES)

    def draw_scale(self, parameter):
        return True if self.structure.random() < 0.5 else one_of(self.sizes, (0.5, -3, 1 / 255))

    def draw_part(self, parameter):
        axis = "W" if parameter.name in ("width", "x") else "H"
        length = self.src.size(axis)
        margin = 4 if self.chosen & {"border", "fill"} and axis in self.src.axes else 0
        if parameter.name in ("width", "height"):
            return int(self.sizes.integers((length + 1) // 2, length + margin + 1))
        room = length - self.given["width" if axis == "W" else "height"]
        return int(self.sizes.integers(-margin, max(room, 0) + margin + 1))

    draw_geometry = draw_part

    def draw_matrix(self, parameter):
        width, height = self.src.size("W"), self.src.size("H")
        spread = [[0.2, 0.2, width / 5], [0.2, 0.2, height / 5], [0.3 / width, 0.3 / height, 0]]
        style = one_of(self.structure, ("mild", "mild", "mild", "whole", "wild"))
        matrix = np.eye(3) + self.sizes.normal(0, spread) * (8 if style == "wild" else 1)
        if style == "whole":
            matrix = np.rint(matrix)
        return matrix[: one_of(self.structure, (2, 3))]

    def draw_camera(self, parameter):
        width, height = self.src.size("W"), self.src.size("H")
        focal = max(width, height) * self.sizes.uniform(0.5, 1.5)
        matrix = [[focal, 0, width / 2], [0, focal * 1.1, height / 2], [0, 0, 1]]
        fisheye = self.given.get("model") == "fisheye"
        count = 4 if fisheye else one_of(self.structure, (5, 8, 12, 14))
        turn = np.eye(3) + self.sizes.normal(0, 0.1, (3, 3))
        rectified = self.structure.random() < 0.3
        distortion = self.sizes.normal(0, 0.03, count)
        return ops.Camera(matrix, distortion, rectification=turn if rectified else None)

    def draw_map(self, parameter):
        planes = "map_y" in self.chosen
        is_y = parameter.name == "map_y"
        shape = self.given["map_xy"].shape if is_y else (self._side("H"), self._side("W"))
        source = np.array([self.src.size("W"), self.src.size("H")])
        coords = self.given.get("coords")

        def contents(rng):
            points = random_arrays.coordinates(rng, shape, source)
            if coords == "offset":
                points = points - np.moveaxis(np.indices(shape)[::-1], 0, -1)
            elif coords in ("normalized", "st"):
                points = (points + 0.5) / source
                points = 2 * points - 1 if coords == "normalized" else points
            return points[..., int(is_y)] if planes else points

        dtype = one_of(self.structure, ("f32",) * 6 + ("f64", "f16", "i16", "i32"))
        return self.buffer(shape if planes else (*shape, 2), dtype, contents)

    def draw_array(self, parameter):
        """The word says nothing of shape, so an unknown name tries each of the known ones."""
        known = {"grid": self._grid, "boxes": self._boxes, "index": self._index}
        return (known.get(parameter.name) or one_of(self.structure, known.values()))()

    def draw_image(self, parameter):
        if "transparent" not in self.given.get("border", ""):
            return None
        result = self.operation.function(self.src, **self.given | {"border": "constant"})
        result = result[0] if isinstance(result, tuple) else result
        shape, dtype = result.shape, result.element
        if np.prod(shape, dtype=float) > 2**24:
            raise ops.WarpmillError("too large for a test")
        return self.buffer(shape, dtype, lambda rng: random_arrays.values(rng, shape, dtype))

    def _side(self, axis):
        if self.large:
            return int(self.src.size(axis) * self.sizes.uniform(0.7, 1.2)) + 1
        return random_arrays.side(self.sizes, axis)

    def _grid(self):
        axes = self.src.spatial
        batch = one_of(self.structure, ((), (1,), (self.src.size("N"),), (self.src.size("N"),)))
        dtype = one_of(self.structure, ("f32", "f32", "f32", "f64", "f16"))
        source = np.array([self.src.size(axis) for axis in axes[::-1]])
        shape = (*batch, *map(self._side, axes))
        theta_shape = (*batch, len(axes), len(axes) + 1)

        def theta(rng):
            spread = one_of(rng, (0, 0.1, 0.1, 0.1, 1, 1e10, 1e38, np.nan))
            return np.eye(*theta_shape[-2:]) + rng.normal(0, 1, theta_shape) * spread

        def grid(rng):
            return (2 * random_arrays.coordinates(rng, shape, source) + 1) / source - 1

        if "size" in self.given:
            return self.buffer(theta_shape, dtype, theta)
        return self.buffer((*shape, len(axes)), dtype, grid)

    def _boxes(self):
        return self.sizes.uniform(-0.2, 1.2, (one_of(self.structure, (1, 2, 4)), 4))

    def _index(self):
        return self.sizes.integers(0, self.src.size("N"), len(self.given.get("boxes", [0])))
