"""The `warpmill` command: its global options, and which command each first word starts."""

import sys
from dataclasses import replace
from importlib import import_module
from typing import Any

import click

from ..ops.errors import WarpmillError
from .chain.commands import STEP_NAMES, command_for
from .chain.help import CONTEXT_SETTINGS, write_section
from .chain.parser import given_values, parse_chain
from .messages import suggestion
from .settings import OPTIONS, Settings

# Each module has a `command`, and is imported only to run it.
_COMMANDS = {
    "info": (".info", "Describe files without decoding them."),
    "diff": (".checks.diff", "Compare two files or folders, and name the likely cause."),
    "parity": (".checks.parity", "Compare steps with the installed OpenCV."),
    "devices": (".devices", "List the OpenCL devices."),
}

_HELP = """Remap, crop, pool, warp and rearrange images and tensors in one fused pass.

\b
  warpmill load photo.jpg remap lens.npy crop 640x480+10+20 flip x save out.png
  warpmill load frames/ undistort camera.yml save out/

640x480 is width by height, and a comma list is in axis order. `warpmill STEP --help` has a step's
options and an example.
"""


class _ChainCommand(click.Command):
    """Takes all the remaining words, for the chain's own parser."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        ctx.args = [str(self.name), *args]
        return ctx.args

    def invoke(self, ctx: click.Context) -> int:
        chain = parse_chain(ctx.args)
        from .jobs.run import run_chain

        return run_chain(chain, replace(ctx.obj, **chain.settings))

    def shell_complete(self, ctx: click.Context, incomplete: str) -> list[Any]:
        from .chain.completion import complete_chain

        return complete_chain(ctx, ctx.args, incomplete)


class _Root(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return ["load", *_COMMANDS]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name in STEP_NAMES:
            return _ChainCommand(cmd_name, help=command_for(cmd_name).help, add_help_option=False)
        if cmd_name in _COMMANDS:
            return import_module(_COMMANDS[cmd_name][0], __package__).command
        if ctx.resilient_parsing:
            return None
        advice = suggestion(cmd_name, [*STEP_NAMES, *_COMMANDS], ": a chain starts with `load`")
        raise WarpmillError(f"no command is called {cmd_name!r}{advice}")

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        # The whole first sentence, which the table wraps.
        steps = [(name, command_for(name).get_short_help_str(sys.maxsize)) for name in STEP_NAMES]
        write_section(formatter, "Steps", steps)
        write_section(formatter, "Commands", [(name, each[1]) for name, each in _COMMANDS.items()])


@click.group(
    cls=_Root,
    params=list(OPTIONS),
    help=_HELP,
    subcommand_metavar="load INPUT... [STEP...] save OUTPUT | COMMAND ...",
    context_settings=CONTEXT_SETTINGS,
)
@click.version_option(package_name="warpmill", message="%(prog)s %(version)s")
@click.pass_context
def root(ctx: click.Context, **_: Any) -> None:
    ctx.obj = Settings(**given_values(ctx))
