"""Runs a definition in native code.

The code runs on a thread of its own. The calling thread keeps its clock, so it can report progress and hear Ctrl-C.
"""

from __future__ import annotations

import time
from array import array
from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeVar
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from fomaj._processes import all_cores
from fomaj.engine import abi, linker, memory, platforms, runtime, shared_memos, values, watching
from fomaj.engine.abi import MAX_LENGTH
from fomaj.engine.errands import Errand
from fomaj.engine.letters import Coded, Coding
from fomaj.engine.specialisation import RunMeasures, Specialisation, Survey
from fomaj.engine.threads import SHARE, Dealer, Piece, with_helpers
from fomaj.engine.worker import ASK, Run, Worker, settle
from fomaj.errors import LimitError
from fomaj.logic import kernel as k

Result = TypeVar("Result")
Verdicts = NDArray[np.bool_]
Decide = Callable[[Worker, int, int, int], int]  # takes a first string, a number of them, and where verdicts go

_REPORT_SECONDS = 0.1
_MOST_ARGUMENT_WORDS = 1000  # ctypes takes 1024
_GRACE_SECONDS = 1.0  # for a run to stop; a simple loop finishes its work first, but nobody waits
_COMPILER_GRACE_SECONDS = 0.1  # enough to kill its process
_HOT_LETTERS = 1 << 20  # so many are too many for a draft
_SETTINGS_KEPT = 1 << 15


class Machine:
    """The native form of one definition, which the caller has given arguments of the declared ranges."""

    def __init__(self, definition: k.Definition) -> None:
        self._survey, self._definition = Survey(definition), definition
        self._settings_of: WeakKeyDictionary[Coding, dict[RunMeasures, array[int]]] = WeakKeyDictionary()

    def evaluate(self, arguments: Sequence[k.Value], string: Coded, jobs: int | None) -> k.Value:
        exported, shape = values.Exported(), self._definition.body.shape
        typed = zip(arguments, self._definition.parameters, strict=True)
        words = values.as_words([word for value, var in typed for word in exported.words(value, var.shape)])
        if len(words) > _MOST_ARGUMENT_WORDS:
            raise LimitError(f"`{self._definition.name}` has too many parameters to be called from Python")
        specialisation, settings = self._prepare(string.coding, string.length)

        def work(worker: Worker) -> k.Value:
            result, context = values.as_words([0] * len(abi.word_types(shape))), worker.context
            context.letters, context.length, context.settings = string.address, string.length, _address(settings)
            function = runtime.function(worker.run.entry(), 2 + len(words))
            settle(worker, function(worker.address, _address(result), *words))
            return values.imported(_address(result), 1, shape)[0]

        return self._run(specialisation, string.coding, string.length, jobs, work)

    def sweep(self, coding: Coding, length: int, first: int, count: int, jobs: int | None) -> Verdicts:
        """The verdicts on consecutive strings of one length, which are numerals in the coding's letters."""
        base, (specialisation, settings) = len(coding.codes), self._prepare(coding, length)

        def decide(worker: Worker, at: int, many: int, verdicts: int) -> int:
            number, digits, context = first + at, np.zeros(length + 1, coding.dtype), worker.context
            for place in reversed(range(length)):
                if not number:
                    break
                number, digits[place] = divmod(number, base)
            context.letters, context.length, context.settings = digits.ctypes.data, length, _address(settings)
            return runtime.call("sweep", worker.address, worker.run.entry(), verdicts, many, base, digits.itemsize)

        return self._run(specialisation, coding, count * length, jobs, partial(_verdicts, count, decide))

    def verdicts(self, strings: Coded, starts: NDArray[np.integer], jobs: int | None) -> Verdicts:
        """String `i` has the letters from `starts[i]` up to `starts[i + 1]`. Lengths with the same code share a run."""
        coding, count = strings.coding, len(starts) - 1
        rows = np.empty((count, 3), np.int64)  # as `each` reads them: the letters, the length and the settings
        rows[:, 0], rows[:, 1] = starts[:-1], np.diff(starts)
        rows[:, 0] = strings.address + np.dtype(coding.dtype).itemsize * rows[:, 0]
        if not count:
            return np.zeros(0, np.bool_)
        lengths, kinds = self._distinct(coding, rows[:, 1])
        specialisations, settings = zip(*[self._prepare(coding, length) for length in lengths], strict=True)
        rows[:, 2] = np.array(list(map(_address, settings)))[kinds]

        def run(specialisation: Specialisation, own: NDArray[np.int64]) -> Verdicts:
            def decide(worker: Worker, at: int, many: int, verdicts: int) -> int:
                _ = strings, settings  # the rows point into these, and a run that was abandoned may outlive its caller
                first = own.ctypes.data + at * own.strides[0]
                return runtime.call("each", worker.address, worker.run.entry(), verdicts, many, first)

            return self._run(specialisation, coding, strings.length, jobs, partial(_verdicts, len(own), decide))

        if len(distinct := dict.fromkeys(specialisations)) == 1:
            return run(specialisations[0], rows)
        found = np.zeros(count, np.bool_)
        for specialisation in distinct:
            chosen = np.array([own is specialisation for own in specialisations])[kinds]
            found[chosen] = run(specialisation, rows[chosen])
        return found

    def _distinct(self, coding: Coding, lengths: NDArray[np.int64]) -> tuple[list[int], NDArray[np.intp] | int]:
        """The lengths that need to be prepared for, and the place among them of the one for each string."""
        longest = int(lengths.max())
        if longest == lengths.min() or self._measures(coding, longest).specialisation.serves_all_lengths:
            return [longest], 0
        distinct, places = np.unique(lengths, return_inverse=True)
        return distinct.tolist(), places

    def _measures(self, coding: Coding, length: int) -> RunMeasures:
        if length > MAX_LENGTH:
            raise LimitError(f"a string of {length} letters passes the limit of {MAX_LENGTH}")
        return self._survey.at(length, coding.lettering)

    def _prepare(self, coding: Coding, length: int) -> tuple[Specialisation, array[int]]:
        """The code for a length, and the table of the settings that it reads."""
        measures, known = self._measures(coding, length), self._settings_of.setdefault(coding, {})
        if (table := known.get(measures)) is None:
            named = dict(measures.settings) | coding.settings
            named |= {f"letter {letter}": coding.code(letter) for letter in self._survey.letters}
            for identity, constants in measures.specialisation.data.items():
                if isinstance(constants.entries, np.ndarray):
                    named[f"array {identity}"] = constants.entries.ctypes.data
            placed = {linker.setting_keys[key]: word for key, word in named.items()}
            table = array("q", bytes(8 * (len(linker.setting_keys) + 1)))
            for place, word in placed.items():
                table[place] = word
            if len(known) > _SETTINGS_KEPT:
                known.clear()
            known[measures] = table
        return measures.specialisation, table

    def _run(
        self,
        specialisation: Specialisation,
        coding: Coding,
        letters: int,
        jobs: int | None,
        work: Callable[[Worker], Result],
    ) -> Result:
        platforms.require_native_code()
        budget, jobs, digest = memory.budget(), jobs or all_cores(), specialisation.digests[self._definition]
        jobs = min(jobs, budget.most_threads or jobs)
        run = Run(specialisation, digest, jobs, budget, watching.profiler.get(), {"ask": ASK, "share": SHARE})
        outcome: list[Result] = []
        errors: list[BaseException] = []

        def serve() -> None:
            try:
                context = abi.Context(threads=max(run.jobs, 2), current=linker.definition_names[self._definition.name])
                context.ranks = coding.ranks.ctypes.data
                with shared_memos.using(digest, budget.size) as run.shared_store:
                    context.shared_store = run.shared_store.address
                    with run.worker(context) as worker:
                        run.unit(digest, is_hot=letters >= _HOT_LETTERS)
                        outcome.append(work(worker))
            except BaseException as error:
                errors.append(error)

        if run.profile:
            linker.report_tables(longer_than=0)
        errand = None
        try:
            _keep_time(run, errand := Errand(serve), self._definition.name)
        finally:
            run.is_stopped = True
            run.tick(0)
            if errand:
                errand.wait(_COMPILER_GRACE_SECONDS if run.compiling else _GRACE_SECONDS)
            if run.profile:
                linker.report_tables(longer_than=MAX_LENGTH)
        if errors:
            raise errors.pop()
        return outcome[0]


def _address(words: array[int]) -> int:
    return words.buffer_info()[0]


def _verdicts(count: int, decide: Decide, leader: Worker) -> Verdicts:
    context, found = leader.context, np.zeros(count, np.bool_)
    verdicts = found.ctypes.data

    def do(piece: Piece) -> None:
        at = done + piece.first
        settle(piece.worker, decide(piece.worker, at, piece.count, verdicts + at))

    # Alone at first: few strings need no helpers, and slow ones can use them for their own loops.
    done, patience = 0, context.clock + 2
    while done < count and (context.clock < patience or count - done < 2 * leader.run.jobs):
        do(piece := Piece(0, min(1 + 4 * done if context.clock < patience else 1, count - done), leader))
        done += piece.count
    if done < count:
        context.string_store = 0  # each helper has its own strings
        with_helpers(leader, lambda workers: Dealer(leader.run, workers, count - done, done).work(do))
    return found


def _keep_time(run: Run, errand: Errand, name: str) -> None:
    began = ticked = reported = time.perf_counter()
    watcher = watching.watcher.get()
    # Early ticks decide when other threads join in.
    while not errand.wait(0.001 if run.profile or (run.jobs > 1 and ticked - began < 0.05) else 0.004):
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
