"""Sharing a range among threads. The result, and any error, is the one that a single thread would have come to."""

import ctypes
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import partial

from fomaj.engine import abi, memory, runtime
from fomaj.engine.abi import GREATEST_WORD, LEAST_WORD, Task
from fomaj.engine.errands import Errand
from fomaj.engine.worker import Run, Worker, callback, settle
from fomaj.errors import LimitError

# A piece should be long beside the cost of handing it out, and short enough for the threads to end together.
_SHORTEST_SECONDS, _LONGEST_SECONDS = 0.004, 0.2


@dataclass
class Piece:
    first: int  # counted in the order of the loop
    count: int
    worker: Worker
    result: int = 0
    is_decisive: bool = False
    is_done: bool = False
    error: BaseException | None = None


class Dealer:
    """Deals a range out to the threads, piece by piece."""

    def __init__(self, run: Run, workers: list[Worker], total: int, behind: int) -> None:
        """`behind` turns were done alone, in about the shortest time of a piece."""
        self._run, self._workers, self._total, self._behind = run, workers, total, behind
        self._pieces: list[Piece] = []
        self._taken = self._done = 0
        self._is_decided = False
        self._lock = threading.Lock()

    def work(self, do: Callable[[Piece], None]) -> list[Piece]:
        """The pieces in order, up to the first that decides. If one before that failed, its error is raised."""
        errands = []
        with suppress(LimitError):  # those that did start take all the pieces
            for worker in self._workers[1:]:
                errands.append(Errand(partial(self._serve, worker, do)))
        self._serve(self._workers[0], do)
        for errand in errands:
            errand.wait()
        for at, piece in enumerate(self._pieces):
            if piece.error:
                raise piece.error
            if piece.is_decisive:
                return self._pieces[: at + 1]
        return self._pieces

    def _serve(self, worker: Worker, do: Callable[[Piece], None]) -> None:
        size = max(self._behind, 1)
        while piece := self._take(worker, size):
            began = time.perf_counter()
            try:
                do(piece)
            except BaseException as error:
                piece.error = error
            self._finish(piece)
            seconds = time.perf_counter() - began
            size = (
                2 * piece.count if seconds < _SHORTEST_SECONDS else max(1, piece.count >> (seconds > _LONGEST_SECONDS))
            )

    def _take(self, worker: Worker, size: int) -> Piece | None:
        with self._lock:
            if self._is_decided or not (left := self._total - self._taken):
                return None
            self._pieces.append(Piece(self._taken, min(size, -(-left // (2 * len(self._workers)))), worker))
            self._taken += self._pieces[-1].count
            return self._pieces[-1]

    def _finish(self, piece: Piece) -> None:
        with self._lock:
            piece.is_done = True
            self._done += piece.count
            self._run.fraction = (self._behind + self._done) / (self._behind + self._total)
            if piece.error or piece.is_decisive:
                self._is_decided = True
                for later in self._pieces:
                    if later.first > piece.first and not later.is_done:
                        self._run.stop(later.worker)


def with_helpers(asker: Worker, work: Callable[[list[Worker]], object]) -> None:
    """Helpers divide the memory. If that leaves one of them too little, a single one does all the work again."""
    run, asker.is_waiting = asker.run, True

    def attempt(count: int) -> None:
        with ExitStack() as stack:
            workers = [stack.enter_context(run.worker(asker.context, share=count)) for _ in range(count)]
            for worker in workers:
                worker.context.threads = abi.ALONE
            work(workers)

    try:
        attempt(run.jobs)
    except memory.Exhausted:
        if run.jobs == 1:
            raise
        attempt(1)
    finally:
        asker.is_waiting, run.fraction = False, None


@callback(9)
def SHARE(
    asker: Worker,
    loop: int,
    frame: int,
    words: int,
    start: int,
    end: int,
    behind: int,
    task: int,
    result: int,
    layout: int,
) -> None:
    """Runs the remainder of a loop, each thread with a copy of the frame, and combines that with the result so far."""
    function = runtime.function(loop, 5)

    def work(workers: list[Worker]) -> None:
        frames = {worker: ctypes.create_string_buffer(ctypes.string_at(frame, 8 * words)) for worker in workers}

        def do(piece: Piece) -> None:
            low = end - piece.first - piece.count if task == Task.LAST else start + piece.first
            high, own, worker = low + piece.count, ctypes.c_int64(), piece.worker
            answer = result if task == Task.FILL else ctypes.addressof(own)
            settle(worker, function(worker.address, ctypes.addressof(frames[worker]), low, high, answer))
            piece.result = own.value
            piece.is_decisive = task in (Task.FIRST, Task.LAST) and low <= own.value < high

        pieces = Dealer(asker.run, workers, end - start, behind).work(do)
        if task != Task.FILL:
            _combine(asker, Task(task), ctypes.c_int64.from_address(result), pieces)
        elif layout:
            for piece in pieces:
                _adopt(asker, piece, result, start, layout)

    with_helpers(asker, work)


def _combine(asker: Worker, task: Task, result: ctypes.c_int64, pieces: list[Piece]) -> None:
    if task in (Task.FIRST, Task.LAST):
        if pieces[-1].is_decisive:
            result.value = pieces[-1].result
        return
    parts = [result.value, *[piece.result for piece in pieces]]
    combined = sum(parts) if task is Task.SUM else min(parts) if task is Task.LEAST else max(parts)
    if not LEAST_WORD <= combined <= GREATEST_WORD:
        raise asker.overflow()
    result.value = combined


def _adopt(asker: Worker, piece: Piece, table: int, start: int, layout: int) -> None:
    """Copies the tables that a helper built out of its arena."""
    context, arena = asker.context, piece.worker.arena
    entries = table + 8 * ctypes.c_int64.from_address(layout).value * (start + piece.first)
    top = runtime.call("relocate", entries, piece.count, layout, arena.base, arena.size, context.top, 0, context.limit)
    if not top:
        raise asker.exhausted()
    context.top = top
