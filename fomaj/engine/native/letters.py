"""Reading the string."""

from __future__ import annotations

from fomaj.engine.abi import word_types
from fomaj.engine.native.emitter import Emitter
from fomaj.engine.native.ir import Words
from fomaj.logic import kernel as k
from fomaj.logic.kernel import Query


def ask(e: Emitter, question: k.Input) -> str:
    fn, length = e.fn, e.fn.fixed_field("length")
    if question.query is Query.LENGTH:
        return length
    of, string = "i32" if e.specialisation.lettering.is_wide else "i8", fn.fixed_field("letters", "ptr")
    places = [e.word(position) for position in question.positions]
    doubtful = [at for at, term in zip(places, question.positions, strict=True) if not e.facts.is_inside(term, k.N)]
    inside = fn.all(*[fn.compare("ult", at, length) for at in doubtful])

    def answer(addresses: list[str]) -> Words:
        codes = [fn.emit(f"load {of}, ptr {address}") for address in addresses]
        if question.query is Query.RANK:
            return fn.load(fn.offset(fn.fixed_field("ranks", "ptr"), fn.emit(f"zext {of} {codes[0]} to i64")), ["i64"])
        if question.query is Query.HAS:
            codes.append(fn.fixed(f"trunc i64 {fn.setting('letter ' + question.letter)} to {of}"))
        return [fn.compare("eq", codes[0], codes[1], of)]

    # A branch becomes a mask in vector code. Elsewhere, thousands of them would take LLVM long to thread.
    if not question.free and question.shape is k.BOOL:
        addresses = [fn.emit(f"getelementptr {of}, ptr {string}, i64 {at}") for at in places]
        return fn.all(inside, *answer([fn.select(inside, address, "@links", "ptr") for address in addresses]))
    outside = "-1" if question.query is Query.RANK else "false"
    return fn.either(
        inside,
        word_types(question.shape),
        lambda: answer([fn.offset(string, at, of) for at in places]),
        lambda: [outside],
    )[0]
