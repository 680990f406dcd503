"""Turning IR into a callable function, through LLVM or the disk cache."""

import hashlib
import os
import threading
from collections.abc import Callable
from functools import cache
from pathlib import Path

import llvmlite
from llvmlite import binding

from . import disk_cache
from .target import Target

# Held across a fork, so that no child starts with LLVM in mid-step.
lock = threading.RLock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=lock.acquire,
        after_in_parent=lock.release,
        after_in_child=lock._at_fork_reinit,  # pyright: ignore
    )


_libraries: dict[str, binding.ResourceTracker] = {}  # dropping one would unload its code


def load(key: object, source: Callable[[], str], target: Target, *functions: str) -> list[int]:
    """The addresses of these functions of a module. The key's repr must determine the source."""
    identity = f"{_compiler_version()}\n{target}\n{key!r}"
    name = "kernel_" + hashlib.sha256(identity.encode()).hexdigest()[:40]
    with lock:
        if name not in _libraries:
            code = disk_cache.read(name)
            if code is None:
                code = compile_object(source(), target)
                disk_cache.write(name, code)
            builder = binding.JITLibraryBuilder().add_object_img(code).add_current_process()
            for function in functions:
                builder.export_symbol(function)
            _libraries[name] = builder.link(_linker(target), name)
        return [_libraries[name][function] for function in functions]


@cache
def _compiler_version() -> str:
    """Changes with any edit to the engine, so that no stale kernel is ever run."""
    sources = sorted(Path(__file__).parent.parent.rglob("*.py"))
    digest = hashlib.sha256(b"".join(each.read_bytes() for each in sources)).hexdigest()
    return f"{llvmlite.__version__} {digest}"


def compile_object(source: str, target: Target) -> bytes:
    """No IR passes run: the engine has already shared and hoisted what it can."""
    with binding.create_context() as context, binding.parse_assembly(source, context) as module:
        module.triple = binding.get_process_triple()
        module.data_layout = str(_machine(target).target_data)
        return _machine(target).emit_object(module)


@cache
def _machine(target: Target) -> binding.TargetMachine:
    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    return binding.Target.from_triple(binding.get_process_triple()).create_target_machine(
        target.cpu, target.features, opt=1, reloc="pic", codemodel="small", jit=True
    )


@cache
def _linker(target: Target) -> binding.LLJIT:
    # JITLink keeps an object's sections together, as the small code model needs.
    return binding.create_lljit_compiler(_machine(target), use_jit_link=True)
