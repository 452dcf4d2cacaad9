"""Ctrl-C while a definition is being compiled."""

import os
import re
import signal
import subprocess
import sys

import pytest

import fomaj
from fomaj.engine import jit

# Presses Ctrl-C when the disjunction, which is the first text with an entry point, has been with LLVM for a moment.
PRESSING = """
import os, signal, sys, threading
from fomaj.engine import jit, linker

linker.DRAFT_TURNS = 0

def pressing(text, is_draft, compile=jit._object_code):
    if "@entry" in text:
        jit._object_code = compile
        threading.Timer(0.02, os.kill, (os.getpid(), signal.SIGINT)).start()
    return compile(text, is_draft)

jit._object_code, jit._LARGE_TEXT = pressing, int(sys.argv[1])
SENTENCE = "exists x. " + " or ".join(f"Q_a(x * {i} % (n + {i}))" for i in range(2, int(sys.argv[2])))
"""
COMMAND = 'from fomaj.cli import main; sys.exit(main(["check", "-e", SENTENCE, "ab"]))'
CALLER = """
import fomaj
try:
    fomaj.parse(SENTENCE).accepts("ab")
except KeyboardInterrupt:
    print("interrupted")
"""
IN_THIS_PROCESS, IN_A_CHILD = 10**9, 100_000


def run(script, large_text, tmp_path, atoms=200):
    done = subprocess.run(
        [sys.executable, "-c", PRESSING + script, str(large_text), str(atoms)],
        env=os.environ | {"FOMAJ_CACHE": str(tmp_path)},
        capture_output=True,
        text=True,
        timeout=300,
    )
    return done.returncode, done.stdout, re.sub(r"(?m)^checking: .*\n", "", done.stderr)  # progress, if it is slow


@pytest.mark.slow
@pytest.mark.parametrize("place", [IN_THIS_PROCESS, IN_A_CHILD])
def test_the_command_exits_with_130(place, tmp_path):
    assert run(COMMAND, place, tmp_path) == (130, "", "interrupted\n")


@pytest.mark.slow
@pytest.mark.parametrize("place", [IN_THIS_PROCESS, IN_A_CHILD])
def test_a_caller_can_go_on_with_the_same_sentence(place, tmp_path):
    script = CALLER + 'print([fomaj.parse(SENTENCE).accepts(string) for string in ("ab", "bb")])'
    assert run(script, place, tmp_path) == (0, "interrupted\n[True, False]\n", "")


@pytest.mark.slow
@pytest.mark.parametrize("place", [IN_THIS_PROCESS, pytest.param(IN_A_CHILD, marks=pytest.mark.slow)])
def test_a_caller_can_exit(place, tmp_path):
    assert run(CALLER, place, tmp_path) == (0, "interrupted\n", "")


@pytest.mark.slow
def test_three_thousand_atoms(tmp_path):
    assert run(COMMAND, jit._LARGE_TEXT, tmp_path, atoms=3000) == (130, "", "interrupted\n")


@pytest.fixture
def children(fresh_code, monkeypatch):
    """Every text goes to a child, and these are the children."""
    fomaj.parse("true").accepts("")  # loads the runtime
    started, start = [], subprocess.Popen
    monkeypatch.setattr(jit, "_LARGE_TEXT", 0)
    monkeypatch.setattr(subprocess, "Popen", lambda *a, **k: started.append(start(*a, **k)) or started[-1])
    return started


def test_a_child_compiles_and_is_killed_when_nobody_waits(children):
    assert fomaj.parse("exists x. Q_a(x)").accepts("ba")
    with jit.unless(lambda: len(children) == 2), pytest.raises(jit.Stopped):
        jit._object_code("", is_draft=False)
    assert [child.returncode for child in children] == [0, -signal.SIGKILL]


@pytest.mark.parametrize("executable", ["", "/no/such/python", "false"])
def test_without_a_working_child_this_process_compiles(children, monkeypatch, executable):
    monkeypatch.setattr(sys, "executable", executable)
    assert fomaj.parse("exists x. Q_a(x)").accepts("ba")
