"""Erasing a text from the files that no projection rewrites: held skills, backups, leftovers and records."""

import glob
import re
from collections.abc import Iterator, Mapping, Set
from contextlib import suppress
from pathlib import Path

import attrs

from lorelog.core.settings import CONFIG_FILE
from lorelog.decide.emptied import BARE
from lorelog.erasure import places
from lorelog.erasure.bodies import file_text, file_without_lines
from lorelog.erasure.places import walk
from lorelog.erasure.search import Match, changed_lines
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
    lines: Mapping[str, Set[str]]  # that go from the files of a skill, or the backups of a memory file, by its name

    def copies(self) -> list[Path]:
        """The files of the store, and those that it keeps elsewhere, that hold the text."""
        ours = dict(self._ours())
        found = [path for path, name in ours.items() if self._holds(path, name) or self._renamed(name) != name]
        return found + [path for path in self._others_at_home() if path not in ours and self._holds(path)]

    def matches(self, path: Path) -> Iterator[Match]:
        with suppress(OSError):
            for text in self._pieces(path):
                yield from changed_lines(self.shown(path), [text], [file_text(path.name, text, self.matcher)])

    def texts(self) -> Iterator[str]:
        """What is in the files that `run` may rewrite."""
        for path, name in self._ours():
            with suppress(OSError):
                yield from (name, *(self._pieces(path) if path.is_file() else ()))

    def shown(self, path: Path) -> str:
        return self.matcher.erase(str(path))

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
                if self._holds(path, name) and path.stat().st_size <= _CHUNK:
                    file = File.of(path.read_bytes())
                    replace_file(path, File(text=self._cleaned(path, name, file.text), binary=file.binary).data)
                if self._renamed(name) != name:
                    _rename(path, name, self._renamed(name))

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
        """A store that was set aside is erased from as a store."""
        home, stores = self.writer.home, places.set_aside(self.writer)
        found = (path for path in walk(home) if not any(map(path.is_relative_to, stores)))
        return (path for path in found if path.parent != home or not places.is_machinery(path.name))

    def _own_lines(self, path: Path, name: str) -> Set[str]:
        owner = name.partition("/")[0] or next((each for each in self.lines if f"{each}." in path.name), "")
        return self.lines.get(owner, set())

    def _cleaned(self, path: Path, name: str, text: str) -> str:
        if own := self._own_lines(path, name):
            text = file_without_lines(path.name, text, own)
        return file_text(path.name, text, self.matcher)

    def _renamed(self, name: str) -> str:
        """A skill's folder, or a file in it, may be named after what is erased."""
        folder, _, file = name.partition("/")
        own = self.lines.get(folder, set())
        parts = [BARE if folder in own else folder, *(BARE if file in own else file).split("/")] if file else [name]
        return "/".join(part if SKILL_FILE in part else self.matcher.erase(part, BARE) for part in parts)

    def _holds(self, path: Path, name: str = "") -> bool:
        if not (self.matcher.texts or self._own_lines(path, name)):
            return False
        if not path.is_file() or self._only_restates_the_log(path):
            return False
        try:
            return any(self._cleaned(path, name, text) != text for text in self._pieces(path))
        except FileNotFoundError:  # another writer has just moved it into place
            return False
        except OSError:
            return True  # what cannot be searched cannot be called clean

    def _pieces(self, path: Path) -> Iterator[str]:
        overlap, data = 12 * max(map(len, self.matcher.texts), default=1), b""
        with open(path, "rb") as file:
            while chunk := file.read(_CHUNK):
                text = File.of(data := data[-overlap:] + chunk).text
                yield _values(text) if path == self.writer.home / CONFIG_FILE else text

    def _only_restates_the_log(self, path: Path) -> bool:
        """Then a match in it is either in an event too, or in a heading or an id."""
        if path != self.writer.home / places.RULES_FILE:
            return False
        with self.writer.read() as state, suppress(OSError):
            return path.read_bytes() == rules_file.render(state).encode()
        return False


def _rename(path: Path, name: str, new_name: str) -> None:
    depth = name.count("/")
    target = path.parents[depth] / new_name
    while target.exists():
        target = target.with_name(f"{target.name}~")
    target.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    path.rename(target)
    for folder in path.parents[:depth]:
        folder.rmdir()  # fails, and so stops, at the first that is not empty


def _with_backups(file: Path) -> list[Path]:
    name = glob.escape(file.name)
    return sorted([*file.parent.glob(f"{name}*"), *file.parent.glob(f".{name}.*")])


def _values(config: str) -> str:
    """What a person wrote in config.toml, as against the names of its tables and settings."""
    return "\n".join(re.findall(r"[#\"'].*", config))
