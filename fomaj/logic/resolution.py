"""Which definition, record, field or built-in a name means, and what to say when it means none."""

import re
from collections.abc import Sequence

from fomaj.errors import FomajError
from fomaj.logic import kernel as k
from fomaj.logic import sugar
from fomaj.logic import syntax as s
from fomaj.logic.scopes import Member, Module, Scope
from fomaj.logic.source import near_miss

_DOTLESS = r"(?:∃!?|∀|\b(?:exists!?|forall|M|majority|half)\s)\s*{}\b(?:[^.]|\.\.)*$"
_RUN_OF_VARIABLES = re.compile(r"[∃∀]\s*([a-z](?: ?[a-z]){1,2})\s*[(\[]")
# For the names that the books take for granted.
_FROM_THE_BOARD = {
    "first|last": "the first position is `0`, and the last is `n - 1`",
    "S|SUC|succ?": "the successor relation is `y = x + 1`",
    "PLUS|TIMES": "arithmetic is written in terms: `x + y = z`, `x * y = z`",
    "MOD|mod": "write `x ≡ r (mod m)`, where `m` starts with a name or a number, or `x % m`",
    "since|until": "it stands between two formulas: `Q_a(x) until Q_b(x)`",
    r"[PRS]_\w|Q\w": "that position `x` holds an `a` is written `Q_a(x)`",
    r"w_\w": "the letter at a position is `w[x]`",
    "M[a-z]": "put a space between `M` and its variable",
    ".*[²³]": "write a power with `^`",
}


def mismatch(written: s.Expression, found: k.Shape, wanted: k.Shape, hint: str = "") -> FomajError:
    usual: dict[tuple[k.Shape, k.Shape], str] = {
        (k.INT, k.BOOL): "compare it with something, as in `t > 0`; after `else`, a comparison needs parentheses",
        (k.BOOL, k.INT): "`one_if(φ)` is 1 or 0, and formulas are compared with `<->`",
    }
    return written.span.error(f"a {found} stands where a {wanted} belongs", hint or usual.get((found, wanted), ""))


def _signature(member: Member) -> Sequence[k.Shape] | None:
    if isinstance(member, k.Definition):
        return [declared.shape for declared in member.types]
    return member.shape.fields if isinstance(member.shape, k.RecordShape) else None


def _fits(written: s.Expression, value: k.Expr, shape: k.Shape) -> bool:
    return value.shape == shape or (written == s.Listing(()) and isinstance(shape, k.TableShape))


class Resolver:
    """Resolves the names in the definition called `name`."""

    def __init__(self, module: Module, name: str) -> None:
        self.module, self.name = module, name
        self.own_shapes: Sequence[k.Shape] | None = None
        self.later: list[str] = []  # the local definitions that are not complete yet, the next one last
        self.in_type = False

    def type(self, written: s.NamedType) -> k.Type:
        if isinstance(own := self.module.members.get(written.name), k.Type):
            return own
        found = {full: t for full, t in self.module.imported(written.name).items() if isinstance(t, k.Type)}
        found = self.module.preferred(found)
        if not found:
            hint = near_miss(written.name, ["int", "bool", *self.module.visible()])
            raise written.span.error(f"there is no type `{written.name}`", hint)
        if len(set(found.values())) > 1:
            raise _ambiguous(written, list(found))
        return next(iter(found.values()))

    def resolve(self, use: s.Name, arguments: list[k.Expr], scope: Scope) -> Member | k.Expr:
        """The member that the arguments fit, or else the value of a field or a built-in."""

        def fit(shapes: Sequence[k.Shape] | None) -> bool:
            return (
                shapes is not None
                and len(shapes) == len(arguments)
                and all(map(_fits, use.arguments, arguments, shapes))
            )

        name, own = use.name, self.module.members.get(use.name)
        if own and fit(_signature(own)):
            return own
        if len(arguments) == 1 and isinstance(record := arguments[0].shape, k.RecordShape) and name in record.names:
            return k.Field(arguments[0], record.names.index(name))
        if name == self.name and fit(self.own_shapes):
            raise self._unknown(use, arguments, scope)
        if refusal := self._foreign(name):
            raise refusal
        imported = self.module.imported(name)
        fitting = self.module.preferred({full: member for full, member in imported.items() if fit(_signature(member))})
        if len(set(fitting.values())) > 1:
            raise _ambiguous(use, list(fitting))
        if fitting:
            return next(iter(fitting.values()))
        candidates = [_signature(member) for member in (own, *imported.values()) if member]
        if name in sugar.BUILT_INS:
            shapes, meaning = sugar.BUILT_INS[name]
            if name in ("lesser", "greater"):
                shapes = (k.INT,) * max(2, len(arguments))
            if fit(shapes):
                return meaning(*arguments)
            candidates.append(shapes)
        if name == "len" and len(arguments) == 1 and isinstance(arguments[0].shape, k.TableShape):
            return k.Length(arguments[0])
        if signatures := [shapes for shapes in candidates if shapes is not None]:
            raise self._misfit(use, arguments, signatures)
        raise self._unknown(use, arguments, scope)

    def _foreign(self, name: str) -> FomajError | None:
        prefix, _, member = name.rpartition("::")
        others = [module for alias, module in self.module.imports.items() if prefix in ("", alias)]
        homes = [self.module] * (not prefix) + others * (not member.startswith("_"))
        return next((home.foreign[member] for home in homes if member in home.foreign), None)

    def require_count(self, use: s.Name, wanted: int) -> None:
        if len(use.arguments) != wanted:
            raise use.span.error(f"`{use.name}` takes {wanted} argument{'s' * (wanted != 1)}, not {len(use.arguments)}")

    def _misfit(self, use: s.Name, arguments: list[k.Expr], signatures: list[Sequence[k.Shape]]) -> FomajError:
        if len(signatures) > 1:
            given, *taken = [
                f"({', '.join(map(str, shapes))})" for shapes in ([a.shape for a in arguments], *signatures)
            ]
            return use.span.error(f"no `{use.name}` takes {given}", f"it takes {' or '.join(taken)}")
        self.require_count(use, len(signatures[0]))
        triples = zip(use.arguments, arguments, signatures[0], strict=True)
        written, value, shape = next(triple for triple in triples if not _fits(*triple))
        hint = "a parameter without a type is an integer" if shape is k.INT else ""
        return mismatch(written, value.shape, shape, hint)

    def _unknown(self, use: s.Name, arguments: list[k.Expr], scope: Scope) -> FomajError:
        name, error = use.name, use.span.error
        if name == self.name or name in self.later[-1:]:
            return error(f"`{name}` uses itself", "FO[M, BIT] has no recursion; a quantifier or `repeat` may serve")
        defined = [item.head.name for item in self.module.tree.items if isinstance(item, s.Def)]
        if name in self.later or name in defined:
            return error(f"`{name}` is used before its definition", "move it up; there is no recursion")
        if name in scope:
            hint = f"a table's entry is `{name}[i]`; quantifiers range over integers, and never over sets"
            return error(f"`{name}` is a variable, and takes no arguments", hint)
        if name == "w":
            return error("`w` is the string, and needs a position", "write `w[x]`")
        if name == "len":
            return error("`len` takes one table", "the length of the string is `n`")
        if name in self.module.members or self.module.imported(name):
            return error(f"`{name}` is a type, not a value")
        if name in s.RESERVED:
            return error(f"`{name}` is a keyword")
        if name in self.module.imports:
            hint = f"its sentence is `{name}`, or `{name}(S)` for a string such as `[x < n. w[x]]`"
            return error(f"`{name}` is a module, and takes one string", hint)
        prefix, _, member = name.rpartition("::")
        if any(member in module.members for alias, module in self.module.imports.items() if prefix in ("", alias)):
            return error(f"`{member}` is private to its module")
        if prefix and prefix not in self.module.imports:
            return error(f"no module is imported as `{prefix}`", near_miss(prefix, self.module.imports))
        fields = [field for a in arguments if isinstance(a.shape, k.RecordShape) for field in a.shape.names]
        hint = near_miss(name, [*scope, *fields, *self.module.visible(), *sugar.BUILT_INS, "len"])
        from_the_board = [own for pattern, own in _FROM_THE_BOARD.items() if re.fullmatch(pattern, name)]
        hint = " ".join(filter(None, [hint, *from_the_board[:1]]))
        if re.search(_DOTLESS.format(re.escape(name)), before := use.span.preceding(200)):
            hint = "without a dot, a quantifier governs only the formula right after it; add the dot, or parentheses"
        elif len(name) == 1 and any(name in run for run in _RUN_OF_VARIABLES.findall(before) if len(run) > 1):
            hint = "several variables have commas between them: `∀x, y`"
        if use.arguments:
            return error(f"`{name}` is not defined", hint)
        if self.in_type:
            return error(f"`{name}` is not defined", hint or "a declared range cannot mention a variable")
        return error(f"the variable `{name}` is not bound", hint or f"bind it, as in `exists {name}. …`")


def _ambiguous(use: s.Name | s.NamedType, names: list[str]) -> FomajError:
    return use.span.error(f"`{use.name}` is ambiguous", f"write {' or '.join(f'`{name}`' for name in names)}")
