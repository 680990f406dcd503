"""Applying a step to a tensor, with the files that it names read into arguments."""

import os
import threading
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np

from ... import ops
from ...ops.camera import undistorted
from .. import formats
from .steps import Step
from .templates import Names, fields_in, fill

SIDE_KINDS = ("map", "array", "image", "matrix", "camera")

Arguments = dict[str, Any]


def apply(
    step: Step, src: ops.Tensor, arguments: Mapping[str, Any]
) -> tuple[ops.Tensor, ops.Tensor | None]:
    """The step's result, and its second one if that was asked for."""
    with step.blamed(src):
        result = step.operation.function(src, **arguments)
    return result if isinstance(result, tuple) else (result, None)


def resulting_camera(step: Step, src: ops.Tensor, arguments: Mapping[str, Any]) -> ops.Camera:
    """What `--save-camera` writes."""
    ((parameter, _),) = step.files("camera")
    view = {name: arguments[name] for name in ("model", "keep") if name in arguments}
    return undistorted(arguments[parameter.name], (src.size("W"), src.size("H")), **view)[1]


def side_path(template: str, names: Names, base: str = "") -> str:
    """A file that is there under the template's very name is taken as it is."""
    literal = os.path.join(base, template)
    if "{" not in template or os.path.lexists(literal):
        return literal
    if "n" in fields_in(template):
        raise ops.WarpmillError(f"{{n}} is for outputs, and {template} is read")
    return os.path.join(base, fill(template, names))


class SideFiles:
    """Reads the files that steps name. One that every input shares is read only once.

    `keep` may move a shared array to a device. Relative names start from `base`.
    """

    def __init__(
        self,
        max_pixels: int = formats.DEFAULT_MAX_PIXELS,
        labels: bool = False,
        keep: Callable[[np.ndarray], Any] | None = None,
        base: str = "",
    ) -> None:
        self._options = formats.ReadOptions(labels=labels, max_pixels=max_pixels)
        self._keep, self._base = keep, base
        self._shared: dict[Any, Arguments] = {}
        self._lock = threading.Lock()

    def arguments(self, step: Step, names: Names) -> Arguments:
        """The keyword arguments of the step's function, for the input with these names."""
        arguments: Arguments = dict(step.values)
        arguments |= {each.name: True for each, _ in step.files("output")}
        with step.blamed():
            for parameter, template in step.files(*SIDE_KINDS):
                if parameter.word.kind != "map":
                    read = partial(self._read, parameter.word.kind, parameter.name)
                    arguments |= self._once(read, step, {parameter.name: template}, names)
            if maps := {each.name: template for each, template in step.files("map")}:
                read = partial(self._read_map, step, *maps)
                arguments = {k: v for k, v in arguments.items() if k not in maps}
                arguments = self._once(read, step, maps, names) | arguments
        return arguments

    def _once(
        self, read: Callable[..., Arguments], step: Step, templates: dict[str, str], names: Names
    ) -> Arguments:
        paths = [side_path(template, names, self._base) for template in templates.values()]
        if any(map(fields_in, templates.values())):
            return read(paths=paths)
        key = (step.name, step.kitti, *templates.items())
        with self._lock:
            if key not in self._shared:
                self._shared[key] = {k: self._kept(step, v) for k, v in read(paths=paths).items()}
            return self._shared[key]

    def _kept(self, step: Step, value: Any) -> Any:
        can_move = isinstance(value, np.ndarray) and not step.operation.reads_values
        return self._keep(value) if self._keep and can_move else value

    def _read(self, kind: str, name: str, *, paths: list[str]) -> Arguments:
        if kind == "image":
            return {name: formats.read(paths[0], self._options).pixels}
        return {name: (formats.read_camera if kind == "camera" else formats.read_numbers)(paths[0])}

    def _read_map(self, step: Step, *names: str, paths: list[str]) -> Arguments:
        """One file, or a pair. A flow file also sets the default of `coords`."""
        limit = self._options.max_pixels
        if len(paths) == 2 and not step.kitti:
            as_stored = formats.ReadOptions(orient="raw", max_pixels=limit)
            if all(len(formats.probe(path, as_stored).shape) == 2 for path in paths):
                planes = [formats.read(path, as_stored).pixels for path in paths]
                return dict(zip(names, planes, strict=True))
        map_y = paths[1] if len(paths) == 2 else None
        map_xy, is_flow = formats.read_map(paths[0], map_y, step.kitti, limit)
        return {names[0]: map_xy} | ({"coords": "offset"} if is_flow else {})
