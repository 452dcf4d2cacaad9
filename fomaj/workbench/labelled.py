"""Strings with their labels, as people keep them: in two files, in a folder of FLaRe's, or in one table."""

import json
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from fomaj._wording import option
from fomaj.errors import FomajError
from fomaj.logic.alphabets import Alphabet
from fomaj.logic.labels import LABEL_HEADER, label_value
from fomaj.logic.quoting import quoted
from fomaj.workbench.blocks import Block, Listed, Verdicts
from fomaj.workbench.datasets import LABELS_FILE, STRINGS_FILE, as_cell
from fomaj.workbench.display import counted
from fomaj.workbench.lines import every_line, name_of_file, whole_text
from fomaj.workbench.sources import Declared, Lines, StringSource, Typed
from fomaj.workbench.spelling import Place, spell_letters
from fomaj.workbench.tables import JSON_SUFFIXES, SEPARATORS, Sheet, TableOptions, read_sheet

_LABELS = "a label is 1 or 0, true or false, yes or no, or accept or reject"


@dataclass(frozen=True)
class Held(StringSource):
    """Strings that have been read."""

    read: Sequence[Block]

    def blocks(self, alphabet: Declared) -> Iterator[Block]:
        return iter(self.read)

    def total(self, alphabet: Declared) -> int:
        return sum(block.count for block in self.read)


def is_data_set(path: str) -> bool:
    """Whether the name says that this is more than a file of strings."""
    return os.path.isdir(path) or Path(path).suffix.lower() in (*SEPARATORS, *JSON_SUFFIXES)


def without_labels(source: StringSource, letters: Declared, options: TableOptions) -> StringSource:
    """The source itself, or the strings of the data set that it names."""
    if isinstance(source, Lines) and (
        is_data_set(source.path) or source.path.endswith(".tok") or options != TableOptions()
    ):
        return Held([_strings_in(source.path, Alphabet.of(letters, source.tokens), options)], tokens=source.tokens)
    return source


def with_labels(
    source: StringSource, labels: object, letters: Declared, options: TableOptions
) -> tuple[StringSource, Verdicts, str]:
    """The strings, a label for each, and the name of the labels. Either a file of strings or `labels` may hold both."""
    alphabet = Alphabet.of(letters, source.tokens)
    path = os.fspath(labels) if isinstance(labels, str | os.PathLike) else None
    if path is not None and source == Typed((), tokens=source.tokens):
        source, labels = Lines(path, tokens=source.tokens), None
    if labels is None:
        if not isinstance(source, Lines):
            raise FomajError(f"there is nothing to score against: give a second language, or {option('labels')}")
        if not os.path.isdir(path := source.path):
            sheet = read_sheet(whole_text(path), name_of_file(path), alphabet, options)
            found = _labels_of_sheet(sheet)
            if sheet.string_column() == sheet.label_column():
                raise FomajError(
                    f"{sheet.place(0)}: one column cannot hold both the strings and their labels\n"
                    f"hint: for two files, give both {option('strings')} and {option('labels')}"
                )
            return Held([_strings_of_sheet(sheet, alphabet)], tokens=source.tokens), found, sheet.name
    if isinstance(source, Lines):
        if source.path == path == "-":
            raise FomajError("standard input cannot hold both files\nhint: give it one table, with a column for each")
        strings, source = source.path, Held([_strings_in(source.path, alphabet, options)], tokens=source.tokens)
        origin = f"{name_of_file(_inside(strings, STRINGS_FILE))} has"
    else:
        origin = "there are"
        if source.total(letters) is None:
            source = Held(list(source.blocks(letters)), tokens=source.tokens)
    name = "the labels" if path is None else name_of_file(path := _inside(path, LABELS_FILE))
    found = _labels_given(labels) if path is None else _labels_in(path, alphabet, options)
    if (total := source.total(letters) or 0) != len(found):
        hint = "\nhint: with labels every line is a string, and a blank one is the empty string, at the end too"
        raise FomajError(
            f"{origin} {counted(total, 'string')}, but {'there are' if path is None else f'{name} has'} "
            f"{counted(len(found), 'label')}{hint * origin.endswith('has')}"
        )
    return source, found, name


def _inside(path: str, file: str) -> str:
    if not os.path.isdir(path):
        return path
    if not os.path.exists(inner := os.path.join(path, file)):
        raise FomajError(f"{path} is a folder with no {file}\nhint: a data set has {STRINGS_FILE} and {LABELS_FILE}")
    return inner


def _strings_in(path: str, alphabet: Alphabet, options: TableOptions) -> Listed:
    path = _inside(path, STRINGS_FILE)
    text, name = whole_text(path), name_of_file(path)
    if is_data_set(path) or options.string_column is not None:
        return _strings_of_sheet(read_sheet(text, name, alphabet, options), alphabet)
    is_spaced = path.endswith(".tok") or _is_spaced(text, alphabet)
    return _as_letters(every_line(text, name, replace(alphabet, tokens=alphabet.tokens or is_spaced)), alphabet)


def _is_spaced(text: str, alphabet: Alphabet) -> bool:
    """Whether there are spaces between the letters. Nothing else can be meant where the alphabet has no space."""
    return _has_no_space(alphabet) and re.search(r"\S \S", text) is not None and '["' not in text


def _has_no_space(alphabet: Alphabet) -> bool:
    return alphabet.letters is not None and not re.search(r"\s", "".join(alphabet.letters))


def _as_letters(block: Listed, alphabet: Alphabet) -> Listed:
    """Spaces in a file do not make tokens of letters, which a regular expression would see with spaces between."""
    return replace(block, tokens=alphabet.tokens or any(len(letter) != 1 for letter in block.letters))


def _strings_of_sheet(sheet: Sheet, alphabet: Alphabet) -> Listed:
    cells = sheet.cells(sheet.string_column())
    if not sheet.is_json:
        cells = _unmarked([cell.strip() for cell in cells] if _has_no_space(alphabet) else cells, alphabet)
    texts = "\n".join(cell for cell in cells if isinstance(cell, str))
    rules = replace(alphabet, tokens=alphabet.tokens or _is_spaced(texts, alphabet))
    strings = [_letters(cell, rules, sheet.place, index) for index, cell in enumerate(cells)]
    return _as_letters(spell_letters(rules, strings, rules.tokens, sheet.place), alphabet)


def _unmarked(cells: list[str], alphabet: Alphabet) -> list[str]:
    """Less the apostrophe that keeps a cell text in a spreadsheet. If it may be a letter, all must fit the rule."""
    bare = [cell.removeprefix("'") for cell in cells]
    may_be_letter = alphabet.letters is None or any(letter.startswith("'") for letter in alphabet.letters)
    return cells if may_be_letter and list(map(as_cell, bare)) != cells else bare


def _letters(cell: Any, alphabet: Alphabet, place: Place, index: int) -> Sequence[str]:
    if isinstance(cell, str):
        return alphabet.split(cell)
    if isinstance(cell, list) and all(isinstance(token, str) and token for token in cell):
        return [*map(alphabet.normal, cell)]
    raise FomajError(
        f"{place(index)}: the string is {'missing' if cell is None else json.dumps(cell)[:60]}\n"
        'hint: write it as text in quotes, like "0110", or as a list of such tokens'
    )


def _labels_of_sheet(sheet: Sheet) -> Verdicts:
    may_be_header = f"; if this line is a header, give {option('header', True)}" * (sheet.header is None)
    return _labels(sheet.cells(sheet.label_column()), sheet.place, may_be_header)


def _labels_in(path: str, alphabet: Alphabet, options: TableOptions) -> Verdicts:
    text, name = whole_text(path), name_of_file(path)
    if is_data_set(path) or options.label_column is not None:
        return _labels_of_sheet(read_sheet(text, name, alphabet, options))
    lines = text.rstrip().split("\n") if text.strip() else []
    skipped = int(bool(lines) and label_value(lines[0]) is None and bool(LABEL_HEADER.fullmatch(lines[0].strip())))
    return _labels(lines[skipped:], lambda index: f"{name}:{index + skipped + 1}")


def _labels_given(labels: object) -> Verdicts:
    if not isinstance(labels, Iterable) or isinstance(labels, bytes | dict | set | frozenset):
        raise FomajError(f"`labels` is a list of truth values or the path of a file, not {type(labels).__name__}")
    listed = labels.tolist() if hasattr(labels, "tolist") else list(labels)  # of NumPy, pandas or PyTorch
    return _labels(listed, lambda index: f"label {index + 1}")


def _labels(cells: Sequence[Any], place: Place, hint_for_first: str = "") -> Verdicts:
    values = [label_value(cell) for cell in cells]
    if None in values:
        cell = cells[index := values.index(None)]
        wrong = "the label is missing" if cell is None or not str(cell).strip() else f"{quoted(str(cell))} is no label"
        raise FomajError(f"{place(index)}: {wrong}\nhint: {_LABELS}{hint_for_first * (index == 0)}")
    # Beside another way to reject, -1 and a dash are as likely to mark a label that is not known.
    found, ways = np.array(values, bool), dict[str, int]()
    for index in np.flatnonzero(~found).tolist():
        text = str(cells[index]).strip()
        ways.setdefault("-1" if text.startswith("-1") else "-" if text == "-" else "plain", index)
    if len(ways) > 1:
        one, other = (quoted(str(cells[index]).strip()) for index in list(ways.values())[:2])
        raise FomajError(
            f"{place(list(ways.values())[1])}: the labels have both {one} and {other}\n"
            "hint: spell all that reject alike, and leave out the rows that have no label"
        )
    return found
