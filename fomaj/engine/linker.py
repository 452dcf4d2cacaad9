"""The compiled definitions of this process. Each is compiled or read from the cache when it is first called.

Most code runs for less time than optimising it would take. So a definition starts as a *draft*, which is compiled
without optimisation and counts its own work against a supply of *fuel*. When that is gone, optimised code replaces it.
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
# The fuel of a draft lets each of its instructions run so often, which takes about a twentieth as long as optimising.
# With 0 there are no drafts.
DRAFT_TURNS = 25_000
_REFILL = 3_000_000  # instructions, or about a millisecond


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
    is_draft: bool
    refills: int = 0

    def set_link(self, kind: str, key: str, word: int) -> None:
        if (kind, key) in self.manifest.links:
            self.links[abi.FIXED_LINKS + self.manifest.links.index((kind, key))] = word

    def refill(self) -> None:
        self.refills += 1
        self.set_link("fuel", "", _REFILL)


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
        code, manifest, is_draft = _code(specialisation, digest, is_hot or not DRAFT_TURNS)
        symbols = jit.load(code, {**runtime.imports(code), **callbacks}, ("entry", "links"))
        links = (ctypes.c_int64 * (abi.FIXED_LINKS + len(manifest.links))).from_address(symbols["links"])
        links[0] = draft.links[0] if draft else next(_numbers)
        links[abi.FIXED_LINKS :] = [_link(specialisation, manifest, kind, key) for kind, key in manifest.links]
        units[symbols["links"]] = unit = Unit(digest, symbols["entry"], links, manifest, symbols, is_draft)
        links[1] = _longest_table[0]  # only now, since `report_tables` takes no lock
        _by_digest[digest] = unit
        if draft:
            for caller in _by_digest.values():
                caller.set_link("call", digest, unit.entry)
            draft.set_link("call", digest, unit.entry)
        return unit


def _code(specialisation: Specialisation, digest: str, is_hot: bool) -> tuple[bytes, abi.Manifest, bool]:
    """Optimised code if that is wanted or in the cache, and otherwise a draft."""
    optimised = None if is_hot else jit.cached(digest)
    is_draft = not is_hot and not optimised

    def generate() -> tuple[str, abi.Manifest]:
        from fomaj.engine.native.unit import generate  # a run from the cache needs no planner

        return generate(specialisation, specialisation.definition(digest), is_draft)

    code, (links, subjects, size) = optimised or jit.compiled(digest + " draft" * is_draft, generate, is_draft)
    return code, abi.Manifest([(kind, key) for kind, key in links], subjects, size), is_draft


def _link(specialisation: Specialisation, manifest: abi.Manifest, kind: str, key: str) -> int:
    match kind:
        case "name":
            return definition_names[key]
        case "setting":
            return setting_keys[key]
        case "fuel":
            return DRAFT_TURNS * manifest.size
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
