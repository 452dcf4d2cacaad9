"""One definition, from its kernel form to LLVM's text."""

from fomaj.engine.abi import Manifest, Request
from fomaj.engine.native import calls
from fomaj.engine.native.expressions import ExpressionEmitter
from fomaj.engine.native.ir import LlvmFunction, LlvmModule
from fomaj.engine.planner import Planner
from fomaj.engine.specialisation import Specialisation
from fomaj.logic import kernel as k
from fomaj.logic.limits import room_to_recurse


@room_to_recurse()
def generate(specialisation: Specialisation, definition: k.Definition, is_draft: bool = False) -> tuple[str, Manifest]:
    planner, module = Planner.of(specialisation), LlvmModule(is_draft)
    body, signature = planner.plan(definition), calls.signature(definition)
    fn = LlvmFunction(module, signature, is_entry=not is_draft)
    calls.define(ExpressionEmitter(specialisation, definition, planner.facts(definition, computed=True), fn), body)
    if is_draft:
        _enter_draft(fn, signature, specialisation.digests[definition])
    return module.text(), module.manifest._replace(size=module.size())


def _enter_draft(draft: LlvmFunction, signature: str, digest: str) -> None:
    """Writes an entry that hands each call to the optimised code, once there is some.

    A call that is under way can be given up and made again, since it changes nothing but what is remembered.
    """
    size, fn = draft.module.size(), LlvmFunction(draft.module, signature, is_entry=True)
    link = fn.link_address(fn.module.link("call", digest))
    load_successor = f"load atomic ptr, ptr {link} acquire, align 8"
    with fn.when(fn.compare("eq", fn.emit(load_successor), "null", "ptr")):
        saved = [(field, field.get()) for field in (fn.field("top"), fn.field("current"))]
        fn.began.set(fn.clock())
        fn.burn(size, is_under_way=False)
        status = fn.emit(f"call i32 {draft.name}(ptr %context, ptr %frame, {signature})")
        fn.leave_if(fn.compare("eq", status, 0, "i32"), done := fn.label())
        fn.ask(Request.START_OVER)
        for field, word in saved:
            field.set(word)
    fn.call(fn.emit(load_successor), signature)
    fn.jump(done)
    fn.start(done)
    fn.finish()
