"""The cores that this process may use, and other Python processes to keep them busy."""

import os
import sys
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from subprocess import Popen


def all_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def start_python(*arguments: str, is_piped: bool) -> "Popen[bytes] | None":
    """One that finds the modules of this one. None if it cannot start, as where Python is embedded in a program."""
    import subprocess  # a run from the cache does without it

    streams = subprocess.PIPE if is_piped else subprocess.DEVNULL
    if not sys.executable or getattr(sys, "frozen", False):
        return None
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(str(folder) for folder in sys.path if folder)}
    try:
        return subprocess.Popen(
            [sys.executable, "-P", *arguments],
            stdin=streams,
            stdout=streams,
            stderr=streams,
            env=environment,
            start_new_session=True,  # so it does not hear the terminal's Ctrl-C, which the caller may choose to ignore
        )
    except OSError:
        return None
