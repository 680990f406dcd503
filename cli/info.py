"""`warpmill info`: what files hold, from their headers."""

import sys
from typing import Any

import click

from ..ops.layouts import show, usual_layout
from . import formats
from .chain.ends import READ_OPTIONS
from .chain.parser import given_values
from .chain.steps import Load
from .chain.values import FILE
from .formats.picture import dtype_name
from .jobs.inputs import find_inputs
from .messages import FAILURES, explain, print_json, say_error
from .settings import options_for, settings_with
from .tables import print_table

_GLOBAL_OPTIONS = options_for("max_pixels", "json")


@click.command("info", params=[*READ_OPTIONS, *_GLOBAL_OPTIONS])
@click.argument("inputs", metavar="FILE...", type=FILE, nargs=-1, required=True)
@click.option("--recursive", is_flag=True, help="Look in subfolders too.")
@click.pass_context
def command(ctx: click.Context, **_: Any) -> int:
    """Show what `load` would give for files, folders or quoted globs, without decoding them."""
    given = given_values(ctx)
    settings = settings_with(ctx.obj, given)
    values = {name: value for name, value in given.items() if name not in vars(settings)}
    load = Load(1, ("info",), **values)
    options = load.read_options(settings.max_pixels)
    entries: list[dict[str, Any]] = []
    for each in find_inputs(load).inputs:
        try:
            header = formats.probe(each.source(), options)
            palette = formats.has_palette(each.source(), options)
            entries.append({"file": each.path, **_facts(header), "palette": palette})
        except FAILURES as error:
            lines = explain(error)
            say_error(*lines)
            entries.append({"file": each.path, "error": "\n".join(lines)})

    readable = [entry for entry in entries if "error" not in entry]
    if settings.json:
        print_json(entries)
    elif readable:
        headings = ("file", "format", "shape", "dtype", "layout", "has")
        print_table(headings, map(_row, readable), sys.stdout)
    if not readable:
        return 2
    return int(len(readable) < len(entries))


def _facts(header: formats.Header) -> dict[str, Any]:
    return {
        "format": header.format,
        "shape": header.shape,
        "dtype": dtype_name(header.dtype),
        "layout": header.layout or usual_layout(header.shape),
        "alpha": header.alpha,
        "icc": bool(header.metadata.icc),
        "exif": bool(header.metadata.exif),
    }


def _row(entry: dict[str, Any]) -> tuple[object, ...]:
    has = ", ".join(name for name, value in entry.items() if value is True)
    return (
        entry["file"],
        entry["format"],
        show(entry["shape"]),
        entry["dtype"],
        entry["layout"],
        has,
    )
