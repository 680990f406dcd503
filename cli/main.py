"""The entry point: run the command, and turn each failure into a message and a status."""

import atexit
import gc
import os
import sys
from collections.abc import Sequence
from importlib import import_module

PROGRAM = "warpmill"
_COMPLETE = "_WARPMILL_COMPLETE"
_INTERRUPTED = 130  # what a shell reports for SIGINT


def main(words: Sequence[str] | None = None) -> int:
    """Return the exit status: 0 done, 1 differences or some files failed, 2 nothing usable."""
    try:
        if "numpy" not in sys.modules:  # so the process is ours, and not a caller's
            _start_quickly()
        return _run(list(sys.argv[1:] if words is None else words))
    except KeyboardInterrupt:
        print("interrupted", file=sys.stderr)
        return _INTERRUPTED


def _start_quickly() -> None:
    """For one photo, starting and stopping Python cost more than the pixels do."""
    # No step uses BLAS on anything large, and its idle threads spin on the cores that we want.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.disable()  # importing makes many objects and no garbage
    import_module(".root", __package__)
    gc.freeze()
    gc.enable()
    atexit.register(gc.freeze)  # nor is there anything to gain by collecting at exit


def _run(words: list[str]) -> int:
    # Imported here, so that Ctrl-C during start-up is caught too.
    import click

    from .messages import FAILURES, explain, say_error
    from .root import root

    if instruction := os.environ.get(_COMPLETE):
        from click.shell_completion import shell_complete

        return shell_complete(root, {}, PROGRAM, _COMPLETE, instruction)
    try:
        try:
            with root.make_context(PROGRAM, words) as ctx:
                status = root.invoke(ctx)
        except click.exceptions.Exit as stop:
            status = stop.exit_code
        if status != 2:
            sys.stdout.flush()  # a closed pipe may show only now
            return status or 0
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
    except click.ClickException as error:
        say_error(error.format_message())
    except BrokenPipeError:
        pass  # the report's reader, such as `head`, has seen enough
    except FAILURES as error:
        say_error(*explain(error))
    _abandon_stuck_output()
    return 2


def _abandon_stuck_output() -> None:
    """After a closed pipe or a full disk, Python's own flush at exit would complain again."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
