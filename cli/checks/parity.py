"""The `parity` command."""

import click

from ...ops.errors import WarpmillError
from ..chain.help import CONTEXT_SETTINGS
from ..chain.parser import given_values, parse_chain
from ..messages import print_json, say_error
from ..settings import options_for, settings_with
from .json_numbers import json_ready


@click.command(
    "parity",
    context_settings=CONTEXT_SETTINGS | {"allow_interspersed_args": False},
    params=options_for("backend", "device", "threads", "max_pixels", "json", "quiet"),
)
@click.argument("words", nargs=-1, type=click.UNPROCESSED, metavar="[load INPUT... STEP...]")
@click.pass_context
def command(ctx: click.Context, words: tuple[str, ...], **_: object) -> int:
    """Compare steps with the installed OpenCV: a built-in sweep, or your own data and chain.

    Each step gets the same input on both sides, and nothing is saved. What OpenCV cannot judge is
    listed with the reason. The status is 1 for a mismatch, and 2 if nothing could be compared.

    \b
      warpmill parity
      warpmill parity load samples/chart.png remap samples/lens.npy flip x pool avg 2
    """
    chain = parse_chain(words) if words else None
    settings = settings_with(ctx.obj, given_values(ctx) | dict(chain.settings if chain else {}))
    if settings.dry_run or settings.shard or settings.cluster:
        raise WarpmillError("parity takes no --dry-run, --shard or --cluster")

    # These load OpenCV, which --help and a mistyped chain need not wait for.
    from . import parity_report, sweep, user_chain

    if chain:
        verdicts = list(user_chain.chain_verdicts(chain, settings))
    else:
        verdicts = sweep.verdicts(settings)
    counts = parity_report.tally(verdicts)
    status = 1 if counts["differs"] else 0 if counts["agrees"] else 2
    backend = "cpu" if settings.backend == "auto" else settings.backend
    if settings.json:
        print_json(json_ready(parity_report.document(verdicts, backend, status == 0)))
    elif verdicts and not settings.quiet:
        parity_report.print_report(verdicts, backend)
    if status == 2:
        reasons = {f"{each.step}: {each.how}": None for each in verdicts} or ["it has no steps"]
        say_error("nothing in the chain was compared", *reasons)
    return status
