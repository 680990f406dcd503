"""`warpmill devices`: where OpenCL can run."""

import sys

import click

from .messages import print_json
from .settings import Settings
from .tables import print_table

_FACTS = ("index", "name", "platform", "kind", "memory", "max_buffer", "has_f64")


@click.command("devices")
@click.option("--json", is_flag=True, help="Report as JSON.")
@click.pass_obj
def command(settings: Settings, json: bool) -> None:
    """List the OpenCL devices. `--device` takes an index, or part of a name."""
    from ..ops.engine.opencl.devices import list_devices

    devices = list_devices()
    if json or settings.json:
        print_json([{name: getattr(each, name) for name in _FACTS} for each in devices])
        return
    rows = [
        (
            each.index,
            each.name,
            each.platform,
            each.kind,
            f"{each.memory / 2**30:.1f} GiB",
            f"{each.max_buffer / 2**30:.1f} GiB",
            "yes" if each.has_f64 else "no",
        )
        for each in devices
    ]
    print_table(("#", "name", "platform", "kind", "memory", "buffer", "f64"), rows, sys.stdout)
