"""Grids and explanations as HTML, for a notebook. All text is escaped, and no colour depends on the theme."""

from collections.abc import Sequence
from html import escape

from fomaj.logic.quoting import visible
from fomaj.workbench.explanation import Explanation, flattened, windows_of
from fomaj.workbench.grid import Grid, follows_positions, rows_of
from fomaj.workbench.reasons import spelled

_MOST_ROWS = _MOST_COLUMNS = 80
_CELL = "padding:2px 7px;font-family:monospace;white-space:pre;text-align:right"
_NARROW = "padding:2px 3px"
_WRAPPED = "text-align:left;white-space:pre-wrap;min-width:22em"
_MARKED = "background:rgba(66,133,244,.3)"
# Jupyter looks for TeX between dollar signs in any output, but not inside these classes, nor in `code`.
_OPENING = '<div class="tex2jax_ignore mathjax_ignore" style="overflow-x:auto"><table style="width:auto;margin:0">'


def _cell(text: str, style: str = "", tag: str = "td") -> str:
    return f'<{tag} style="{_CELL};{style}">{escape(visible(text))}</{tag}>'


def _table(rows: Sequence[Sequence[str]]) -> str:
    return _OPENING + "".join(f"<tr>{''.join(row)}</tr>" for row in rows) + "</table></div>"


def _values(rows: Sequence[tuple[str, Sequence[str]]], headings: int = 0) -> str:
    lines = []
    for at, (label, cells) in enumerate(rows[:_MOST_ROWS]):
        shown = [*cells[:_MOST_COLUMNS], *["…"] * (len(cells) > _MOST_COLUMNS)]
        made = [_cell(c, tag="th") if at < headings else _cell(c, _MARKED * (c == "T")) for c in shown]
        lines.append([_cell(label, "text-align:left", "th"), *made])
    return _table(lines + [[_cell("…")]] * (len(rows) > _MOST_ROWS))


def html_of_grids(grids: Sequence[Grid]) -> str:
    """Grids of one string. Those that follow its positions share one copy of the letters."""
    string = grids[0].string
    along = [row for grid in grids if follows_positions(grid, len(string)) for row in rows_of(grid)]
    heading = [("", list(map(str, range(len(string))))), ("w", list(string))]
    apart = [_values(list(rows_of(grid))) for grid in grids if not follows_positions(grid, len(string))]
    return "".join([_values(heading + along, len(heading))] * bool(along) + apart)


def html_of_explanation(why: Explanation) -> str:
    """A row for each reason, which marks its positions under the letters. Those come last, since they may be many."""
    places = [at for window in windows_of(why) for at in (None, *window)][1:]  # None stands between two windows
    lines = [
        [*[_cell("")] * 3, *(_cell("…" if at is None else str(texts[at]), _NARROW, "th") for at in places)]
        for texts in (range(len(why.string)), why.string)
    ]
    for depth, reason in flattened(why.reasons):
        part = _cell(reason.text, f"{_WRAPPED};padding-left:{0.5 + 1.5 * depth}em")
        marks = [_cell("^", f"{_NARROW};{_MARKED}") if at in reason.positions else _cell("", _NARROW) for at in places]
        lines.append([part, _cell(spelled(reason.value), tag="th"), _cell(reason.remark, "text-align:left"), *marks])
    return _table(lines) + "<p>Further reasons are left out.</p>" * (not why.is_complete)
