"""`repeat`: a state that goes through a body so many times."""

from __future__ import annotations

from fomaj.engine import abi
from fomaj.engine import plan as p
from fomaj.engine.native import arena
from fomaj.engine.native.emitter import Emitter
from fomaj.engine.native.hints import SHORT_LOOP
from fomaj.engine.native.ir import Words
from fomaj.engine.traits import ALLOCATES, HEAVY, traits
from fomaj.logic import kernel as k


def repeat(e: Emitter, node: k.Repeat) -> Words:
    fn, types = e.fn, abi.word_types(node.shape)
    initial = e.value(node.initial)
    e.facts.enter(node)
    cells = [fn.cell(word, of) for word, of in zip(initial, types, strict=True)]
    mark = fn.cell(fn.field("top").get())
    with fn.counting(0, node.times, hints=SHORT_LOOP) as (step, _):
        if traits(node.body) & HEAVY:
            fn.poll()
        fn.scope[node.step], fn.scope[node.state] = [step], [cell.get() for cell in cells]
        with fn.scoped(), arena.reclaiming(e, node.body):
            for cell, word in zip(cells, e.value(node.body), strict=True):
                cell.set(word)
        if not p.is_scalar(node.shape) and traits(node.body) & ALLOCATES:
            with arena.when_littered(e, mark):
                fn.store(spilled := fn.array(len(types)), types, [cell.get() for cell in cells])
                arena.compact(e, spilled, 1, mark, node.body)
                for cell, word in zip(cells, fn.load(spilled, types), strict=True):
                    cell.set(word)
    return [cell.get() for cell in cells]
