"""From LLVM's text to object code.

This file is also the program of the process that compiles a large definition, so it imports nothing of fomaj.
"""

import os
import signal
import sys
import threading
import time
from contextlib import suppress
from functools import cache
from typing import Any

import llvmlite.binding as llvm

# Past these sizes of text, the time to optimise outgrows what it saves.
_FULLY_OPTIMISED, _LIGHTLY_OPTIMISED = 600_000, 1_500_000


@cache
def host() -> tuple[str, str, str]:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    features = ""
    with suppress(RuntimeError):
        features = llvm.get_host_cpu_features().flatten()
    return llvm.get_process_triple(), llvm.get_host_cpu_name(), features


@cache
def _machine(level: int) -> Any:
    triple, cpu, features = host()
    return llvm.Target.from_triple(triple).create_target_machine(cpu, features, level, "pic", "small")


def object_code(text: str, is_draft: bool) -> bytes:
    """A draft gets no passes and the fast selection of instructions, which takes an eighth of the time."""
    level = 0 if is_draft or len(text) >= _LIGHTLY_OPTIMISED else 1 if len(text) >= _FULLY_OPTIMISED else 2
    machine = _machine(level)
    with llvm.parse_assembly(text) as module:
        module.triple, module.data_layout = host()[0], str(machine.target_data)
        module.verify()
        if not is_draft:
            options = llvm.create_pipeline_tuning_options(speed_level=level)
            options.loop_vectorization = options.loop_interleaving = level == 2
            builder = llvm.create_pass_builder(machine, options)
            builder.getModulePassManager().run(module, builder)
        return bytes(machine.emit_object(module))


def _end_with(parent: int) -> None:
    """A parent that is killed cannot end its child."""
    while os.getppid() == parent:
        time.sleep(0.2)
    os.kill(os.getpid(), signal.SIGKILL)


if __name__ == "__main__":
    threading.Thread(target=_end_with, args=(int(sys.argv[1]),), daemon=True).start()
    sys.stdout.buffer.write(object_code(sys.stdin.buffer.read().decode(), sys.argv[2] == "True"))
