"""LLVM: compiling text to object code, keeping that on disk, and loading it."""

import json
import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import cache
from itertools import count
from pathlib import Path
from typing import Any

import llvmlite
import llvmlite.binding as llvm

from fomaj import _cache

# Past these sizes of text, the time to optimise outgrows what it saves.
_FULLY_OPTIMISED, _LIGHTLY_OPTIMISED = 600_000, 1_500_000

lock = threading.RLock()  # LLVM's context is not for two threads at once


@cache
def _host() -> tuple[str, str, str]:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    features = ""
    with suppress(RuntimeError):
        features = llvm.get_host_cpu_features().flatten()
    return llvm.get_process_triple(), llvm.get_host_cpu_name(), features


@cache
def _machine(level: int) -> Any:
    triple, cpu, features = _host()
    return llvm.Target.from_triple(triple).create_target_machine(cpu, features, level, "pic", "small")


@cache
def _fingerprint() -> str:
    """Changes with whatever could change the code."""
    engine = Path(__file__).parent
    sources = sorted([*engine.rglob("*.py"), *engine.rglob("*.ll"), engine.parent / "logic" / "primitives.py"])
    return _cache.digest(llvmlite.__version__, *_host(), *[path.read_bytes() for path in sources])


def optimised(text: str) -> tuple[Any, Any]:
    level = 2 if len(text) < _FULLY_OPTIMISED else 1 if len(text) < _LIGHTLY_OPTIMISED else 0
    machine, module = _machine(level), llvm.parse_assembly(text)
    module.triple, module.data_layout = _host()[0], str(machine.target_data)
    module.verify()
    options = llvm.create_pipeline_tuning_options(speed_level=level)
    options.loop_vectorization = options.loop_interleaving = level == 2
    builder = llvm.create_pass_builder(machine, options)
    builder.getModulePassManager().run(module, builder)
    return machine, module


def compiled(name: str, generate: Callable[[], tuple[str, Any]]) -> tuple[bytes, Any]:
    """Object code, with the notes that `generate` gave beside its text, as JSON keeps them."""
    key = _cache.digest(_fingerprint(), name)
    if (stored := _cache.read(key)) is None:
        text, notes = generate()
        machine, module = optimised(text)
        stored = json.dumps(notes).encode() + b"\n" + machine.emit_object(module)
        _cache.write(key, stored)
    written, _, code = stored.partition(b"\n")
    return code, json.loads(written)


@cache
def _linker() -> Any:
    _host()
    # The older linker maps an object's sections one by one, and aborts if they come to lie more than 2 GB apart.
    return llvm.create_lljit_compiler(use_jit_link=True)


_numbers = count()


def load(code: bytes, imports: Mapping[str, int], exports: Sequence[str]) -> Any:
    """A library, which gives the address of each export by its name. The code is unloaded when that goes."""
    builder = llvm.JITLibraryBuilder().add_object_img(code).add_current_process()
    for name, address in imports.items():
        builder.import_symbol(name, address)
    for name in exports:
        builder.export_symbol(name)
    return builder.link(_linker(), f"unit{next(_numbers)}")
