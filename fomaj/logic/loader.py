"""A main file with all that it imports, as one program of the kernel."""

import gc
import os
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache, lru_cache, partial
from pathlib import Path

from fomaj._examples import FORMULA, path_or_example
from fomaj._files import read_text, shipped
from fomaj.errors import FomajError
from fomaj.logic import kernel as k
from fomaj.logic import syntax as s
from fomaj.logic.ambiguity import warn_of, warn_of_counts_in_comments
from fomaj.logic.bounds import Bounds
from fomaj.logic.elaborator import Elaborator
from fomaj.logic.letters import ForeignLetter, MentionedLetters
from fomaj.logic.limits import MAX_DEPTH, MAX_IMPORT_DEPTH, MAX_SOURCE_BYTES, room_to_recurse
from fomaj.logic.parse_cache import tree_of
from fomaj.logic.printer import quote
from fomaj.logic.scopes import Module, require_free_name
from fomaj.logic.source import Source, near_miss


@dataclass(frozen=True, eq=False)
class Program:
    alphabet: tuple[str, ...] | None
    letters: tuple[str, ...]  # those that it mentions
    accept: k.Definition | None
    main: Module
    modules: tuple[Module, ...]  # all that it imports, each after its own imports
    bounds: Bounds

    @property
    def tree(self) -> s.File:
        return self.main.tree

    @property
    def definitions(self) -> dict[str, k.Definition]:
        return {name: member for name, member in self.main.members.items() if isinstance(member, k.Definition)}

    def definition(self, name: str) -> k.Definition:
        """A definition of the main file or of its imports, or any module's by its full name."""
        prefix, _, member = name.rpartition("::")
        named = [module.members.get(member) for module in (self.main, *self.modules) if module.name == prefix]
        imported = {full: each for full, each in self.main.imported(name).items() if isinstance(each, k.Definition)}
        for candidates in (named, self.main.preferred(imported).values()):
            match [candidate for candidate in candidates if isinstance(candidate, k.Definition)]:
                case [only]:
                    self.bounds.admit_alone(only)
                    return only
                case [_, *_] as several:
                    raise FomajError(f"`{name}` is ambiguous: it may be {' or '.join(d.name for d in several)}")
        hint = near_miss(name, self.main.visible())
        raise FomajError(f"{self.main.source.name} has no definition `{name}`" + (hint and f"; {hint}"))

    def sentence(self) -> k.Definition:
        if self.accept is None:
            raise FomajError(f"{self.main.source.name} has no `accept`, so it defines no language")
        return self.accept


def library_folder() -> Path:
    return Path(os.environ.get("FOMAJ_LIBRARY") or shipped("library"))


def load_file(path: str | os.PathLike[str]) -> Program:
    """An example is named as it is when it is imported, and not by the long path of the installed package."""
    path = path_or_example(path, FORMULA)
    is_example = (folder := Path(path).parent) == shipped("library") / "languages"
    name = f"library/languages/{Path(path).name}" if is_example else str(path)
    return load_text(read_text(path, MAX_SOURCE_BYTES), name, folder)


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Loading makes many objects that all stay, and looking for garbage among them would take a third of the time."""
    was_running = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_running:
            gc.enable()


def load_text(text: str, name: str = "<text>", folder: Path | None = None) -> Program:
    program = _load(text, name, folder)
    for module in (*program.modules, program.main):
        warn_of(module.ambiguous_runs)
    return program


@room_to_recurse()
@_collector_paused()
def _load(text: str, name: str, folder: Path | None) -> Program:
    source = Source(name, text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n"))
    main = Module("", source, tree_of(source), folder or Path())
    warn_of_counts_in_comments(source)
    return _Loader(main, {}).load()


# A process that loads many sentences reads the same library for each.
_parse_module = lru_cache(maxsize=64)(tree_of)


class _Loader:
    def __init__(self, main: Module, chosen: dict[str, k.Definition]) -> None:
        """`chosen` holds the settings of the files that use the sentence of this one."""
        self.main = main
        self.inherited, self.chosen = chosen, dict(chosen)
        self.has_sentence_above = False
        self.letters = MentionedLetters(_alphabet(main.tree))
        self.bounds = Bounds(len(self.letters.alphabet or ()))
        self.modules: dict[Path, Module] = {}
        self.importing: list[Path] = []
        self.located: dict[tuple[Path, str, bool], tuple[Path, Path]] = {}
        self.settings = dict(chosen)
        self.parameters: set[str] = set()
        self.accept: k.Definition | None = None

    def load(self) -> Program:
        self._fill(self.main)
        for name, setting in self.settings.items():
            if name not in self.parameters and name not in self.inherited:
                hint = near_miss(name, self.parameters)
                raise setting.span.error(f"no imported module has a parameter `{name}`", hint)
        modules = tuple(self.modules.values())
        return Program(
            self.letters.alphabet, tuple(self.letters.mentioned), self.accept, self.main, modules, self.bounds
        )

    def _fill(self, module: Module) -> None:
        for item in module.tree.items:
            match item:
                case s.Import():
                    self._import(module, item)
                case s.Def(head, where, cached):
                    try:
                        self._add(module, head.name, item, self._define(module, head, where, cached))
                    except ForeignLetter as refusal:
                        # The module may have been imported for its sentence, which can be given other strings.
                        if not self.has_sentence_above:
                            raise
                        module.foreign[head.name] = refusal
                case s.TypeAlias(name, declared):
                    self._add(module, name, item, Elaborator(module, self.letters, name).type(declared))
                case s.RecordDef(name):
                    self._add(module, name, item, Elaborator(module, self.letters, name).record(item))
                case s.Parameter(name, default):
                    self.parameters.add(name)
                    self._add(module, name, item, self.settings.get(name) or self._integer(module, item, default))
                case s.ImportSetting():
                    self._set(module, item)
                case s.Accept(body, where) if module is self.main:
                    if self.accept:
                        raise item.span.error("a file has at most one `accept`", "join the sentences with `and`")
                    head = s.Local("accept", (), s.NamedType("bool"), body, span=item.span)
                    self.accept = self._define(module, head, where)

    def _define(
        self,
        module: Module,
        head: s.Local,
        where: tuple[s.Local, ...] = (),
        cached: bool = False,
        is_parameter: bool = False,
    ) -> k.Definition:
        definition = Elaborator(module, self.letters, head.name).definition(head, where, cached)
        if is_parameter:
            definition = replace(definition, is_parameter=True)
        if definition.depth > MAX_DEPTH:
            raise head.span.limit(f"`{head.name}`, with all that it calls, is nested more than {MAX_DEPTH} deep")
        if module is self.main:  # the others are bounded when something calls them
            self.bounds.admit(definition)
        return definition

    def _integer(self, module: Module, item: s.Parameter | s.ImportSetting, value: s.Expression) -> k.Definition:
        head = s.Local(item.name, (), s.NamedType("int"), value, span=item.span)
        definition = self._define(module, head, is_parameter=True)
        if definition.reads_letters:
            raise item.span.error("a parameter cannot depend on the letters of the string")
        return definition

    def _set(self, module: Module, setting: s.ImportSetting) -> None:
        name, error = setting.name, setting.span.error
        if name in self.inherited or (name in self.settings and module is not self.main):
            return  # the importer's choice stands
        if name in self.settings:
            raise error(f"`{name}` is set twice")
        if name in self.parameters:
            raise error(f"`{name}` is set after the import of a module that uses it", "move this above the imports")
        self.settings[name] = self._integer(module, setting, setting.value)
        if module is self.main:
            self.chosen[name] = self.settings[name]

    def _add(self, module: Module, name: str, item: s.Node, member: k.Definition | k.Type) -> None:
        require_free_name(name, item.span)
        if name in module.members:
            raise item.span.error(f"`{name}` is defined twice")
        module.members[name] = member

    def _import(self, importer: Module, item: s.Import) -> None:
        if (key := (importer.folder, item.module, item.is_path)) not in self.located:
            written = locate_module(importer, item)
            self.located[key] = written, Path(os.path.realpath(written))
        written, path = self.located[key]
        if path in self.importing:
            raise item.span.error(f"`{item.module}` imports itself", "there is no recursion, also between files")
        if len(self.importing) >= MAX_IMPORT_DEPTH:
            raise item.span.limit(f"imports are nested more than {MAX_IMPORT_DEPTH} deep")
        if path not in self.modules:
            try:
                text = read_text(written, MAX_SOURCE_BYTES)
            except FomajError as error:
                raise item.span.error(str(error)) from None
            source = Source(str(written) if item.is_path else f"library/{item.module.replace('::', '/')}.fom", text)
            module = Module(written.stem, source, _parse_module(source), path.parent, is_library=not item.is_path)
            self.importing.append(path)
            if any(isinstance(own, s.Accept) for own in module.tree.items):
                module.sentence = cache(partial(_sentence_of, module, self.chosen))
            outside = self.has_sentence_above
            self.has_sentence_above = outside or module.sentence is not None
            self._fill(module)
            self.has_sentence_above = outside
            self.modules[self.importing.pop()] = module
        alias = item.alias or written.stem
        if importer.imports.setdefault(alias, self.modules[path]) is not self.modules[path]:
            raise item.span.error(f"two modules are imported as `{alias}`", "rename one with `as`")


def _sentence_of(module: Module, chosen: dict[str, k.Definition]) -> Program:
    return _Loader(replace(module, members={}, imports={}, foreign={}), chosen).load()


def locate_module(importer: Module, item: s.Import) -> Path:
    if item.is_path:
        if "\0" in item.module:
            raise item.span.error("a path cannot hold a NUL character")
        return importer.folder / item.module
    library = library_folder()
    path = library / f"{item.module.replace('::', '/')}.fom"
    if not os.path.isfile(path):
        known = ["::".join(file.relative_to(library).with_suffix("").parts) for file in library.rglob("[!_]*.fom")]
        hint = near_miss(item.module, known) or f'a file of your own is imported by its path: "{item.module}.fom"'
        raise item.span.error(f"the library has no module `{item.module}`", hint)
    return path


def _alphabet(tree: s.File) -> tuple[str, ...] | None:
    declared = [item for item in tree.items if isinstance(item, s.AlphabetDef)]
    if not declared:
        return None
    letters, error = declared[0].letters, declared[-1].span.error
    if len(declared) > 1:
        raise error("a file has at most one `alphabet`")
    if not letters or "" in letters:
        raise error("a letter cannot be empty" if letters else "an alphabet needs a letter")
    if repeated := [letter for letter, count in Counter(letters).items() if count > 1]:
        raise error(f"the letter {quote(repeated[0])} is listed twice")
    return letters
