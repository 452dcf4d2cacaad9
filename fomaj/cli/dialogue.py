"""What a line at the REPL or in a notebook's cell does: declare, ask, or run a command that starts with a colon."""

import os
import re
import shlex
from collections.abc import Iterable, Iterator
from pathlib import Path

from fomaj import cli
from fomaj._wording import typo_hint
from fomaj.cli.files import AT_HAND, FileKind, find
from fomaj.errors import FomajError
from fomaj.logic.quoting import quoted, text_of
from fomaj.workbench import drafts
from fomaj.workbench.desk import Desk, Reply, is_unfinished

OWN_COMMANDS = {
    "example": ("[STRING]", "choose the running example, and show every definition on it"),
    "explain": ("[SENTENCE]", "say why the sentence holds of the example, or fails"),
    "list": ("", "print the file so far"),
    "forget": ("NAME", "remove a definition, or `accept`, `alphabet` or `import NAME`"),
    "undo": ("", "take back the last change"),
    "clear": ("", "start an empty file"),
    "load": ("FORMULA", "start from a file or an example"),
    "save": ("[FILE]", "write the file; `:save!` also overwrites other text"),
    "help": ("", "print this"),
    "quit": ("", "leave"),
}
# These get the file so far as their first argument.
_ABOUT_THE_FILE = ("check", "words", "sample", "compare", "prove", "score", "info", "export", "compile")
OTHER_COMMANDS = [name for name in cli.COMMANDS if name != "repl"]
_CONTINUES = re.compile(r"\s+[^\s:]|where\b")


class CommandFailed(Exception):
    """A command has printed its own error."""


class Farewell(Exception):
    """The user has typed `:quit`."""


def is_command(text: str) -> bool:
    return text.lstrip().startswith(":") and not text.lstrip().startswith(":=")


def entries(lines: Iterable[str]) -> Iterator[str]:
    """A line goes on with the entry before it if it is indented, or if that is unfinished and this declares nothing."""
    held: list[str] = []
    comments: list[str] = []  # they go with the entry that follows
    for line in lines:
        if line.strip() and drafts.is_blank(line):
            comments.append(line)
            continue
        is_new = not line.strip() or is_command(line) or drafts.declares(line)
        if held and (is_new or not (_CONTINUES.match(line) or is_unfinished("\n".join(held)))):
            yield "\n".join(held)
            held = []
        if is_command(line):
            yield line
        elif line.strip():
            held, comments = [*held, *comments, line], []
    if held:
        yield "\n".join(held)


def replies(desk: Desk, entry: str) -> Iterator[Reply]:
    if is_command(entry):
        name, _, rest = re.sub(r"\s", " ", entry.strip()[1:], count=1).partition(" ")
        yield from _command(desk, name, rest.strip())
    elif drafts.declares(entry):
        yield from desk.shown(desk.declare(entry))
    elif not drafts.is_blank(entry):
        yield from desk.ask(entry)


def _command(desk: Desk, name: str, rest: str) -> Iterator[Reply]:
    match name, rest:
        case "example", _:
            if rest.startswith('"'):
                yield from desk.ask(rest)
                return
            if rest:
                desk.choose_example(rest)
            yield from list(desk.shown()) or [f"the example is {quoted(desk.example)}"]
        case "explain", _:
            yield from desk.explained(rest)
        case "list", "":
            yield desk.text.rstrip() or "the file is empty"
        case "forget", _ if rest:
            desk.forget(rest)
        case "undo", "":
            yield desk.undo()
        case "clear", "":
            desk.clear()
        case "load", _ if rest:
            yield from opened(desk, str(_path(rest)))
        case "save" | "save!", _:
            yield f"saved {desk.save(_path(rest) if rest else None, overwrite=name == 'save!')}"
        case "help", "":
            yield _help()
        case "quit" | "q", "":
            raise Farewell
        case _ if name in OWN_COMMANDS:
            raise FomajError(f"write `{f':{name} {OWN_COMMANDS[name][0]}'.strip()}`")
        case _ if name in OTHER_COMMANDS:
            _run(desk, name, _words(rest))
        case _:
            hint = (
                typo_hint(f":{name}", [f":{own}" for own in (*OWN_COMMANDS, *OTHER_COMMANDS)])
                or "`:help` lists the commands"
            )
            raise FomajError(f"there is no command `:{name}`; {hint}")


def opened(desk: Desk, name: str) -> Iterator[Reply]:
    desk.open(find(name, FileKind.FORMULA)[0])
    listed = ", ".join(item.name for item in desk.draft[:20]) + ", ..." * (len(desk.draft) > 20)
    yield f"{name} has {listed or 'nothing yet'}"


def _words(text: str) -> list[str]:
    try:
        return shlex.split(text)
    except ValueError as error:
        raise FomajError(f"cannot split the arguments: {str(error).lower()}") from None


def _path(text: str) -> Path:
    """All the rest of the line, so that a space or a backslash needs no quotes."""
    return Path(os.path.expanduser(text[1:-1] if len(text) > 2 and text[0] == text[-1] in "'\"" else text))


def _run(desk: Desk, name: str, arguments: list[str]) -> None:
    if name == "check" and not arguments:
        arguments = ["--", text_of(desk.example)]
    status = cli.main([name, *[AT_HAND] * (name in _ABOUT_THE_FILE), *arguments], desk.formula)
    if status in (cli.ERROR, cli.INTERRUPTED):
        raise CommandFailed


def _help() -> str:
    own = [f"  {f':{name} {arguments}':<21}{does}" for name, (arguments, does) in OWN_COMMANDS.items()]
    others = [name for name in OTHER_COMMANDS if name not in _ABOUT_THE_FILE]
    return "\n".join(
        [
            "Type what a .fom file holds, such as `def`, `accept` or `import`. A new definition replaces its namesake.",
            'Type a formula or a term to see its value on the example, and a string in quotes, "abba", to change that.',
            *own,
            f"These run on the file so far: :{' :'.join(_ABOUT_THE_FILE)}",
            f"These run as in a shell: :{' :'.join(others)}",
        ]
    )
