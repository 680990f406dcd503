"""Threads that help a caller with a kernel's tiles.

A job is handed over in machine code, without the GIL. After one, a helper stays alert for a moment
before it sleeps, as waking it takes longer than a small kernel does.
"""

import ctypes
import os
import threading
from functools import cache
from queue import SimpleQueue
from typing import Any

from . import jit
from .ir import Function, Value, literal, module
from .target import host

# A mailbox is a block of 64-bit words. _OPEN is the number of the job on offer, or 0.
_OPEN, _JOBS, _ENTRY, _CONSTANTS, _CALL, _SHARES, _BUSY, _WORDS = 0, 1, 2, 3, 4, 5, 16, 32
_ALERT_TURNS = 500  # each offers the core to other threads; about 0.2 ms in all

_MAILBOX = Value("%mailbox", "ptr")


class _Team:
    def __init__(self) -> None:
        self._mailbox = (ctypes.c_int64 * _WORDS)()
        self._bells: list[SimpleQueue[None]] = []
        self._asleep: set[int] = set()
        self._wanted = 0  # the shares of the job in hand

    def run(self, entry: int, constants: bytes, call: Any, shares: int) -> None:
        lead, _ = _native()
        while len(self._bells) < shares - 1:
            self._bells.append(SimpleQueue())
            threading.Thread(target=self._help, args=(len(self._bells),), daemon=True).start()
        self._wanted = shares
        try:
            for own in tuple(self._asleep):
                self._wake_if_wanted(own)
            lead(self._mailbox, entry, constants, call, shares)
        finally:
            self._wanted = 0

    def _wake_if_wanted(self, own: int) -> None:
        if own < self._wanted:
            self._asleep.discard(own)
            self._bells[own - 1].put(None)

    def _help(self, own: int) -> None:
        _, serve = _native()
        while True:
            serve(self._mailbox, own)
            self._asleep.add(own)
            self._wake_if_wanted(own)  # a job may have come while this thread waited for the GIL
            self._bells[own - 1].get()


_idle_teams: list[_Team] = []
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_idle_teams.clear)  # threads do not survive a fork


def share_out(entry: int, constants: bytes, call: Any, shares: int) -> None:
    """Run entry(constants, call, own) with own = 0 here, and with others on helpers that come."""
    try:
        team = _idle_teams.pop()
    except IndexError:
        team = _Team()
    try:
        team.run(entry, constants, call, shares)
    finally:
        _idle_teams.append(team)


@cache
def _native() -> tuple[Any, Any]:
    word, pointer = ctypes.c_int64, ctypes.c_void_p
    with jit.lock:
        lead, serve = jit.load("team", _source, host(), "lead", "serve")
    return (
        ctypes.CFUNCTYPE(None, pointer, pointer, pointer, pointer, word)(lead),
        ctypes.CFUNCTYPE(None, pointer, word)(serve),
    )


def _source() -> str:
    return module([_lead(), _serve()], {"declare i32 @sched_yield()": None})


def _get(f: Function, word: int, scalar: str = "i64") -> Value:
    return f.op(f"load atomic {scalar}, {f.offset(_MAILBOX, 'i64', word)} seq_cst, align 8", scalar)


def _set(f: Function, word: int, value: Value, order: str = "seq_cst") -> None:
    f.line(f"store atomic {value}, {f.offset(_MAILBOX, 'i64', word)} {order}, align 8")


def _lead() -> str:
    """Offer a job, do all that nobody else takes, close it, and wait for helpers to leave it."""
    f = Function({})
    args = [Value(f"%{name}", "ptr") for name in ("function", "constants", "call")]
    args.append(Value("%shares", "i64"))
    job = f.binary("add", _get(f, _JOBS), 1)
    for word, value in enumerate([job, *args], _JOBS):
        _set(f, word, value, "monotonic")
    _set(f, _OPEN, job)
    f.line(f"call void %function({args[1]}, {args[2]}, i64 0)")
    _set(f, _OPEN, literal(0, "i64"))
    f.jump("wait")
    f.label("wait")
    with f.unless(f.binary("icmp eq", _get(f, _BUSY), 0)):
        f.call("sched_yield", [], "i32")
        f.require(literal(0, "i1"), "wait")
    f.line("ret void")
    return f.text(f"void @lead({_MAILBOX}, {', '.join(map(str, args))}) #0")


def _serve() -> str:
    """Join each job on offer, until none has come for a while."""
    f, own = Function({}), Value("%own", "i64")
    seen, busy = f.stack(8), f.offset(_MAILBOX, "i64", _BUSY)
    f.store(literal(0, "i64"), seen)
    f.jump("alert")
    f.label("alert")
    with f.loop(literal(0, "i32"), literal(_ALERT_TURNS, "i32")):
        job = _get(f, _OPEN)
        is_old = f.binary("icmp sle", job, f.load(seen, "i64"))
        f.require(f.binary("or", is_old, f.binary("icmp sge", own, _get(f, _SHARES))), "join")
        f.call("sched_yield", [], "i32")
    f.line("ret void")
    f.label("join")
    f.store(job, seen)
    f.op(f"atomicrmw add {busy}, i64 1 seq_cst", "i64")
    # If it is still open now, the leader will see that we are busy, and wait.
    closed = f.binary("icmp ne", _get(f, _OPEN), job)
    with f.unless(f.binary("or", closed, f.binary("icmp sge", own, _get(f, _SHARES)))):
        function, constants, call = (_get(f, word, "ptr") for word in (_ENTRY, _CONSTANTS, _CALL))
        f.line(f"call void {function.name}({constants}, {call}, {own})")
    f.op(f"atomicrmw sub {busy}, i64 1 seq_cst", "i64")
    f.jump("alert")
    return f.text(f"void @serve({_MAILBOX}, {own}) #0")
