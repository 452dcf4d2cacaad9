"""A definition's values at every position, as a row or a grid under the letters."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest

from fomaj._values import Float
from fomaj.errors import FomajError, LimitError, no_truth_value
from fomaj.formula import Formula, checker_of, program_of
from fomaj.logic import kernel as k
from fomaj.logic import syntax as s
from fomaj.logic.quoting import visible, width
from fomaj.workbench.blocks import String
from fomaj.workbench.display import LINE_WIDTH
from fomaj.workbench.languages import require_formula
from fomaj.workbench.long_numbers import LongNumbers, briefly, type_of
from fomaj.workbench.probes import Place, Prober
from fomaj.workbench.sources import one_string

MAX_CELLS = 1 << 20

Row = tuple[str, list[str]]  # a label and its cells


@dataclass(frozen=True, repr=False)
class Grid:
    string: String
    name: str
    parameters: tuple[str, ...]
    values: k.Value  # nested tuples, indexed by the parameters
    numbers: k.Value  # the same, with the library's integers, rationals and floats as numbers
    shape: k.Shape  # of `numbers`

    def __bool__(self) -> bool:
        if self.shape is not k.BOOL:
            raise no_truth_value(f"the grid of `{self.name}`", "look at its .values, as in all(grid.values)")
        return bool(self.values)

    def __str__(self) -> str:
        return render([self])

    __repr__ = __str__


class Tabulation:
    """A definition, as one table of its values."""

    def __init__(self, formula: Formula, name: str, engine: str, jobs: int | None) -> None:
        self.formula, self.name, self.engine, self.jobs = formula, name, engine, jobs
        shown = _local_of_sentence(formula, name) or program_of(formula).definition(name)
        if len(shown.parameters) > 2 or any(parameter.shape is not k.INT for parameter in shown.parameters):
            raise FomajError(
                f"`{name}` cannot be shown: its parameters must be positions, and at most two\n"
                "hint: show a definition that fixes the others"
            )
        positions = [k.Var(parameter.name.removesuffix("#")) for parameter in shown.parameters]
        typed = zip(positions, shown.types, strict=True)
        body: k.Expr = k.Call(shown, tuple(k.Check(x, own, f"the parameter {x.name} of {name}") for x, own in typed))
        for position in reversed(positions):
            body = k.Table(position, k.N, body)
        self.parameters = tuple(position.name for position in positions)
        self.table = k.Definition(f"(all of {name})", (), (), k.Type.plain(body.shape), body)
        self.long_numbers, self.type = LongNumbers(formula), type_of(body)
        self.has_long_numbers = self.long_numbers.occur_in(self.type)

    def on(self, string: String) -> Grid:
        if (cells := len(string) ** len(self.parameters)) > MAX_CELLS:
            raise LimitError(f"`{self.name}` has {cells:,} values here, past the limit of {MAX_CELLS:,} for showing")
        values = checker_of(self.formula).evaluate(self.table, (), string, self.engine, self.jobs)
        numbers = self.long_numbers.read(values, self.type, string)
        return Grid(string, self.name, self.parameters, values, numbers, self.long_numbers.shape(self.type))


def _local_of_sentence(formula: Formula, name: str) -> k.Definition | None:
    """A definition in the `where` of the sentence, as one that stands alone."""
    if program_of(formula).accept is None:
        return None
    prober = Prober(formula, "reference", None)
    _, place = prober.sentence()
    for at, local in reversed(list(enumerate(place.locals))):
        if local.name == name:
            # The parameters get names that no earlier local can hide.
            formals = tuple(replace(formal, name=f"{formal.name}#") for formal in local.formals)
            call = s.Name(name, tuple(s.Name(formal.name) for formal in formals))
            return prober.definition(call, Place(place.module, place.locals[: at + 1], formals))
    return None


def show(
    formula: Formula, name: str, string: str | Sequence[str], *, engine: str = "native", jobs: int | None = None
) -> Grid:
    """The values of a definition with at most two parameters, at every position of the string."""
    return Tabulation(require_formula(formula), name, engine, jobs).on(one_string(string, formula.alphabet))


def render(grids: Sequence[Grid], line_width: int = LINE_WIDTH) -> str:
    """Grids of one string. Those that follow its positions share one copy of the letters."""
    string = grids[0].string
    along = [grid for grid in grids if follows_positions(grid, len(string))]
    lines: list[str] = []
    if along:
        heading = [("", list(map(str, range(len(string))))), ("w", list(map(visible, string)))]
        lines += _columns(heading + [row for grid in along for row in rows_of(grid)], line_width)
    for grid in grids:
        if grid not in along:
            lines += _columns(list(rows_of(grid)), line_width)
    return "\n".join(lines)


def follows_positions(grid: Grid, length: int) -> bool:
    """Whether its columns are the positions. A table of just that length is taken to mean them."""
    return bool(grid.parameters) or (isinstance(grid.shape, k.TableShape) and len(grid.numbers) == length > 0)


def rows_of(grid: Grid) -> Iterator[Row]:
    name, values = grid.name, grid.numbers
    match grid.parameters, grid.shape:
        case (_, column), k.TableShape(k.TableShape(entry)):
            for x, row in enumerate(values):
                yield f"{name}({x}, {column})", [_cell(value, entry) for value in row]
        case (column,), k.TableShape(entry):
            yield f"{name}({column})", [_cell(value, entry) for value in values]
        case _, k.TableShape(k.TableShape(entry)) if values:
            for x, row in enumerate(values):
                yield f"{name}[{x}]", [_cell(value, entry) for value in row]
        case _, k.TableShape(entry) if values:
            yield name, [_cell(value, entry) for value in values]
        case _ if isinstance(values, Float):
            yield name, [f"{values} ({briefly(values)})"]
        case _:
            yield name, [str(values).lower() if grid.shape is k.BOOL else _cell(values, grid.shape)]


def _cell(value: k.Value, shape: k.Shape) -> str:
    match shape:
        case k.TableShape(entry):
            return f"[{', '.join([_cell(part, entry) for part in value])}]"
        case k.RecordShape(name, _, fields):
            return f"{name}({', '.join(map(_cell, value, fields))})"
        case k.BOOL:
            return "T" if value else "."
    return briefly(value)


def _columns(rows: Sequence[Row], line_width: int) -> Iterator[str]:
    """Aligned, and continued further down where the line is full."""
    margin = max(width(label) for label, _ in rows)
    columns = list(zip_longest(*(cells for _, cells in rows), fillvalue=""))
    room = max((width(cell) for column in columns for cell in column), default=0)
    at_once = max(1, (line_width - margin - 1) // (room + 1))
    for start in range(0, max(len(columns), 1), at_once):
        if start:
            yield ""
        for label, cells in rows:
            padded = [" " * (room - width(cell)) + cell for cell in cells[start : start + at_once]]
            if line := f"{label}{' ' * (margin - width(label))}  {' '.join(padded)}".rstrip():
                yield line
