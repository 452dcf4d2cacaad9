"""Substitution and renaming in kernel expressions. A node that is rebuilt keeps its span."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from fomaj.logic import kernel as k


def rebound(node: k.Expr, variables: Sequence[k.Var], parts: Sequence[k.Expr]) -> k.Expr:
    """A node that binds variables, with other variables and parts."""
    fields: dict[str, Any] = dict(zip((*node.BINDS, *node.PARTS), (*variables, *parts), strict=True))
    changed: k.Expr = replace(node, **fields)  # type: ignore[type-var]
    changed.__dict__["span"] = node.span
    return changed


def renamed(root: k.Expr, substitution: Mapping[k.Var, k.Expr] | None = None) -> k.Expr:
    """A copy that binds variables of its own, with values in place of some of the free ones."""
    names = dict(substitution or {})

    def copy(node: k.Expr) -> k.Expr:
        if isinstance(node, k.Var):
            return names.get(node, node)
        if not node.BINDS:
            return node.with_parts([copy(part) for part in node.parts])
        outside, variables = [copy(part) for part in node.parts[:-1]], [var.fresh() for var in node.bound]
        names.update(zip(node.bound, variables, strict=True))
        return rebound(node, variables, [*outside, copy(node.parts[-1])])

    return copy(root)


def replaced(root: k.Expr, replacements: Mapping[k.Expr, k.Expr]) -> k.Expr:
    """With other expressions in place of the outermost parts that equal the keys."""
    if root in replacements:
        return replacements[root]
    return root.with_parts([replaced(part, replacements) for part in root.parts])


def substituted(root: k.Expr, var: k.Var, value: k.Expr) -> k.Expr:
    """With the value in place of the variable. The value is shared, not copied: see `renamed` for a copy."""
    if var not in root.free:
        return root
    return value if root is var else root.with_parts([substituted(part, var, value) for part in root.parts])


def likeness(root: k.Expr) -> tuple[object, ...]:
    """Equal for expressions that differ only in the names of the variables that they bind."""
    found: tuple[object, ...] | None = root.__dict__.get("_likeness")
    if found is None:
        found = root.__dict__["_likeness"] = _likeness(root)
    return found


def _likeness(root: k.Expr) -> tuple[object, ...]:
    numbers: dict[k.Expr, int] = {}
    words: list[object] = []
    for node in k.walk(root):
        if node.BINDS:
            numbers.update((var, len(words) + at) for at, var in enumerate(node.bound))
        if node.parts:
            labels = [name for name in node.__match_args__ if name not in node.PARTS + node.BINDS]
            words.append((type(node), len(node.parts), *[getattr(node, name) for name in labels]))
            words += [None] * len(node.BINDS)
        else:
            words.append(numbers.get(node, node))
    return tuple(words)
