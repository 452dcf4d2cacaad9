"""Applying a task to a stream of blocks, a moment's work at a time."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from fomaj._processes import all_cores
from fomaj.engine.platforms import NoNativeCode
from fomaj.errors import FomajError
from fomaj.workbench.blocks import Block
from fomaj.workbench.display import warn_of_note
from fomaj.workbench.pacing import Pace, Result, Task, narrowed


@dataclass(frozen=True)
class Runner:
    """Where tasks run: on this machine's threads, or on the Dask cluster at `scheduler`."""

    jobs: int | None = None
    scheduler: Any = None  # an address, or a `distributed.Client`
    advance: Callable[[int], None] = lambda count: None  # is told of the strings that are done
    remark: Callable[[str], None] = warn_of_note

    def __post_init__(self) -> None:
        if self.jobs is not None and (not isinstance(self.jobs, int) or self.jobs < 1):
            raise FomajError(f"the number of jobs must be a whole number, 1 or more, not {self.jobs!r}")

    def map(self, task: Task[Result], blocks: Iterable[Block]) -> Iterator[tuple[Block, Result]]:
        """Parts of the blocks, in order, each with its result."""
        if self.scheduler is None:
            results = self._here(task, blocks)
        else:
            from fomaj.workbench.cluster import on_cluster

            results = on_cluster(task, blocks, self.scheduler, self.jobs, self.remark)
        for part, result in results:
            self.advance(part.count)
            yield part, result

    def _here(self, task: Task[Result], blocks: Iterable[Block]) -> Iterator[tuple[Block, Result]]:
        cores = all_cores()
        pace = Pace(0.25, least=min(self.jobs or cores, cores))
        for part in pace.parts(blocks):
            began = time.perf_counter()
            try:
                result = task(part, self.jobs)
            except NoNativeCode:  # no string is at fault
                raise
            except FomajError as error:
                yield from self._here(task, narrowed(part, error))
            else:
                pace.record(part.count, time.perf_counter() - began)
                yield part, result
