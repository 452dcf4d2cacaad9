"""The process that parses the library on a first run."""

import signal
import subprocess

import pytest

from fomaj._files import read_text, shipped
from fomaj.logic import parse_ahead, parser
from fomaj.logic.parse_cache import tree_of
from fomaj.logic.source import Source


@pytest.fixture
def children(monkeypatch, tmp_path):
    started, start = [], subprocess.Popen
    monkeypatch.setenv("FOMAJ_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(parse_ahead, "all_cores", lambda: 2)
    monkeypatch.setattr(subprocess, "Popen", lambda *a, **k: started.append(start(*a, **k)) or started[-1])
    return started


def test_it_starts_once_and_ends_with_the_command(children):
    for _ in range(2):
        with pytest.raises(KeyboardInterrupt), parse_ahead.parsing_ahead():
            raise KeyboardInterrupt
    assert [child.returncode for child in children] == [-signal.SIGKILL]


def test_it_does_not_start_if_its_work_would_be_lost(children, tmp_path):
    (tmp_path / "cache").write_text("a file in the folder's place")
    with parse_ahead.parsing_ahead():
        assert not children


@pytest.mark.slow
def test_its_trees_are_found(children, monkeypatch):
    source = Source("library/float.fom", read_text(shipped("library") / "float.fom"))
    expected = parser.parse_file(source)
    with parse_ahead.parsing_ahead():
        assert children[0].wait(120) == 0
    monkeypatch.setattr(parser, "parse_file", None)
    found = tree_of(source)
    assert found == expected and found.items[0].span.source is source
