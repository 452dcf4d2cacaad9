"""Definitions and questions, one at a time, each answered on a running example. The REPL and the magic share this."""

import re
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from fomaj._files import read_text, shipped, write_text
from fomaj.errors import FomajError, FomajWarning, warn
from fomaj.formula import Formula, program_of
from fomaj.logic import kernel as k
from fomaj.logic import syntax as s
from fomaj.logic.alphabets import Alphabet
from fomaj.logic.limits import room_to_recurse
from fomaj.logic.loader import load_file, load_text
from fomaj.logic.parser import parse_file
from fomaj.logic.printer import print_file
from fomaj.logic.quoting import quoted
from fomaj.logic.source import Source
from fomaj.logic.sugar import BUILT_INS
from fomaj.workbench import drafts
from fomaj.workbench.blocks import String
from fomaj.workbench.explanation import Explanation, explain
from fomaj.workbench.grid import Grid, show

_SOURCE = "<typed>"
_PLACE = re.compile(rf"^{_SOURCE}:\d+:\d+: ")  # a message quotes its line, and the line's number would mean nothing
_VARIABLE = re.compile(r"[^\W\d_][\d']*")  # a longer name that is not defined is more likely a slip
_LENGTH_OF_FIRST_EXAMPLE = 8


@dataclass(frozen=True)
class ShownValues:
    grids: tuple[Grid, ...]


Reply = str | ShownValues | Explanation


def without_place(message: object) -> str:
    return _PLACE.sub("", str(message))


def is_unfinished(text: str) -> bool:
    """Whether more lines could still make it parse."""
    try:
        parse_file(Source(_SOURCE, text))
    except FomajError as error:
        return without_place(error).startswith(("the text ends too soon", "this quantifier has no formula"))
    return False


class Desk:
    """A change is made only once the whole file has loaded with it, so an error or an interrupt loses nothing."""

    def __init__(self, engine: str = "native") -> None:
        self.engine = engine
        self.draft: drafts.Draft = ()
        self.path: Path | None = None  # where a plain `save` writes
        self._chosen: str | None = None
        self._earlier: list[drafts.Draft] = []
        self._warned: set[str] = set()
        self._on_disk: dict[Path, str] = {}  # the files that may be overwritten, as they were last seen
        self._saved: drafts.Draft = ()
        self.formula = self._loaded("")

    @property
    def text(self) -> str:
        return drafts.text_of_draft(self.draft)

    @property
    def has_unsaved_work(self) -> bool:
        return bool(self.draft) and self.draft != self._saved

    def names(self) -> list[str]:
        main = program_of(self.formula).main
        sentences = [alias for alias, module in main.imports.items() if module.sentence]
        return [*main.visible(), *sentences, *BUILT_INS, "len"]

    # The running example

    @property
    def example(self) -> String:
        """The chosen one if the alphabet allows it. Otherwise the letters in the order of Thue and Morse."""
        alphabet = Alphabet.of(self.formula.alphabet)
        if self._chosen is not None and alphabet.allows(chosen := alphabet.split(self._chosen)):
            return chosen if isinstance(chosen, str) else tuple(chosen)
        letters = alphabet.letters or tuple(dict.fromkeys((*program_of(self.formula).letters, *"ab")))
        if alphabet.letters is None:
            letters = letters[: max(2, len(program_of(self.formula).letters))]
        spelled = [letters[at.bit_count() % len(letters)] for at in range(_LENGTH_OF_FIRST_EXAMPLE)]
        return "".join(spelled) if all(len(letter) == 1 for letter in letters) else tuple(spelled)

    def choose_example(self, text: str, *, is_checked: bool = True) -> None:
        if is_checked:
            Alphabet.of(self.formula.alphabet).read(text)
        self._chosen = text

    # Changes

    def _loaded(self, text: str) -> Formula:
        with warnings.catch_warnings(record=True, action="always", category=FomajWarning) as given:
            formula = Formula(load_text(text, _SOURCE))
        for message in [without_place(warning.message) for warning in given]:
            if message not in self._warned:
                self._warned.add(message)
                warn(message)
        return formula

    def _become(self, draft: drafts.Draft) -> None:
        formula = self._loaded(drafts.text_of_draft(draft))
        self._earlier, self.draft, self.formula = [*self._earlier, self.draft], draft, formula
        alphabet = Alphabet.of(formula.alphabet)
        if self._chosen is not None and not alphabet.allows(alphabet.split(self._chosen)):
            unfit, self._chosen = self._chosen, None
            warn(f"the example {quoted(unfit)} does not fit the alphabet, so it is now {quoted(self.example)}")

    @room_to_recurse()
    def declare(self, text: str) -> list[str]:
        """Adds or replaces items, and returns their names."""
        items, draft = drafts.items_of(Source(_SOURCE, text)), self.draft
        for item in items:
            draft = drafts.with_item(draft, item)
        self._become(draft)
        return [item.name for item in items]

    def forget(self, name: str) -> None:
        rest = drafts.without(self.draft, name)
        try:
            self._become(rest)
        except FomajError as error:
            raise FomajError(f"`{name}` is still needed, and so it stays; without it, {without_place(error)}") from None

    def undo(self) -> str:
        if not self._earlier:
            raise FomajError("there is nothing to undo")
        changed = sorted({item.name for item in set(self.draft) ^ set(self._earlier[-1])})
        self._become(self._earlier[-1])
        del self._earlier[-2:]
        return f"took back the change to {', '.join(changed[:20]) or 'the file'}{', ...' * (len(changed) > 20)}"

    def clear(self) -> None:
        self._become(())
        self.path = None

    @room_to_recurse()
    def open(self, path: Path) -> None:
        """A file takes the place of all that there is."""
        with warnings.catch_warnings(action="ignore", category=FomajWarning):  # the draft gives them
            program = load_file(path)
        is_translated = path.suffix.lower() == ".cr"
        text = print_file(program.tree) if is_translated else program.main.source.text
        self._become(drafts.items_of(Source(str(path), drafts.relocated(text, path.parent, Path()))))
        self._saved, self.path = self.draft, None
        if not is_translated and shipped("library").resolve() not in path.resolve().parents:
            self.path, self._on_disk[path.resolve()] = path, text

    def save(self, path: Path | None, *, overwrite: bool = False) -> Path:
        if (path := path or self.path) is None:
            raise FomajError("name the file, as in `:save mine.fom`")
        if path.suffix.lower() == ".cr":
            raise FomajError(f"{path} would be read as a C-RASP program; end its name in .fom")
        if not overwrite and path.is_file() and read_text(path) != self._on_disk.get(path.resolve()):
            raise FomajError(f"{path} holds other text, which would be lost\nhint: `:save!` overwrites it")
        write_text(path, text := drafts.relocated(self.text, Path(), path.parent))
        self.path, self._saved, self._on_disk[path.resolve()] = path, self.draft, text
        return path

    # Answers

    def shown(self, names: Sequence[str] | None = None) -> Iterator[Reply]:
        """The values of those items that have any: all of them, if no names are given."""
        program, grids = program_of(self.formula), []
        listed = [item.name for item in self.draft] if names is None else names
        for name in listed:
            if (definition := program.definitions.get(name)) is None:
                continue
            if len(definition.parameters) <= 2 and all(own.shape is k.INT for own in definition.parameters):
                try:
                    grids.append(show(self.formula, name, self.example, engine=self.engine))
                except FomajError as error:
                    yield f"`{name}` is defined, but cannot be shown on this example: {error}"
            elif names is not None:
                yield f"`{name}` is defined; give it arguments to see a value"
        if grids:
            yield ShownValues(tuple(grids))
        if "accept" in listed:
            yield self._verdict(self.formula.accepts(self.example, self.engine))

    def _verdict(self, is_accepted: bool) -> str:
        return f"{'accept' if is_accepted else 'reject'}  {quoted(self.example)}"

    @room_to_recurse()
    def ask(self, text: str) -> Iterator[Reply]:
        """The value of an expression, whose free variables range over the positions. A string is a new example."""
        [question] = parse_file(Source(_SOURCE, text)).items
        assert isinstance(question, s.Accept)
        match question:
            case s.Accept(s.Text(example), ()):
                self.choose_example(example)
                return self.shown()
            case s.Accept(s.Name(name, ()), ()) if self._takes_arguments(name):
                return iter([ShownValues((show(self.formula, name, self.example, engine=self.engine),))])
        known = {*self.names(), "w"}
        free = [*dict.fromkeys(_free_names(s.Where(question.where, question.body), known))]
        if len(variables := sorted(filter(_VARIABLE.fullmatch, free))) > 2:
            raise FomajError(f"at most two variables can be free in a question, and here {', '.join(variables)} are")
        name = next(name for primes in range(len(text) + len(known)) if (name := "value" + "'" * primes) not in known)
        formula = self._loaded(f"{self.text}def {name}({', '.join(variables)}) :=\n{text}")
        grid = show(formula, name, self.example, engine=self.engine)
        return iter([ShownValues((replace(grid, name="value"),))])

    def _takes_arguments(self, name: str) -> bool:
        main = program_of(self.formula).main
        members = [main.members.get(name), *main.imported(name).values()]
        return any(isinstance(member, k.Definition) and member.parameters for member in members)

    def explained(self, text: str = "") -> Iterator[Reply]:
        """Of the sentence, or of another one."""
        others = drafts.text_of_draft([item for item in self.draft if item.name != "accept"])
        formula = self._loaded(f"{others}accept\n{text}") if text else self.formula
        why = explain(formula, self.example, engine=self.engine)
        yield self._verdict(why.accepted)
        yield why


def _free_names(node: s.Node, bound: set[str]) -> Iterator[str]:
    match node:
        case s.Name(name, ()) if name not in bound:
            yield name
        case s.Binding(_, binders, body):
            for binder in binders:
                yield from _free_names(binder, bound)
                bound = bound | {binder.name}
            yield from _free_names(body, bound)
            return
        case s.Where(locals_):
            bound = bound | {local.name for local in locals_}
        case s.Local(_, formals):
            bound = bound | {formal.name for formal in formals}
        case s.Repetition(step, state):
            bound = bound | {step.name, state.name}
    for child in s.children(node):
        yield from _free_names(child, bound)
