"""z3, held to a budget. It is slow to load, so a method imports this file only once it has a question."""

from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any

import z3

from fomaj.reasoning.budget import Budget

_SECONDS_BETWEEN_LOOKS = 0.05


def new_context() -> z3.Context:
    context = z3.Context()
    z3.Z3_enable_concurrent_dec_ref(context.ref())  # Python's collector may run while another thread solves
    return context


def answer_of(solver: z3.Solver, budget: Budget) -> Any:
    """z3 works in another thread, so that this one can watch the budget and see Ctrl-C."""
    budget.check()
    solver.set("ctrl_c", False)
    taken = z3.Z3_get_estimated_alloc_size()
    with ThreadPoolExecutor(1) as thread:
        answer = thread.submit(solver.check)
        try:
            while wait([answer], _SECONDS_BETWEEN_LOOKS).not_done:
                budget.check(z3.Z3_get_estimated_alloc_size() - taken)
        finally:
            while not answer.done():
                solver.interrupt()
                wait([answer], _SECONDS_BETWEEN_LOOKS)
    return z3.unknown if isinstance(answer.exception(), z3.Z3Exception) else answer.result()
