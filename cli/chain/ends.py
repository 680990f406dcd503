"""The commands of the two steps that are not operations: `load` and `save`."""

from ...ops.engine.stage import MAX_RANK
from ...ops.errors import WarpmillError
from ...ops.layouts import LAYOUTS
from ..formats import WRITABLE_FORMATS, format_of
from .help import Argument, StepCommand
from .steps import Load, Save
from .values import DTYPE, FILE, Value, choice, option, size, whole_in


def _shape(word: str) -> tuple[int, ...]:
    sizes = size(word)
    shape = (sizes,) if isinstance(sizes, int) else sizes
    if min(shape) < 1 or len(shape) > MAX_RANK:
        raise WarpmillError(f"a shape is up to {MAX_RANK} numbers, each at least 1, not {word}")
    return shape


def _format(word: str) -> str:
    """A format's name, or any of its suffixes."""
    try:
        return format_of(f"name.{word.removeprefix('.')}")
    except WarpmillError:
        return choice(WRITABLE_FORMATS).parse(word)


READ_OPTIONS = (
    option("--key", Value("NAME", str), "Which array of an .npz."),
    option("--shape", Value("N,...", _shape), "With --dtype: read raw bytes of this shape."),
    option("--dtype", DTYPE, "The dtype of raw bytes."),
    option("--frame", whole_in(0), "Take one frame or page, counting from 0."),
    option("--orient", choice(("auto", "raw")), "raw ignores the EXIF orientation."),
    option(
        "--kind",
        choice(("values", "labels")),
        "labels keeps palette indices, and samples with nearest.",
    ),
)

LOAD = StepCommand(
    "load",
    Load,
    [
        Argument("inputs", "INPUT...", FILE, "Files, folders, quoted globs, or - for a pipe.", -1),
        option("--layout", choice(LAYOUTS), f"An array's axes: {', '.join(LAYOUTS)}.", "NAME"),
        option("--channels", whole_in(1), "The true channel count of a blocked layout."),
        *READ_OPTIONS,
        option("--stack", None, "Join the inputs along N, as one tensor."),
        option("--recursive", None, "Look in subfolders too."),
    ],
    """Start a chain from images or arrays. Each input goes through it in turn.

An image is HW or HWC, in RGB(A) order. An array of rank 2 is HW, and one of rank 3 that ends in 4
or fewer is HWC; any other needs --layout. Global options, such as --shard I/N and --cluster
ADDRESS, may also stand here or after any other step.""",
    "load samples/chart.png flip x save out/mirrored.png",
)

SAVE = StepCommand(
    "save",
    Save,
    [
        Argument("output", "OUTPUT", FILE, "A file, a folder, a template, or - for a pipe."),
        option(
            "--format",
            Value("FORMAT", _format, WRITABLE_FORMATS),
            f"In place of the one that the suffix names: {', '.join(WRITABLE_FORMATS)}.",
        ),
        option("--quality", whole_in(1, 100), "1 to 100. By default JPEG 95, WebP lossless."),
        option("--compression", whole_in(0, 9), "0 to 9, for PNG, TIFF and .npz: 9 is smallest."),
        option("--strip", None, "Leave out EXIF and the colour profile."),
        option("--skip-existing", None, "Keep outputs that are already there, to resume a batch."),
        option("--in-place", None, "Let an output replace its own input."),
    ],
    """Write the result so far. The chain may go on, to another save.

An existing output is replaced atomically, and folders are created. A dtype is never narrowed, nor
a channel or frame dropped. For the input in/sub/a.jpg, found under in/, a template's fields are:

  {stem}   a
  {name}   a.jpg
  {dir}    sub
  {n}      0, 1, ...: one file for each batch item; {n:04} pads with zeros""",
    "load samples/chart.png resize 160x120 save 'out/{stem}-small.jpg' --quality 90",
)
