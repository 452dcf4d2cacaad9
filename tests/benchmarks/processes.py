"""Measuring a whole process."""

import os
import subprocess
import sys
import tempfile
import time
from typing import NamedTuple


class Taken(NamedTuple):
    output: str
    clock: float  # in seconds
    cpu: float  # of all its threads and children
    megabytes: int  # at its peak, which is never below that of the process that started it


def python(*arguments):
    """Runs Python with these arguments. The benchmark ends if that fails."""
    command, began = [sys.executable, *map(str, arguments)], time.perf_counter()
    with tempfile.TemporaryFile("w+") as notes:
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=notes, text=True) as child:
            output = child.stdout.read()
            _, status, usage = os.wait4(child.pid, 0)
        if status:
            notes.seek(0)
            sys.exit(f"{' '.join(command)} failed\n{notes.read()}")
    megabytes = usage.ru_maxrss >> (20 if sys.platform == "darwin" else 10)
    return Taken(output, time.perf_counter() - began, usage.ru_utime + usage.ru_stime, megabytes)
