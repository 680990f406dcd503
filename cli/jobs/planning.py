"""Taking one job through its chain, first without pixels: whatever can be refused is, here."""

import os
import shutil
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache

from ... import ops
from ...ops import layouts
from ...ops.engine.resources import require_memory
from ...ops.forms import Form
from .. import formats
from ..chain.applying import SideFiles, apply, resulting_camera
from ..chain.loading import as_tensor, restarted
from ..chain.steps import Link, Save, Step
from .destinations import Destination
from .recipe import Job, Recipe, Row
from .sources import Source
from .staging import is_stream

MAPPED_FROM_BYTES = 1 << 26
MAX_FILES = 1_000_000  # from one result, through {n}


def nbytes(tensor: ops.Tensor) -> int:
    return tensor.form.stored.nbytes


@dataclass(frozen=True)
class Output:
    """A result and its files: one, or one for each batch item."""

    destination: Destination
    tensor: ops.Tensor
    paths: list[str]
    format: str
    options: formats.WriteOptions

    @property
    def is_split(self) -> bool:
        return self.destination.is_numbered and "N" in self.tensor.axes

    @property
    def file_layout(self) -> str | None:
        return self.tensor.axes[1:] if self.is_split else self.tensor.layout

    @property
    def is_mapped(self) -> bool:
        """Whether it is computed straight into its file, and so needs disk and not memory."""
        is_plain = self.format in formats.MAPPABLE_FORMATS and not self.is_split
        is_large = nbytes(self.tensor) >= MAPPED_FROM_BYTES
        return is_plain and is_large and not is_stream(self.paths[0])


class Plan:
    """Making one reads the input's header and the side files, and checks every step and output."""

    def __init__(self, recipe: Recipe, job: Job, sides: SideFiles) -> None:
        self._recipe, self._job = recipe, job
        with recipe.chain.load.blamed():
            self.source = Source(recipe, job)
            self.start = as_tensor(self.source.header, self.source.load)
        self._arguments = {
            step.number: sides.arguments(step, job.names)
            for step in recipe.chain.steps
            if isinstance(step, Step)
        }
        self.outputs: list[Output] = []
        self.cameras: list[tuple[Destination, str, ops.Camera]] = []
        self._trail = list(self.walk(self.start, self._check))
        for (_, src), (step, _) in zip(self._trail, self._trail[1:], strict=False):
            destination = recipe.destinations.get((step.number, "camera"))
            if destination and isinstance(step, Step):
                camera = resulting_camera(step, src, self._arguments[step.number])
                self.cameras.append((destination, recipe.path_of(destination, job), camera))

    def walk(
        self, tensor: ops.Tensor, finish: Callable[[Output], ops.Tensor]
    ) -> Iterator[tuple[Link, ops.Tensor]]:
        """Each step with its result. `finish` gets each output, and gives what to go on from."""

        def finished(destination: Destination, result: ops.Tensor) -> ops.Tensor:
            with destination.link.blamed(result):
                return finish(self._output(destination, result))

        destinations = self._recipe.destinations
        yield self._recipe.chain.load, tensor
        for step in self._recipe.chain.steps:
            if isinstance(step, Save):
                tensor = finished(destinations[step.number, "save"], tensor)
            else:
                tensor, second = apply(step, tensor, self._arguments[step.number])
                if second is not None:
                    finished(destinations[step.number, "second"], second)
            yield step, tensor

    @property
    def files(self) -> list[tuple[Destination, str]]:
        pictures = [(output.destination, path) for output in self.outputs for path in output.paths]
        return pictures + [(destination, path) for destination, path, _ in self.cameras]

    @property
    def memory(self) -> int:
        """Roughly its peak in bytes: a codec or a kernel may hold two more copies of an array."""
        return 3 * sum(map(nbytes, [self.start, *(output.tensor for output in self.outputs)]))

    def rows(self) -> tuple[Row, ...]:
        """A save ends a pass over memory. Kernels are counted on from one pass to the next."""
        passes: list[list[Form]] = []
        for link, tensor in self._trail:
            if not isinstance(link, Step):
                passes.append([])
            passes[-1].append(tensor.form)
        kernels: list[int | None] = []
        for forms in passes:
            earlier = max(filter(None, kernels), default=0)
            numbers = _kernel_numbers(tuple(forms), self._recipe.settings.backend)
            kernels += [None, *(number and earlier + number for number in numbers)]
        return tuple(
            Row(link.number, str(link), tensor.shape, tensor.element, tensor.layout, kernel)
            for (link, tensor), kernel in zip(self._trail, kernels, strict=True)
        )

    def _output(self, destination: Destination, tensor: ops.Tensor) -> Output:
        count = tensor.size("N") if destination.is_numbered else 1
        if count > MAX_FILES:
            raise ops.WarpmillError(f"{{n}} may give {MAX_FILES:,} files, and N is {count:,}")
        paths = [self._recipe.path_of(destination, self._job, item) for item in range(count)]
        save = destination.link if isinstance(destination.link, Save) else None
        keeps_format = destination.keeps_format(paths[0])
        format = (save and save.format) or (
            self.source.header.format if keeps_format else formats.format_of(paths[0])
        )
        options = save.write_options if save else formats.WriteOptions()
        return Output(destination, tensor, paths, format, options)

    def _check(self, output: Output) -> ops.Tensor:
        tensor = output.tensor
        if output.is_split and layouts.is_blocked(tensor.layout):
            raise ops.WarpmillError(f"{{n}} cannot split {tensor.layout}: add `layout NCHW`")
        if output.destination.role == "second":
            _check_second(output)
        formats.check_writable(
            output.format,
            tensor.shape[1:] if output.is_split else tensor.shape,
            tensor.dtype,
            output.file_layout,
            tensor.alpha,
            output.options,
            labels=tensor.labels,
        )
        if not output.is_mapped:
            require_memory(nbytes(tensor))
        elif not (output.destination.skip_existing and os.path.exists(output.paths[0])):
            _require_disk(output.paths[0], nbytes(tensor))
        self.outputs.append(output)
        return restarted(tensor, None)


def _check_second(output: Output) -> None:
    """No step can follow a mask or indices, so the usual advice to add one would mislead."""
    if output.tensor.dtype == bool:
        if output.format == "jpeg":
            raise ops.WarpmillError("JPEG would blur a mask: name a .png or .npy file")
    elif output.format not in ("npy", "npz", "raw", "tiff"):
        raise ops.WarpmillError(
            f"{output.format.upper()} cannot hold {output.tensor.element} values: name an .npy file"
        )


@lru_cache(maxsize=64)
def _kernel_numbers(forms: tuple[Form, ...], backend: str) -> list[int | None]:
    """For all but the first of a pass, which is its input."""
    if len(forms) == 1:
        return []
    return ops.kernel_numbers([ops.Tensor(form) for form in forms], backend)[1:]


def _require_disk(path: str, needed: int) -> None:
    folder = os.path.realpath(path)
    while not os.path.isdir(folder):
        folder = os.path.dirname(folder)
    free = shutil.disk_usage(folder).free
    if needed > free:
        raise ops.WarpmillError(
            f"this needs {needed / 1e9:,.1f} GB of disk, and {folder} has {free / 1e9:,.1f} GB free"
        )
