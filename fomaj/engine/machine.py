"""Runs a definition in native code.

The code runs on a thread of its own. The calling thread keeps its clock, so it can report progress and hear Ctrl-C.
"""

import os
import threading
import time
from collections.abc import Callable, Sequence
from functools import partial
from itertools import groupby, pairwise
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from fomaj.engine import abi, linker, memory, platforms, runtime, shared_memos, values, watching
from fomaj.engine.abi import MAX_LENGTH
from fomaj.engine.letters import Coded, Coding
from fomaj.engine.specialisation import Specialisation, Survey
from fomaj.engine.threads import SHARE, Dealer, Piece, with_helpers
from fomaj.engine.worker import ASK, Run, Worker, settle, start_thread
from fomaj.errors import LimitError
from fomaj.logic import kernel as k

Result = TypeVar("Result")
Verdicts = NDArray[np.bool_]

_REPORT_SECONDS = 0.1
_MOST_ARGUMENT_WORDS = 1000  # ctypes takes 1024
_GRACE_SECONDS = 1.0  # for a run to stop; a simple loop finishes its work first, but nobody waits
_COMPILER_GRACE_SECONDS = 0.1  # enough to kill its process


def all_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class _Batch(NamedTuple):
    """Strings of one length. `decide` takes a worker, the entry, a first string, a number, and where verdicts go."""

    length: int
    found: Verdicts
    decide: Callable[[Worker, int, int, int, int], int]


class Machine:
    """The native form of one definition, which the caller has given arguments of the declared ranges."""

    def __init__(self, definition: k.Definition) -> None:
        self._survey, self._definition = Survey(definition), definition
        self._prepared: dict[tuple[int, Coding], tuple[Specialisation, NDArray[np.int64]]] = {}

    def evaluate(self, arguments: Sequence[k.Value], string: Coded, jobs: int | None) -> k.Value:
        exported, shape = values.Exported(), self._definition.body.shape
        typed = zip(arguments, self._definition.parameters, strict=True)
        words = values.as_words([word for value, var in typed for word in exported.words(value, var.shape)])
        if len(words) > _MOST_ARGUMENT_WORDS:
            raise LimitError(f"`{self._definition.name}` has too many parameters to be called from Python")

        def work(worker: Worker, entry: int) -> k.Value:
            result = values.as_words([0] * len(abi.word_types(shape)))
            worker.context.letters, address = string.address, result.buffer_info()[0]
            settle(worker, runtime.function(entry, 2 + len(words))(worker.address, address, *words))
            return values.imported(address, 1, shape)[0]

        return self._run(string.coding, string.length, jobs, work)

    def sweep(self, coding: Coding, length: int, first: int, count: int, jobs: int | None) -> Verdicts:
        """The verdicts on consecutive strings of one length, which are numerals in the coding's letters."""
        base = len(coding.letters)

        def decide(worker: Worker, entry: int, at: int, many: int, verdicts: int) -> int:
            number, digits = first + at, np.zeros(length + 1, coding.dtype)
            for place in reversed(range(length)):
                if not number:
                    break
                number, digits[place] = divmod(number, base)
            worker.context.letters = digits.ctypes.data
            return runtime.call("sweep", worker.address, entry, verdicts, many, base, digits.itemsize)

        self._decide_all(coding, [batch := _Batch(length, np.zeros(count, np.bool_), decide)], jobs)
        return batch.found

    def verdicts(self, strings: Coded, starts: NDArray[np.integer], jobs: int | None) -> Verdicts:
        """String `i` has the letters from `starts[i]` up to `starts[i + 1]`."""
        lengths, coding = np.diff(starts), strings.coding
        addresses = strings.address + np.dtype(coding.dtype).itemsize * starts[:-1].astype(np.int64)
        order = np.argsort(lengths, kind="stable")
        ordered, addresses, found = lengths[order], addresses[order], np.zeros(len(lengths), np.bool_)
        base, cuts = addresses.ctypes.data, np.flatnonzero(np.diff(ordered, prepend=-1, append=-1)).tolist()

        def decide(first: int, worker: Worker, entry: int, at: int, many: int, verdicts: int) -> int:
            return runtime.call("each", worker.address, entry, verdicts, many, base + 8 * (first + at))

        batches = [_Batch(int(ordered[a]), found[a:b], partial(decide, a)) for a, b in pairwise(cuts)]
        self._decide_all(coding, batches, jobs)
        as_given = np.empty_like(found)
        as_given[order] = found
        return as_given

    def _decide_all(self, coding: Coding, batches: Sequence[_Batch], jobs: int | None) -> None:
        """Lengths that have the same code share a run, since starting one costs as much as many short strings."""

        def work(alike: list[_Batch], leader: Worker, entry: int) -> None:
            for batch in alike:
                _, settings = self._prepare(coding, batch.length)
                leader.context.length, leader.context.settings = batch.length, settings.ctypes.data
                _decide(batch, leader, entry)

        for _, group in groupby(batches, key=lambda batch: self._prepare(coding, batch.length)[0]):
            alike = list(group)
            self._run(coding, alike[0].length, jobs, partial(work, alike))

    def _prepare(self, coding: Coding, length: int) -> tuple[Specialisation, NDArray[np.int64]]:
        if length > MAX_LENGTH:
            raise LimitError(f"a string of {length} letters passes the limit of {MAX_LENGTH}")
        if (prepared := self._prepared.get((length, coding))) is None:
            specialisation, settings = self._survey.at(length, coding.lettering)
            named = {**settings, **coding.settings}
            named |= {f"letter {letter}": coding.code(letter) for letter in self._survey.letters}
            for identity, constants in specialisation.data.items():
                if isinstance(constants.entries, np.ndarray):
                    named[f"array {identity}"] = constants.entries.ctypes.data
            places = [linker.setting_keys[key] for key in named]
            table = np.zeros(len(linker.setting_keys) + 1, np.int64)
            table[places] = list(named.values())
            if len(self._prepared) > 4096:
                self._prepared.clear()
            prepared = self._prepared[length, coding] = specialisation, table
        return prepared

    def _run(self, coding: Coding, length: int, jobs: int | None, work: Callable[[Worker, int], Result]) -> Result:
        platforms.require_native_code()
        specialisation, settings = self._prepare(coding, length)
        budget, jobs = memory.budget(), jobs or all_cores()
        jobs = min(jobs, budget.most_threads or jobs)
        run = Run(specialisation, jobs, budget, watching.profiler.get(), {"ask": ASK, "share": SHARE})
        digest = specialisation.digests[self._definition]
        outcome: list[Result] = []
        errors: list[BaseException] = []
        ended = threading.Event()  # Python 3.11 takes a thread for dead once Ctrl-C has interrupted a wait for it

        def serve() -> None:
            context = abi.Context(
                threads=max(run.jobs, 2), length=length, current=linker.definition_names[self._definition.name]
            )
            context.ranks, context.settings = coding.ranks.ctypes.data, settings.ctypes.data
            try:
                with shared_memos.using(digest, budget.size) as run.shared_store:
                    context.shared_store = run.shared_store.address
                    with run.worker(context) as worker:
                        outcome.append(work(worker, run.unit(digest).entry))
            except BaseException as error:
                errors.append(error)
            finally:
                ended.set()

        if run.profile:
            linker.report_tables(longer_than=0)
        try:
            start_thread(serve)
            _keep_time(run, ended, self._definition.name)
        finally:
            run.is_stopped = True
            run.tick(0)
            ended.wait(_COMPILER_GRACE_SECONDS if run.compiling else _GRACE_SECONDS)
            if run.profile:
                linker.report_tables(longer_than=MAX_LENGTH)
        if errors:
            raise errors.pop()
        return outcome[0]


def _decide(batch: _Batch, leader: Worker, entry: int) -> None:
    context, count, verdicts = leader.context, len(batch.found), batch.found.ctypes.data

    def do(piece: Piece) -> None:
        at = done + piece.first
        settle(piece.worker, batch.decide(piece.worker, entry, at, piece.count, verdicts + at))

    # Alone at first: few strings need no helpers, and slow ones can use them for their own loops.
    done, patience = 0, context.clock + 2
    while done < count and (context.clock < patience or count - done < 2 * leader.run.jobs):
        do(piece := Piece(0, min(1 + 4 * done if context.clock < patience else 1, count - done), leader))
        done += piece.count
    if done < count:
        own_store, context.string_store = context.string_store, 0  # each helper has its own strings
        with_helpers(leader, lambda workers: Dealer(leader.run, workers, count - done, done).work(do))
        context.string_store = own_store


def _keep_time(run: Run, ended: threading.Event, name: str) -> None:
    began = ticked = reported = time.perf_counter()
    watcher = watching.watcher.get()
    while not ended.wait(0.001 if ticked - began < 0.05 or run.profile else 0.004):
        now, compiling = time.perf_counter(), run.compiling
        seconds, ticked = now - ticked, now
        with run.lock:
            busy = [] if compiling else [worker.definition for worker in run.workers if not worker.is_waiting]
        if not compiling:
            run.share_out_room()
            run.tick(max(1, round(1000 * seconds)))
        if run.profile:
            for definition in busy:
                run.profile.seconds[definition] = run.profile.seconds.get(definition, 0.0) + seconds / len(busy)
        if watcher and now - reported >= _REPORT_SECONDS:
            reported = now
            with run.lock:
                remembered = sum(worker.store.count for worker in run.workers)
            at_work = compiling or next(iter(busy), name)
            watcher(watching.Status(now - began, at_work, bool(compiling), run.fraction, remembered))
