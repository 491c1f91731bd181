"""The base of each file (what we last knew it to hold), and writes that survive a crash at any point.

A write is staged as a temporary file and noted as pending in the transaction that causes it, then renamed. After a
crash the temporary file is the witness: if it still holds the write, the rename never happened.
"""

import os
from collections.abc import Iterable
from contextlib import ExitStack, suppress
from functools import lru_cache
from pathlib import Path

import apsw
import attrs

from lorelog.core.textfile import read_bytes
from lorelog.files.disk import TEMPORARY, delete, hermes_lock, prune, real, replace_file, write_durably
from lorelog.files.survey import ABSENT, FileState, Write, digest
from lorelog_eventlog import portable
from lorelog_eventlog.database import disk_error
from lorelog_eventlog.error import Error
from lorelog_eventlog.events.memory import TARGETS
from lorelog_eventlog.log import Log

# Local to this copy of the store: neither an event nor derived from one.
SCHEMA = """
CREATE TABLE files (
    path TEXT PRIMARY KEY, root TEXT NOT NULL, owner TEXT NOT NULL, digest TEXT NOT NULL, pos INTEGER NOT NULL,
    entries TEXT, next_digest TEXT, next_pos INTEGER
) WITHOUT ROWID;
CREATE INDEX files_of_owner ON files (owner);
CREATE INDEX files_pending ON files (path) WHERE next_digest IS NOT NULL;
"""

_SETTLE = """
DELETE FROM files WHERE next_digest = '';
UPDATE files SET digest = next_digest, pos = next_pos, entries = NULL, next_digest = NULL, next_pos = NULL
WHERE next_digest IS NOT NULL;
"""
_DELETION = b"to be deleted"
_ANY_SIZE = 1 << 31
_MANY = 20


@attrs.frozen
class Base:
    owner: str
    root: str
    digest: str
    pos: int  # where the log stood
    entries: str | None  # of a memory file that someone else wrote, which may match no state that the log has had


@attrs.frozen
class _Pending:
    path: Path
    target: Path  # where a link at `path` leads
    owner: str
    root: str
    old: str
    new: str


class Bases:
    def __init__(self, log: Log) -> None:
        self._log = log
        self._home = f"{log.path.parent}{os.sep}"
        self._postponed: list[Path] = []  # guarded by the store's lock

    def of(self, db: apsw.Connection, owner: str) -> dict[str, Base]:
        """An owner's files by path, counting pending writes as done: `publish` withdraws those that are not."""
        query = """
        SELECT path, root, coalesce(next_digest, digest), coalesce(next_pos, pos), iif(next_pos IS NULL, entries, NULL)
        FROM files WHERE owner = ?
        """
        return {
            os.path.join(self._home, row[0]): Base(owner, *row[1:]) for row in db.execute(query, (owner,)) if row[2]
        }

    def owners(self, db: apsw.Connection) -> set[str]:
        return {owner for (owner,) in db.execute("SELECT DISTINCT owner FROM files")}

    def owner_of(self, db: apsw.Connection, path: Path) -> str:
        return db.execute("SELECT owner FROM files WHERE path = ?", (self._key(path),)).get or ""

    def under(self, db: apsw.Connection, folder: Path) -> list[Path]:
        prefix = f"{self._key(folder)}{os.sep}"
        rows = db.execute("SELECT path FROM files WHERE substr(path, 1, length(?1)) = ?1", (prefix,))
        return [Path(self._home, path) for (path,) in rows]

    def elsewhere(self, db: apsw.Connection) -> list[FileState]:
        """The files outside the store's folder."""
        every = [pair for owner in self.owners(db) for pair in self.of(db, owner).items()]
        return [
            FileState(Path(path), b.owner, b.digest, b.root) for path, b in every if not path.startswith(self._home)
        ]

    def settle(self, db: apsw.Connection) -> None:
        """Mark earlier writes as done. This rides in the next transaction, which saves each write a commit."""
        db.execute(_SETTLE)

    def remember(self, db: apsw.Connection, files: Iterable[FileState], pos: int, entries: str | None) -> None:
        for file in files:
            db.execute("DELETE FROM files WHERE path = ?", (self._key(file.path),))
            if file.digest != ABSENT:
                row = self._key(file.path), file.root, file.owner, file.digest, pos, entries
                db.execute("INSERT INTO files VALUES (?, ?, ?, ?, ?, ?, NULL, NULL)", row)

    def stage(self, db: apsw.Connection, write: Write, pos: int) -> None:
        if write.blocked:
            self._postponed.append(write.file.path)
            return
        file, target = write.file, real(write.file.path)
        try:
            write_durably(temp_for(target), _DELETION if write.data is None else write.data, target, write.executable)
        except OSError as failure:
            raise disk_error(file.path, failure) from failure
        db.execute(
            "INSERT INTO files VALUES (?1, ?2, ?3, ?4, ?6, NULL, ?5, ?6) ON CONFLICT DO UPDATE "
            "SET root = ?2, owner = ?3, digest = ?4, next_digest = ?5, next_pos = ?6",
            (self._key(file.path), file.root, file.owner, file.digest, digest(write.data), pos),
        )

    def unpublished(self, db: apsw.Connection) -> list[_Pending]:
        """The staged writes whose witness is still there."""
        query = "SELECT path, owner, root, digest, next_digest FROM files INDEXED BY files_pending"
        rows = db.execute(f"{query} WHERE next_digest IS NOT NULL")
        staged = [_Pending(path := _path(self._home, key), real(path), *rest) for key, *rest in rows]
        # A temporary file with other content is left over from a later write that never committed.
        return [p for p in staged if digest(read_bytes(temp_for(p.target), _ANY_SIZE)) == (p.new or digest(_DELETION))]

    def publish(self) -> dict[Path, Error | None]:
        """Move staged files into place. Returns those withdrawn: with an error, or None to look again."""
        withdrawn: dict[Path, Error | None] = {}
        with self._log.connected() as db:
            staged = self.unpublished(db)
        for pending in staged:
            try:
                if not self._move(pending):
                    withdrawn[pending.path] = None
            except OSError as failure:
                withdrawn[pending.path] = disk_error(pending.path, failure)
            except Error as failure:
                withdrawn[pending.path] = failure
        if withdrawn:
            with self._log.writing() as db:
                keys = [(self._key(path),) for path in withdrawn]
                db.executemany("UPDATE files SET next_digest = NULL, next_pos = NULL WHERE path = ?", keys)
            for path in withdrawn:  # only now: while the row was pending, a missing witness meant "renamed"
                with suppress(OSError):
                    temp_for(real(path)).unlink()
        if len(staged) > _MANY:  # until they are settled, every look would check them for witnesses
            with self._log.writing() as db:
                self.settle(db)
        postponed, self._postponed = self._postponed, []
        return dict.fromkeys(postponed) | withdrawn

    def _move(self, pending: _Pending) -> bool:
        path, target = pending.path, pending.target
        if not temp_for(target).exists():  # one root is a link to another, and the file was moved by that name
            return True
        with ExitStack() as locks:
            for name in sorted({path, target}) if pending.owner in TARGETS else ():
                locks.enter_context(hermes_lock(name))
            # Windows cannot replace an open file, and for that reason an editor's late write cannot be lost there.
            old = locks.enter_context(open(target, "rb", 0)) if os.name == "posix" and target.is_file() else None
            if digest(found := read_bytes(target, _ANY_SIZE)) not in (pending.old, pending.new):
                return False
            displaced = None
            if pending.new == ABSENT:
                witness = temp_for(target).resolve()
                delete(path)
                witness.unlink()
                prune(path.parent, Path(self._home, os.path.expanduser(pending.root)))
            else:
                portable.exchange(temp_for(target), target)
                displaced = read_bytes(temp_for(target), _ANY_SIZE)  # an editor may just have renamed it into place
                temp_for(target).unlink(missing_ok=True)
            late = old.readall() if old and displaced is None else displaced
            if late is not None and late != found:
                replace_file(path, late)
                return False
        return True

    def _key(self, path: Path) -> str:
        """The store's own files are named relative to it, so that it can be moved."""
        return str(path).removeprefix(self._home)


# Making a Path takes longer than most things that are done with it, and each write meets the same few.
_path = lru_cache(maxsize=64)(Path)


@lru_cache(maxsize=64)
def temp_for(target: Path) -> Path:
    return target.with_name(f".{target.name}{TEMPORARY}")
