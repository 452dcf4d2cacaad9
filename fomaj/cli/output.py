"""Results on standard output, and notes and progress on standard error."""

import io
import json
import os
import shutil
import sys
import threading
import time
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any, TextIO, TypeVar

import click

from fomaj.errors import FomajWarning
from fomaj.logic.quoting import text_of, visible
from fomaj.workbench.display import LINE_WIDTH, duration, plain_cells, quantity, roughly, table

QUIET_SECONDS = 2.0  # a shorter run shows no progress
_REDRAW_SECONDS = 0.2
_LOG_SECONDS = 15.0  # between two lines of progress, where standard error is no terminal
_SECONDS_TO_ESTIMATE = 5.0
_NO_PROGRESS = "fomaj.no_progress"

Item = TypeVar("Item")

_screen = threading.RLock()
_erasers: set[Callable[[], None]] = set()  # of the progress that is on the screen


def emit(text: str) -> None:
    """A line of the result, or several."""
    with _screen:
        _erase()
        print(text, flush=True)


def emit_json(**fields: object) -> None:
    emit(json.dumps(fields))


def string_fields(string: str | Sequence[str] | None, name: str = "string") -> dict[str, object]:
    """A string for JSON. Where the spaces in its text do not show its tokens, a second field lists them."""
    if string is None or isinstance(string, str):
        return {name: string}
    fields: dict[str, object] = {name: (text := text_of(string))}
    if text.split() != list(string):
        fields["tokens" if name == "string" else f"{name}_tokens"] = list(string)
    return fields


def emit_table(header: Sequence[str], rows: Iterable[Sequence[object]], align: str = "", as_note: bool = False) -> None:
    """A terminal gets it from rich, and a pipe or a file in plain columns."""
    stream = sys.stderr if as_note else sys.stdout
    if not _is_terminal(stream):
        (note if as_note else emit)(table(header, rows, align))
        return
    from fomaj.cli.terminal import print_table

    with _screen:
        _erase()
        print_table(stream, header, plain_cells(rows), align.ljust(len(header), ">"))


def _is_terminal(stream: TextIO | None) -> bool:
    return stream is not None and stream.isatty() and os.environ.get("TERM") not in ("dumb", "unknown")


def write_utf8() -> None:
    """Makes a file or a pipe get the encoding that fomaj reads, whatever the locale."""
    if isinstance(sys.stdout, io.TextIOWrapper) and not sys.stdout.isatty():
        sys.stdout.reconfigure(encoding="utf-8", errors=sys.stdout.errors)


def line_width() -> int:
    """Output that goes to a file or a pipe does not depend on the terminal."""
    return shutil.get_terminal_size().columns if sys.stdout.isatty() else LINE_WIDTH


def note(text: str) -> None:
    """A message beside the result. Whatever a terminal would obey in it is spelled out."""
    with _screen:
        _erase()
        if sys.stderr is not None:
            print("\n".join(map(visible, text.split("\n"))), file=sys.stderr, flush=True)


@contextmanager
def warnings_as_lines() -> Iterator[None]:
    """Each FomajWarning is one plain line, given once, whatever Python's own filters say."""
    said: set[str] = set()
    show_others = warnings.showwarning

    def show(message: Warning | str, category: type[Warning], *place: Any, **more: Any) -> None:
        if not issubclass(category, FomajWarning):
            show_others(message, category, *place, **more)
        elif str(message) not in said:
            said.add(str(message))
            note(f"warning: {message}")

    with warnings.catch_warnings(action="always", category=FomajWarning):
        warnings.showwarning = show
        yield


def _erase() -> None:
    while _erasers:
        _erasers.pop()()


@dataclass
class Progress:
    """How far a run has come. Its owner sets the fields, and another thread draws them."""

    label: str
    total: int | None = None
    unit: str = "strings"
    done: int = 0
    detail: str = ""
    began: float = field(default_factory=lambda: time.monotonic())
    # Seconds and counts. The rate is taken since the older of the two, as the start of a run goes to compiling.
    _marks: deque[tuple[float, int]] = field(default_factory=lambda: deque([(0.0, 0)], maxlen=2))
    _warnings: deque[str] = field(default_factory=deque)

    def warn(self, text: str, is_sure: bool) -> None:
        """A warning that may be a false alarm waits until the run has lasted."""
        if is_sure or time.monotonic() - self.began > QUIET_SECONDS:
            note(text)
        else:
            self._warnings.append(text)

    def give_held_warnings(self) -> None:
        while self._warnings:
            note(self._warnings.popleft())

    @property
    def fraction(self) -> float | None:
        return self.done / self.total if self.total is not None and self.total > 1 else None

    def each(self, items: Iterable[Item]) -> Iterator[Item]:
        """The items, each counted as done when the next is asked for."""
        for item in items:
            yield item
            self.advance()

    def say(self, detail: str) -> None:
        self.detail = detail

    def advance(self, count: int = 1) -> None:
        self.done, self.detail = self.done + count, ""
        if (seconds := time.monotonic() - self.began) > 1.4 * self._marks[-1][0]:
            self._marks.append((seconds, self.done))

    def __str__(self) -> str:
        seconds = time.monotonic() - self.began
        parts = []
        if self.total is None and self.done:
            parts.append(f"{quantity(self.done)} {self.unit.removesuffix('s') if self.done == 1 else self.unit}")
        elif self.total is not None and self.total > 1:
            parts.append(f"{quantity(self.done)} of {quantity(self.total)} {self.unit}")
        parts += [self.detail, duration(seconds)]
        since, done_then = self._marks[0]
        lately, left = self.done - done_then, min((self.total or 0) - self.done, 10**300)
        if seconds > _SECONDS_TO_ESTIMATE and lately > 1 and left > 0:
            parts.append(f"{roughly((seconds - since) * left / lately)} left")
        return f"{self.label}: {', '.join(filter(None, parts))}"


def show_no_progress() -> None:
    click.get_current_context().meta[_NO_PROGRESS] = True


@contextmanager
def progress(label: str, total: int | None = None, unit: str = "strings") -> Iterator[Progress]:
    """Shows progress if the block lasts, together with what the engine is doing.

    Every command uses this. It counts with `each` or `advance`, and may say what it is at in `detail`.
    """
    from fomaj.engine.watching import Status, watch

    state, over = Progress(label, total, unit), threading.Event()

    def follow(status: Status) -> None:
        part = "" if status.fraction is None else f" ({status.fraction:.0%} of a loop)"
        if status.compiling or status.seconds > 1:  # a quick batch of strings is not worth following
            state.detail = f"{'compiling' if status.compiling else 'in'} {status.definition}{part}"

    if (context := click.get_current_context(silent=True)) and context.meta.get(_NO_PROGRESS):
        over.set()
    painter = threading.Thread(target=_paint, args=(state, over), daemon=True)
    painter.start()
    try:
        with watch(follow):
            yield state
    finally:
        over.set()
        painter.join()
        with _screen:
            _erase()


def _paint(state: Progress, over: threading.Event) -> None:
    if over.wait(QUIET_SECONDS):
        return
    line = None
    if _is_terminal(sys.stderr):
        from fomaj.cli.terminal import StatusLine

        line = StatusLine(sys.stderr)
    with suppress(OSError):
        while True:
            state.give_held_warnings()
            if line is None:
                note(str(state))
            else:
                with _screen:
                    _erasers.add(line.erase)
                    line.draw(visible(str(state)), state.fraction)
            if over.wait(_LOG_SECONDS if line is None else _REDRAW_SECONDS):
                return
