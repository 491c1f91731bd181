"""Erasing a text from the files that no projection rewrites: held skills, backups, leftovers and records."""

import glob
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import attrs

from lorelog.core.settings import CONFIG_FILE
from lorelog.decide.emptied import BARE
from lorelog.erasure import places
from lorelog.erasure.bodies import file_text
from lorelog.erasure.places import walk
from lorelog.fail_open import FAILURES_FILE
from lorelog.files.disk import real, replace_file
from lorelog.text.matcher import TextMatcher
from lorelog.writer import Writer
from lorelog_eventlog.error import Error
from lorelog_eventlog.events.skills import SKILL_FILE, File
from lorelog_projections import rules_file

_CHUNK = 64_000_000  # bytes; a larger file is searched piece by piece, and reported rather than rewritten


@attrs.frozen
class Sweep:
    writer: Writer
    matcher: TextMatcher
    folders: list[Path]  # of the skills that the log owned before the erasure renamed or removed any

    def copies(self) -> list[Path]:
        """The files of the store, and those that it keeps elsewhere, that hold the text."""
        ours = dict(self._ours())
        found = [path for path, name in ours.items() if self._holds(path) or self._is_named(name)]
        return found + [path for path in self._others_at_home() if path not in ours and self._holds(path)]

    def elsewhere(self) -> list[Path]:
        """Files that hold the text but are not the store's to change: a host's own skills, or copies it let go of."""
        with self.writer.read() as state:
            known = [self.writer.home / path for (path,) in state.db.execute("SELECT path FROM files")]
        ours = dict(self._ours())
        paths = dict.fromkeys([*known, *(path for top in places.skill_roots(self.writer) for path in walk(top))])
        return [path for path in paths if path not in ours and self._holds(path)]

    def run(self) -> None:
        """What cannot be rewritten is left for `copies` to find."""
        for path, name in list(self._ours()):
            with suppress(OSError, Error):
                if self._holds(path) and path.stat().st_size <= _CHUNK:
                    self._rewrite(path)
                if self._is_named(name):
                    self._rename(path, name)

    def _ours(self) -> Iterator[tuple[Path, str]]:
        """Rewriting git's own files would corrupt a repository, so those are only reported."""
        return ((path, name) for path, name in self._kept() if ".git" not in name.split("/"))

    def _kept(self) -> Iterator[tuple[Path, str]]:
        """Each file, with the part of its path that a person or a model chose."""
        home = self.writer.home
        yield home / FAILURES_FILE, ""
        yield from ((path, "") for path in _with_backups(home / places.RULES_FILE))
        for copy in places.memory_files(self.writer):
            for file in dict.fromkeys([copy, real(copy)]):
                yield from ((path, "") for path in _with_backups(file))
        yield from ((path, path.relative_to(home / "skills").as_posix()) for path in walk(home / "skills"))
        for top in places.skill_roots(self.writer):
            yield from ((path, "") for path in walk(top) if path.name.startswith(f".{SKILL_FILE}."))
        for folder in dict.fromkeys([*self.folders, *places.skill_folders(self.writer)]):
            if not folder.is_relative_to(home / "skills"):
                yield from ((path, path.relative_to(folder.parent).as_posix()) for path in walk(folder))
            if (folder / SKILL_FILE).is_symlink():
                yield from ((path, "") for path in _with_backups(real(folder / SKILL_FILE)))

    def _others_at_home(self) -> Iterator[Path]:
        home = self.writer.home
        return (path for path in walk(home) if path.parent != home or not places.is_machinery(path.name))

    def _is_named(self, name: str) -> bool:
        return any(self.matcher.spans(part) for part in name.split("/") if SKILL_FILE not in part)

    def _holds(self, path: Path) -> bool:
        if not path.is_file() or self._only_restates_the_log(path):
            return False
        overlap = 12 * max(map(len, self.matcher.texts), default=0)
        try:
            with open(path, "rb") as file:
                data = b""
                while chunk := file.read(_CHUNK):
                    data = data[-overlap:] + chunk
                    text = File.of(data).text
                    if path == self.writer.home / CONFIG_FILE:
                        text = _values(text)
                    if file_text(path.name, text, self.matcher) != text:
                        return True
        except OSError:
            return True  # what cannot be searched cannot be called clean
        return False

    def _only_restates_the_log(self, path: Path) -> bool:
        """Then a match in it is either in an event too, or in a heading or an id."""
        if path != self.writer.home / places.RULES_FILE:
            return False
        with self.writer.read() as state, suppress(OSError):
            return path.read_bytes() == rules_file.render(state).encode()
        return False

    def _rewrite(self, path: Path) -> None:
        file = File.of(path.read_bytes())
        data = File(text=file_text(path.name, file.text, self.matcher), binary=file.binary).data
        replace_file(path, data)

    def _rename(self, path: Path, name: str) -> None:
        parts = name.split("/")
        top = path.parents[len(parts) - 1]
        target = top.joinpath(*(part if SKILL_FILE in part else self.matcher.erase(part, BARE) for part in parts))
        while target.exists():
            target = target.with_name(f"{target.name}~")
        target.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        path.rename(target)
        for folder in path.parents[: len(parts) - 1]:
            folder.rmdir()  # fails, and so stops, at the first that is not empty


def _with_backups(file: Path) -> list[Path]:
    name = glob.escape(file.name)
    return sorted([*file.parent.glob(f"{name}*"), *file.parent.glob(f".{name}.*")])


def _values(config: str) -> str:
    """What a person wrote in config.toml, as against the names of its tables and settings."""
    return "\n".join(re.findall(r"[#\"'].*", config))
