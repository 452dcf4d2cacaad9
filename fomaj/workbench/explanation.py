"""The reasons for a verdict, laid out beside the string."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

from fomaj.formula import Formula, checker_of
from fomaj.logic.limits import room_to_recurse
from fomaj.logic.quoting import visible, width
from fomaj.workbench.blocks import String
from fomaj.workbench.languages import require_formula
from fomaj.workbench.probes import Prober
from fomaj.workbench.reasons import Inquiry, Reason, spelled
from fomaj.workbench.sources import one_string

_LETTERS_SHOWN = 40
_WIDEST_MARGIN = 24  # the marks on a wider string go under each reason, and not beside it
_WINDOWS = 4
_LONGEST_TEXT = 72
_GAP = " ... "


@dataclass(frozen=True, repr=False)
class Explanation:
    """True if the string is accepted."""

    string: String
    accepted: bool
    reasons: tuple[Reason, ...]
    is_complete: bool  # false if there were too many reasons to give

    def __bool__(self) -> bool:
        return self.accepted

    def __str__(self) -> str:
        windows = windows_of(self)
        space = "" if isinstance(self.string, str) else " "
        cells = [[(at, visible(self.string[at])) for at in window] for window in windows]
        before = _GAP.lstrip() * any(window.start > 0 for window in windows[:1])
        after = _GAP.rstrip() * any(window.stop < len(self.string) for window in windows[-1:])
        letters = before + _GAP.join(space.join(cell for _, cell in window) for window in cells) + after
        spans = ", ".join(f"{window.start} to {window.stop - 1}" for window in windows)
        heading = letters + f"  (positions {spans})" * (sum(map(len, windows)) < len(self.string))
        has_margin = width(letters) <= _WIDEST_MARGIN
        lines = [heading] * (has_margin and bool(windows))
        for depth, reason in flattened(self.reasons):
            marked = set(reason.positions)
            marks = [space.join(" ^"[at in marked] * width(cell) for at, cell in window) for window in cells]
            margin = " " * len(before) + (" " * len(_GAP)).join(marks)
            if has_margin:
                lines.append(f"{margin.ljust(width(letters))}{'  ' * (depth + bool(windows))}{_sentence(reason)}")
            else:
                lines.append("  " * depth + _sentence(reason))
                lines += [f"{'  ' * depth}  | {line}" for line in (heading, margin.rstrip()) if "^" in margin]
        return "\n".join(lines + ["(further reasons are left out)"] * (not self.is_complete))

    __repr__ = __str__


def explain(
    formula: Formula, string: str | Sequence[str], *, engine: str = "native", jobs: int | None = None
) -> Explanation:
    """The verdict, with the witness, the counterexample or the vote under each quantifier that decided it."""
    prober = Prober(require_formula(formula), engine, jobs)
    letters = one_string(string, formula.alphabet)
    return explain_with(prober, letters, checker_of(formula).accepts(letters, engine, jobs))


@room_to_recurse()
def explain_with(prober: Prober, string: String, accepted: bool) -> Explanation:
    inquiry = Inquiry(prober, string)
    reasons = tuple(inquiry.reasons(*prober.sentence()))
    return Explanation(string, accepted, reasons, inquiry.is_complete)


def flattened(reasons: Sequence[Reason], depth: int = 0) -> Iterator[tuple[int, Reason]]:
    for reason in reasons:
        yield depth, reason
        yield from flattened(reason.reasons, depth + 1)


def _sentence(reason: Reason) -> str:
    text = reason.text if len(reason.text) <= _LONGEST_TEXT else f"{reason.text[: _LONGEST_TEXT - 4]} ..."
    return f"{text}  is {spelled(reason.value)}" + (reason.remark and f" ({reason.remark})")


def windows_of(why: Explanation) -> list[range]:
    """The positions to show: all, or of a long string those around the first witnesses."""
    length, reasons = len(why.string), (reason for _, reason in flattened(why.reasons))
    if length <= _LETTERS_SHOWN:
        return [range(length)] * bool(length)
    centres = list(dict.fromkeys(at for reason in reasons if not reason.votes for at in reason.positions))[:_WINDOWS]
    size = _LETTERS_SHOWN // max(len(centres), 1)
    starts = [min(max(centre - size // 2, 0), length - size) for centre in centres or [0]]
    shown = sorted({at for start in starts for at in range(start, start + size)})
    runs = [[at for _, at in run] for _, run in groupby(enumerate(shown), lambda pair: pair[1] - pair[0])]
    return [range(run[0], run[-1] + 1) for run in runs]
