"""The compiled definitions of this process. Each is compiled or read from the cache when it is first called.

Most code runs for less time than optimising it would take. So a definition starts as a *draft*, which is compiled
without optimisation and counts the instructions that it runs. Once it is *hot*, optimised code replaces it.
"""

import ctypes
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import count
from typing import Any

from fomaj.engine import abi, jit, runtime
from fomaj.engine.abi import MAX_LENGTH
from fomaj.engine.specialisation import Specialisation
from fomaj.engine.values import Exported

MOST_UNITS = 5000
# A draft is hot when its instructions have run so often on average, which takes about a twentieth as long as optimising
# it. With 0 there are no drafts.
DRAFT_TURNS = 25_000


class Numbering(dict[str, int]):
    """Small numbers for names, which stay the same for the life of the process."""

    def __init__(self) -> None:
        self.names: list[str] = []

    def __missing__(self, name: str) -> int:
        with jit.lock:
            if name not in self:
                self.names.append(name)
                self[name] = len(self.names) - 1
            return self[name]


@dataclass(eq=False)
class Unit:
    digest: str
    entry: int
    links: Any  # the words that the code reads: its number, its longest table, and then those of the manifest
    manifest: abi.Manifest
    library: object
    allowance: int | None  # of a draft, the turns after which it is hot
    work: int = 0  # of a draft, about how many instructions it has run

    @property
    def is_draft(self) -> bool:
        return self.allowance is not None

    @property
    def is_hot(self) -> bool:
        return self.allowance is not None and self.work >= self.allowance * self.manifest.size

    def redirect(self, callee: "Unit") -> None:
        if (link := ("call", callee.digest)) in self.manifest.links:
            self.links[abi.FIXED_LINKS + self.manifest.links.index(link)] = callee.entry


def fuel() -> int:
    """What a thread gets at a time. Drafts burn it, and all of it counts as the work of the one that burns the last.

    That is right on average, and threads do not contend for a counter.
    """
    return 8 * DRAFT_TURNS


definition_names, setting_keys = Numbering(), Numbering()
units: dict[int, Unit] = {}  # by the address of their links; a draft stays, since a call of it may be under way
_numbers = count()  # never used twice, since remembered values are filed under them
_by_digest: dict[str, Unit] = {}
_constants = Exported()
_constant_addresses: dict[str, int] = {}
_longest_table = [MAX_LENGTH]


def loaded(digest: str, is_hot: bool) -> Unit | None:
    """For a definition that is known to be hot, a draft does not count."""
    found = _by_digest.get(digest)
    return None if found and found.is_draft and (is_hot or not DRAFT_TURNS) else found


def load(specialisation: Specialisation, digest: str, callbacks: Mapping[str, int], is_hot: bool) -> Unit:
    with jit.lock:
        if found := loaded(digest, is_hot):
            return found
        draft = _by_digest.get(digest)
        (code, (listed, subjects, size)), allowance = _code(specialisation, digest, is_hot or not DRAFT_TURNS)
        manifest = abi.Manifest([(kind, key) for kind, key in listed], subjects, size)
        symbols = jit.load(code, {**runtime.imports(code), **callbacks}, ("entry", "links"))
        links = (ctypes.c_int64 * (abi.FIXED_LINKS + len(manifest.links))).from_address(symbols["links"])
        links[0] = draft.links[0] if draft else next(_numbers)
        links[abi.FIXED_LINKS :] = [_link(specialisation, kind, key) for kind, key in manifest.links]
        units[symbols["links"]] = unit = Unit(digest, symbols["entry"], links, manifest, symbols, allowance)
        links[1] = _longest_table[0]  # only now, since `report_tables` takes no lock
        for caller in _by_digest.values() if draft else ():  # the draft is among them
            caller.redirect(unit)
        _by_digest[digest] = unit
        return unit


def _code(specialisation: Specialisation, digest: str, is_hot: bool) -> tuple[jit.Compiled, int | None]:
    """Optimised code if that is wanted or in the cache, and otherwise a draft with its allowance."""
    draft_name = f"{digest} draft"
    if found := jit.cached(digest):
        return found, None
    if not is_hot and (found := jit.cached(draft_name)):
        return found, 2 * DRAFT_TURNS  # what was nearly hot in an earlier run should not be optimised in its repetition
    from fomaj.engine.native.unit import generate  # a run from the cache needs no planner

    text, manifest = generate(specialisation, specialisation.definition(digest), is_draft=not is_hot)
    if is_hot:
        return jit.compiled(digest, text, manifest), None
    return jit.compiled(draft_name, text, manifest, is_draft=True), DRAFT_TURNS


def _link(specialisation: Specialisation, kind: str, key: str) -> int:
    match kind:
        case "name":
            return definition_names[key]
        case "setting":
            return setting_keys[key]
        case "data":
            if key not in _constant_addresses:
                constants = specialisation.data[key]
                _constant_addresses[key] = _constants.words(constants.entries, constants.shape)[0]
            return _constant_addresses[key]
    return _by_digest[key].entry if key in _by_digest else 0


def unload_if_crowded() -> None:
    """When no code is running. A process may only have so many mappings."""
    with jit.lock:
        if len(units) > MOST_UNITS:
            _by_digest.clear()
            units.clear()


def report_tables(longer_than: int) -> None:
    """Makes all code ask before it builds a longer table. It does not wait for a compilation that was abandoned."""
    _longest_table[0] = longer_than
    for unit in list(units.values()):
        unit.links[1] = longer_than
