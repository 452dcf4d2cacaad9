"""The disk cache. It only ever saves time: an entry that is damaged or cannot be written counts as absent."""

import hashlib
import os
from contextlib import suppress
from pathlib import Path

from fomaj._files import replacing
from fomaj.errors import FomajError

MAX_BYTES = 512 << 20
_DIGEST_LENGTH = 32


def folder() -> Path:
    if chosen := os.environ.get("FOMAJ_CACHE"):
        return Path(chosen)
    return Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")) / "fomaj"


def digest(*parts: str | bytes | memoryview) -> str:
    hasher = hashlib.sha256()
    for part in parts:
        data = part.encode(errors="surrogatepass") if isinstance(part, str) else part
        hasher.update(len(data).to_bytes(8, "little"))
        hasher.update(data)
    return hasher.hexdigest()[:_DIGEST_LENGTH]


def read(key: str) -> bytes | None:
    try:
        stored = (folder() / f"{key}.entry").read_bytes()
    except OSError:
        return None
    seal, data = stored[:_DIGEST_LENGTH], stored[_DIGEST_LENGTH:]
    return data if seal == digest(key, data).encode() else None


def write(key: str, data: bytes) -> None:
    with suppress(OSError, FomajError):
        folder().mkdir(mode=0o700, parents=True, exist_ok=True)
        with replacing(folder() / f"{key}.entry") as draft:
            draft.write_bytes(digest(key, data).encode() + data)
        if key.startswith("00"):  # one write in 256 pays for listing the folder
            _drop_oldest()


def _drop_oldest() -> None:
    entries = [(entry.stat(), entry) for entry in folder().glob("*.entry")]
    kept = 0
    for status, entry in sorted(entries, key=lambda pair: -max(pair[0].st_atime, pair[0].st_mtime)):
        kept += status.st_size
        if kept > MAX_BYTES:
            entry.unlink()
