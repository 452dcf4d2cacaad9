"""What to tell a user whose text does not parse."""

import re
import unicodedata
from itertools import islice

import lark

from fomaj.errors import FomajError
from fomaj.logic import syntax
from fomaj.logic.ambiguity import HOW_TO_COUNT, counts_in_comments
from fomaj.logic.scopes import require_free_name
from fomaj.logic.source import Source, Span, near_miss

_CHARACTER_HINTS = {
    **dict.fromkeys("“”„‘’«»", 'curly quotes come from pasting; write straight ones, "a"'),
    **dict.fromkeys("–—", "write the minus sign as `-`"),
    **dict.fromkeys("×·", "write a product with `*`"),
    **dict.fromkeys("{}", "group with parentheses, and list with brackets"),
    **dict.fromkeys("⩽≦", "write `<=` or ≤"),
    **dict.fromkeys("⩾≧", "write `>=` or ≥"),
    **dict.fromkeys("≔≝≜", "write `:=`"),
    **dict.fromkeys("\u00ad\u200b\u200c\u200d\u200e\u200f\u2060", "it is invisible, and comes from pasting; delete it"),
    **dict.fromkeys("⇒⟹⊃", "write `->`"),
    **dict.fromkeys("⇔⟺", "write `<->`"),
    **dict.fromkeys("Σ∑", "write `sum(x. t)`"),
    **dict.fromkeys("⌊⌋", "division rounds down: `x // y`"),
    **dict.fromkeys("□◇◊○◯", "write it with `until`, or with a quantifier such as `forall y > x.`"),
    "∄": "write `¬∃`",
    "⊕": "write `xor`",
    "'": 'a letter stands in double quotes: "a"',
    '"': "the quotes are not closed on this line",
    "/": "integer division is `//`, and a comment starts with `#`",
    "\\": "LaTeX is not read; write the word or the symbol itself, such as `exists` or ∃",
    "~": "negation is `not`",
    "∈": "write `x in s..t`",
    ";": "nothing separates definitions",
}
_CLOSERS = {
    "_THEN": "`then`",
    "_ELSE": "`else`",
    "_FROM": "`from`",
    "_OF": "`of`",
    "DOT": "`.` after the variables",
    "RPAR": "`)`",
    "RSQB": "`]`",
    "_ASSIGN": "`:=`",
    "_IN": "`in`",
}
_CONGRUENCE = "write `x ≡ r (mod m)` with the parentheses, or take a remainder with `%`"
_ENDS = "the first position is `0`, and the last is `n - 1`; `min(x. φ)` is the first that satisfies φ"
# By the text at the error, which ▸ marks. These come before every other hint.
_HABITS = {
    r"(?<![\w'])M[a-z]\)?\s*▸": "put a space between `M` and its variable",
    r"\b(MAJ|Maj)\s*▸": "the majority quantifier is `M`, or `majority`",
    r"∃▸[\^≥≤>=]": "to ask for several witnesses, count them: `count(x. φ) >= 2`",
    r"\bQ_▸\{": 'write `Q_a(x)` without the braces, or `w[x] = "a"`',
    r"\bQ_\w+\s+▸\w": "the position stands in parentheses: `Q_a(x)`",
    r"\(\s*mod\s*[(-].*▸|▸\(\s*mod\s*[(-]": "a modulus starts with a name or a number, as in `(mod n + 1)`",
    r"▸\|w\|": "the length of the string is `n`",
    r"▸/\\|▸\\/": "write `and` or ∧, and `or` or ∨",
    r"^\s*def\s+[\w']+\s*(\([^()]*\))?\s*▸≡": "a definition is written with `:=`",
    r"^\s*[\w']+\s*(\([^()]*\))?\s*▸:=": "a definition starts with `def`",
    r"\(\s*[∃∀]\s*\w+\s*\.([^()]|\([^()]*\))*\)\s*▸[(\[\w¬∃∀]": (
        "for the restricted quantifiers `(∃x. φ) ψ` and `(∀x. φ) ψ`, write `∃x (φ ∧ ψ)` and `∀x (φ → ψ)`"
    ),
    r"(?<![\w'])[GFX]\s+▸": "write it with `until`, or with a quantifier such as `forall y > x.`",
}
_BORROWED = {
    "implies": "write `->`",
    "iff": "write `<->`",
    "mod": _CONGRUENCE,
    **dict.fromkeys(("S", "U"), "write `since` or `until`"),
    "div": "write `//`",
    "<>": "write `!=`",
    "=<": "write `<=`",
    "**": "write `^`",
}
# By what stands just before the error.
_CONTEXTS = {
    r"\b(min|max)\s*\(([^.()]*,)?\s*$": "`min` and `max` bind a variable; of two terms, take `lesser` or `greater`",
    r"\bmajority\s*$": "`majority` is the quantifier `M`; give a module of that name another with `as`",
    r"\b(count|sum|min|max|min_of|max_of)\s*$": "an aggregate takes parentheses: `count(x. φ)`",
    r"\balphabet\s*$": 'write alphabet "ab", or alphabet ["the", "cat"]',
    r"\bimport\s+[\w:]+$": 'a file is imported by its path, in quotes: import "mine.fom"',
    r"\brepeat\s+$": "a repetition is written `repeat k < c from z := s. t`",
    r"\btype\s+\w+\s*$": "write `type Name = T`",
}
NO_DECIMALS = "there are no decimal fractions; multiply both sides instead, as in `3 < 2 * n`"
_DECIMAL = re.compile(r"(?<![\w.])\d+\.\d|\s\.\d$")
_OPEN_CONGRUENCE = re.compile(r"[≡≢](?!.*\(\s*mod\s+\w)")
_DEFINED = re.compile(r"^[^#\n]*?\b(?:def|where|let)\s+(\w+)\s*[(:]", re.MULTILINE)
_MOST_COMMENTS_TRIED = 100
_WORD = re.compile(r"[\w']+")
_KEYWORDS = sorted(syntax.RESERVED - {"n", "w", "M", "exists!"})
_STRUCTURAL = syntax.RESERVED - {"n", "w", "true", "false", "BIT"}


def explain(error: lark.UnexpectedInput, source: Source) -> FomajError:
    _refuse_earlier_cause(source, error.pos_in_stream or 0)
    if isinstance(error, lark.UnexpectedCharacters):
        return _stray_character(Span(source, error.pos_in_stream or 0), error.char)
    assert isinstance(error, lark.UnexpectedToken)
    if keyword := _keyword_read_as_name(error):
        hint = "put the negation in parentheses" if keyword == "not" else "something is missing before this keyword"
        return Span(source, keyword.start_pos or 0).error(f"unexpected `{keyword}`", hint)
    expected = _acceptable(error)
    if error.token.type == "$END":
        span, message = Span(source, error.token.end_pos or 0), "the text ends too soon"
    else:
        span, message = Span(source, error.token.start_pos or 0), f"unexpected `{error.token[:40]}`"
    return span.error(message, _habit(span) or _hint(span, error.token, expected))


def _refuse_earlier_cause(source: Source, offset: int) -> None:
    """Some mistakes are read without complaint, and the parser stumbles only later."""
    for defined in _DEFINED.finditer(source.text, 0, offset):
        if defined[1] in _STRUCTURAL:
            require_free_name(defined[1], Span(source, defined.start(1)))
    for count in islice(counts_in_comments(source), _MOST_COMMENTS_TRIED):
        if source.text.count("\n", *sorted((count.offset, offset))) <= 1:
            raise count.error("the rest of this line is a comment, and counts nothing", HOW_TO_COUNT)


def _acceptable(error: lark.UnexpectedToken) -> set[str]:
    """LALR's own set has terminals that could follow the same phrase somewhere else, so each is tried."""
    state = error.state
    acceptable = set()
    for terminal in {*error.expected, *_CLOSERS, "NUMBER", "NAME", "_UP_TO", "$END"}:
        stack = list(state.state_stack)
        while (step := state.parse_conf.states[stack[-1]].get(terminal)) and not isinstance(step[1], int):
            rule = step[1]
            del stack[len(stack) - len(rule.expansion) :]
            stack.append(state.parse_conf.states[stack[-1]][rule.origin.name][1])
            if stack[-1] == state.parse_conf.end_state:
                break
        if step:
            acceptable.add(terminal)
    return acceptable


def _keyword_read_as_name(error: lark.UnexpectedToken) -> lark.Token | None:
    """Where a keyword cannot stand it passes for a name, and the parser stumbles only on what follows."""
    last = error.state.value_stack[-1] if error.state.value_stack else None
    while isinstance(last, lark.Tree) and last.children:
        last = last.children[-1]
    return last if isinstance(last, lark.Token) and last.type == "NAME" and last in _STRUCTURAL else None


def _habit(span: Span) -> str:
    marked = f"{span.preceding(60)}▸{span.source.text[span.offset : span.offset + 10]}"
    return next((hint for pattern, hint in _HABITS.items() if re.search(pattern, marked)), "")


def _hint(span: Span, token: str, expected: set[str]) -> str:
    before, after = span.preceding(60), span.source.text[span.offset : span.offset + 2]
    if _DECIMAL.search(before[-20:] + after):
        return NO_DECIMALS
    if borrowed := _BORROWED.get(token) or _BORROWED.get(before[-1:] + token):
        return borrowed
    if token in ("≡", "≢") or _OPEN_CONGRUENCE.search(before):
        return f"{_CONGRUENCE}; between formulas, write `<->`"
    if re.search(r"\b(min|max)\s*$", before) and (token in _STRUCTURAL or not _WORD.match(token)):
        return _ENDS
    if token == ":" and "DOT" in expected:
        return "expected `.` after the variables"
    if re.match(r"\s*#\S", span.source.text[span.offset :]) or re.search(r"[-=<>+*(]\s*#\S", before):
        return HOW_TO_COUNT
    for pattern, hint in _CONTEXTS.items():
        if re.search(pattern, before):
            return hint
    if "NUMBER" in expected:
        return f"`{token}` is a keyword" if token in syntax.RESERVED else "a term or a formula belongs here"
    for word in (token, *_WORD.findall(before)[-1:]):
        if word not in syntax.RESERVED and len(word) > 1 and (hint := near_miss(word, _KEYWORDS)):
            return hint
    if wanted := [closer for terminal, closer in _CLOSERS.items() if terminal in expected]:
        return f"expected {wanted[0]}"
    if token in (")", "]"):
        return "nothing is open here"
    if "_DEF" in expected:
        return "an operator is missing, or `def` or `accept`"
    if "$END" in expected:
        return "the sentence is complete before this; is an operator missing?"
    if "_UP_TO" in expected:
        return "a range is written `s..t`"
    return "a name belongs here" if "NAME" in expected else ""


def _stray_character(span: Span, character: str) -> FomajError:
    if character.isascii() and character.isdigit():
        return span.error("a name cannot start with a digit", "write a product with `*`")
    name = unicodedata.name(character, "").lower()
    described = f"`{character}`" if character.isprintable() else "character"
    if not (character.isascii() and character.isprintable()):
        described += f" (U+{ord(character):04X}{name and ', ' + name})"
    return span.error(f"unexpected {described}", _habit(span) or _CHARACTER_HINTS.get(character, ""))
