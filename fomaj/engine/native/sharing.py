"""A loop with further loops or calls inside is a function of its range.

Once it has run for a while, it hands what is left of that range to several threads.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from fomaj.engine import abi
from fomaj.engine.abi import Task
from fomaj.engine.native.emitter import Emitter
from fomaj.engine.native.hints import SHORT_LOOP
from fomaj.engine.native.ir import Cell
from fomaj.logic import kernel as k

_PATIENCE = 3  # milliseconds before a loop asks for help

Turn = Callable[[str, str], None]  # writes one turn, given the counter and the label that ends the loop


@contextmanager
def shared(
    e: Emitter, task: Task, variables: frozenset[k.Var], start: str | int, end: str, result: str
) -> Iterator[None]:
    """Goes on inside a function of `%start`, `%end` and `%result`, and then calls it."""
    with e.outlined(variables, "i64 %start, i64 %end, ptr %result") as inner:
        yield
    e.fn.call(inner.name, f"ptr %frame, i64 {start}, i64 {end}, ptr {result}")


def turns(e: Emitter, task: Task, turn: Turn, result: Cell | None, layout: str = "null") -> None:
    """The loop inside `shared`. For a table, `%result` is its first entry."""
    fn, backward, done = e.fn, task is Task.LAST, e.fn.label()
    threads = fn.fixed_field("threads")
    soon = fn.intrinsic("smin", fn.op("add", fn.clock(), _PATIENCE), abi.STOPPED)
    deadline = fn.select(fn.compare("eq", threads, abi.ALONE), abi.STOPPED, soon)

    def report() -> None:
        if result:
            fn.store("%result", ["i64"], [result.get()])

    with fn.counting("%start", "%end", backward, SHORT_LOOP) as (i, after):
        with fn.when(fn.compare("sge", fn.clock(), deadline), rare=True):
            fn.poll()
            low, high = ("%start", fn.op("add", i, 1)) if backward else (i, "%end")
            with fn.when(fn.compare("uge", fn.op("sub", high, low), threads)):
                report()
                behind = fn.op("sub", "%end", high) if backward else fn.op("sub", i, "%start")
                words = ", ".join(f"i64 {word}" for word in (fn.frame_words, low, high, behind, task))
                fn.call("@share", f"ptr {fn.name}, ptr %frame, {words}, ptr %result, ptr {layout}")
                fn.leave_if("true", done)
        turn(i, after)
    report()
    fn.jump(done)
    fn.start(done)
