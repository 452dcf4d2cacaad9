import pytest

from fomaj.engine import linker
from fomaj.engine.native import arena, sharing


@pytest.fixture(autouse=True)
def optimised(monkeypatch):
    """These tests are too short to make code hot, and what the optimiser may assume must be tested too."""
    monkeypatch.setattr(linker, "DRAFT_TURNS", 0)


@pytest.fixture
def fresh_code(monkeypatch, tmp_path):
    """Nothing is compiled yet, and what this test compiles is used by no other."""
    monkeypatch.setenv("FOMAJ_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(linker, "_by_digest", {})


@pytest.fixture
def restless(fresh_code, monkeypatch):
    """Code that shares every loop among threads at once, and compacts the arena after every entry."""
    monkeypatch.setattr(sharing, "_PATIENCE", 0)
    monkeypatch.setattr(arena, "_GARBAGE_BYTES", 0)
