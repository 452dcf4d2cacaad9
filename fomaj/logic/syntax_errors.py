"""What to tell a user whose text does not parse."""

import re
import unicodedata

import lark

from fomaj.errors import FomajError
from fomaj.logic import syntax
from fomaj.logic.source import Source, Span, near_miss

_CHARACTER_HINTS = {
    **dict.fromkeys("“”„‘’«»", 'curly quotes come from pasting; write straight ones, "a"'),
    **dict.fromkeys("–—", "write the minus sign as `-`"),
    **dict.fromkeys("×·", "write a product with `*`"),
    **dict.fromkeys("{}", "group with parentheses"),
    "'": 'a letter stands in double quotes: "a"',
    '"': "the quotes are not closed on this line",
    "/": "integer division is `//`",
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
_WORD = re.compile(r"[\w']+")
_KEYWORDS = sorted(syntax.RESERVED - {"n", "w", "M"})


def explain(error: lark.UnexpectedInput, source: Source) -> FomajError:
    if isinstance(error, lark.UnexpectedCharacters):
        return _stray_character(Span(source, error.pos_in_stream or 0), error.char)
    assert isinstance(error, lark.UnexpectedToken)
    expected = _acceptable(error)
    if error.token.type == "$END":
        span, message = Span(source, error.token.end_pos or 0), "the text ends too soon"
    else:
        span, message = Span(source, error.token.start_pos or 0), f"unexpected `{error.token[:40]}`"
    return span.error(message, _hint(span, error.token, expected))


def _acceptable(error: lark.UnexpectedToken) -> set[str]:
    """LALR's own set has terminals that could follow the same phrase somewhere else, so each is tried."""
    state = error.state
    acceptable = set()
    for terminal in {*error.expected, *_CLOSERS, "NUMBER", "NAME", "$END"}:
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


def _hint(span: Span, token: str, expected: set[str]) -> str:
    before = _WORD.findall(span.source.text[max(0, span.offset - 40) : span.offset])[-1:]
    if "NUMBER" in expected:
        return f"`{token}` is a keyword" if token in syntax.RESERVED else "a term or a formula belongs here"
    if token.isdigit() and span.source.text[span.offset - 1] == ".":
        return "there are no decimal fractions; compare products instead"
    for word in (token, *before):
        if word not in syntax.RESERVED and len(word) > 1 and (hint := near_miss(word, _KEYWORDS)):
            return hint
    if wanted := [closer for terminal, closer in _CLOSERS.items() if terminal in expected]:
        return f"expected {wanted[0]}"
    if "_DEF" in expected:
        return "an operator is missing, or `def` or `accept`"
    return "a name belongs here" if "NAME" in expected else ""


def _stray_character(span: Span, character: str) -> FomajError:
    if character.isascii() and character.isdigit():
        return span.error("a name cannot start with a digit", "write a product with `*`")
    name = unicodedata.name(character, "").lower()
    described = f"`{character}`" if character.isprintable() else "character"
    if not (character.isascii() and character.isprintable()):
        described += f" (U+{ord(character):04X}{name and ', ' + name})"
    return span.error(f"unexpected {described}", _CHARACTER_HINTS.get(character, ""))
