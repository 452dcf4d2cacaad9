"""What the methods are tested against: the reference semantics, string by string."""

import itertools
import json
import random
from pathlib import Path

from fomaj.logic import kernel as k
from fomaj.logic.loader import load_text
from fomaj.logic.reference import Reference
from fomaj.reasoning.language import Language


def questions(name):
    lines = (Path(__file__).with_name("questions") / f"{name}.jsonl").read_text(encoding="utf-8").splitlines()
    return list(map(json.loads, lines))


def language_in(text):
    program = load_text(text)
    return Language(program.alphabet, k.Call(program.sentence()))


def words_up_to(letters, length):
    return [word for size in range(length + 1) for word in itertools.product(range(letters), repeat=size)]


def some_words(letters, seed=0):
    """All the short ones, and a few that are longer than any constant in the tests' sentences."""
    draws = random.Random(seed)
    longer = [tuple(draws.choices(range(letters), k=draws.randrange(5, 11))) for _ in range(6)]
    return words_up_to(letters, 4 if letters <= 2 else 3) + longer


def holds(language, word):
    scope = {var: automaton.accepts(word) for var, automaton in language.automata.items()}
    return Reference([language.alphabet[at] for at in word], language.alphabet).evaluate(language.sentence, scope)


def every_word(language, length):
    return list(itertools.product(range(len(language.alphabet)), repeat=length))


def members(language, length):
    return [word for word in every_word(language, length) if holds(language, word)]
