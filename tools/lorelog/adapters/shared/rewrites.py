"""Rewriting someone's settings file: planned first, backed up, and only if it has not changed meanwhile."""

import time
from codecs import BOM_UTF8
from collections.abc import Callable
from difflib import unified_diff
from itertools import count
from pathlib import Path

import attrs

from lorelog.adapters.shared.json_text import outline
from lorelog.core.textfile import decode, read_bytes
from lorelog.decide.secrets import redact
from lorelog.files.disk import replace_file, write_durably
from lorelog_eventlog.database import disk_error
from lorelog_eventlog.error import Error

MAX_BYTES = 50_000_000  # Claude Code keeps years of project history in one of these files


@attrs.frozen
class Rewrite:
    """None is a missing file."""

    path: Path
    before: bytes | None
    after: bytes | None

    @property
    def verb(self) -> str:
        return "create" if self.before is None else "delete" if self.after is None else "change"

    def diff(self) -> list[str]:
        """Only the lines that change, redacted, since these files hold keys."""
        split = outline if self.path.suffix == ".json" else str.splitlines
        old, new = (split(_text(data, self.path)) for data in (self.before, self.after))
        return [redact(line) for line in [*unified_diff(old, new, n=0)][2:] if not line.startswith("@@")]

    def check(self) -> None:
        if read_bytes(self.path, MAX_BYTES) != self.before:
            raise Error("stale", f"{self.path} changed just now.", "Run the command again.")

    def back_up(self) -> Path:
        """A copy beside the file, which only its owner can read."""
        stem = f"{self.path.name}.lorelog-{time.strftime('%Y%m%d-%H%M%S')}"
        names = (self.path.with_name(f"{stem}-{number}.bak") for number in count(1))
        backup = next(name for name in names if not name.exists())
        try:
            write_durably(backup, self.before or b"", like=backup)
        except OSError as failure:
            raise disk_error(backup, failure) from failure
        return backup

    def apply(self) -> None:
        self.check()
        if self.after is None and not self.path.is_symlink():
            self.path.unlink()
        else:
            replace_file(self.path, self.after or b"")

    def reversed(self) -> "Rewrite":
        return Rewrite(self.path, self.after, self.before)


def planned(path: Path, edit: Callable[[str], str]) -> Rewrite | None:
    """What an edit would do to a file, whose BOM and line endings stay."""
    before = read_bytes(path, MAX_BYTES)
    after = _edited(before, path, edit)
    return None if after == before else Rewrite(path, before, after)


def restoring(removal: Rewrite, add: Callable[[str], str], remove: Callable[[str], str]) -> Rewrite:
    """If nothing else has touched the file since it was backed up, go back to those very bytes."""
    path = removal.path
    backups = [other for other in path.parent.iterdir() if other.name.startswith(f"{path.name}.lorelog-")]
    for backup in sorted(backups, reverse=True):
        try:
            original = read_bytes(backup, MAX_BYTES)
            if _edited(original, path, add) == removal.before and _edited(original, path, remove) == original:
                return attrs.evolve(removal, after=original)
        except Error:
            continue
    return removal


def _edited(data: bytes | None, path: Path, edit: Callable[[str], str]) -> bytes | None:
    text = _text(data, path)
    if (result := edit(text)) == text:
        return data
    data = data or b""
    if b"\r\n" in data:
        result = result.replace("\n", "\r\n")
    return BOM_UTF8 * data.startswith(BOM_UTF8) + result.encode() if result else None


def _text(data: bytes | None, path: Path) -> str:
    return decode(data or b"", path).replace("\r\n", "\n")
