"""The example languages and models, which can be named without a path."""

import os
from pathlib import Path

from fomaj._files import shipped
from fomaj.errors import FomajError
from fomaj.logic.source import near_miss

FORMULA, SPEC = ".fom", ".json"


def examples(suffix: str) -> dict[str, Path]:
    folder = shipped("library") / "languages" if suffix == FORMULA else shipped("docs") / "examples" / "models"
    return {path.stem: path for path in sorted(folder.glob(f"[!_]*{suffix}"))}


def locate(name: str | os.PathLike[str], *suffixes: str) -> Path:
    """The file `name`, or else the example of that name, of the first kind in `suffixes` that has one."""
    path = Path(name)
    if os.fspath(name) != path.name or (os.path.lexists(path) and not os.path.isdir(path)):
        return path
    known: dict[str, Path] = {}
    for suffix in reversed(suffixes):
        known |= {key: file for stem, file in examples(suffix).items() for key in (stem, file.name)}
    if path.name in known:
        return known[path.name]
    hint = near_miss(path.name, known) or "`fomaj examples` lists the examples"
    raise FomajError(f"there is no file or example named {path}\nhint: {hint}")
