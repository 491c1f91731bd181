"""One SQLite file, shared safely by threads and processes, with SQLite's failures turned into lorelog's error."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import apsw

from lorelog_eventlog import fork, portable, progress
from lorelog_eventlog.error import Error, phrase

APPLICATION_ID = 0x4C4F5245  # "LORE"
_SIGNS_OF_DAMAGE = ("no such column", "cannot join using column", "unsupported file format", "image is malformed")
RESCUE = "Nothing was written to it. Run `lorelog restore` on a backup, or `lorelog salvage NEW_FOLDER`."

_abandoned: dict[str, apsw.Connection] = {}  # by real path; kept because closing one would disturb the parent process


class Database:
    """Reads as empty until the first write creates the file."""

    def __init__(self, path: Path, schema: str, *, durable: bool = True, timeout: float = 60) -> None:
        self.path = path
        self.schema = f"PRAGMA application_id = {APPLICATION_ID}; {schema}"
        self._synchronous = "FULL" if durable else "NORMAL"
        self._timeout = timeout
        self._lock = fork.lock()
        self._connection: apsw.Connection | None = None
        self._on_disk = False
        self._users = 0
        fork.watch(self)

    @property
    def exists(self) -> bool:
        return self._on_disk or self.path.exists() or self._wal.exists()

    @property
    def _wal(self) -> Path:
        return Path(f"{self.path}-wal")

    @contextmanager
    def connected(self, *, create: bool = False) -> Iterator[apsw.Connection]:
        """This thread's turn with the connection, outside any new transaction."""
        with self._lock:
            self._users += 1
            try:
                yield self._connection if self._on_disk and self._connection else self._connect(create)
            except (apsw.Error, ValueError) as failure:
                if refusal := self._explain(failure):
                    raise refusal from failure
                raise
            finally:
                self._users -= 1

    @contextmanager
    def reading(self) -> Iterator[apsw.Connection]:
        """One consistent snapshot."""
        with self.connected() as db, db:
            yield db

    @contextmanager
    def writing(self) -> Iterator[apsw.Connection]:
        """One atomic write; inside another, it joins that one."""
        with self.connected(create=True) as db:
            if db.in_transaction:
                yield db
                return
            db.execute("BEGIN IMMEDIATE")
            try:
                yield db
                db.execute("COMMIT")
            finally:
                if db.in_transaction:
                    db.execute("ROLLBACK")

    @contextmanager
    def unsynced(self) -> Iterator[None]:
        """Writes inside it survive a crash, but perhaps not a power cut that comes before the next ordinary write."""
        with self.connected(create=True) as db:
            db.execute("PRAGMA synchronous = NORMAL")
            try:
                yield
            finally:
                db.execute(f"PRAGMA synchronous = {self._synchronous}")

    def check_pages(self) -> None:
        """Refuse a file whose pages or indexes SQLite finds unsound."""
        progress.report(0, 0, f"Checking the pages of {self.path.name}")
        with self.reading() as db:
            if (report := db.execute("PRAGMA integrity_check(1)").get) != "ok":
                raise self._damaged(" ".join(report.split()))

    def close(self) -> None:
        with self._lock:
            if self._connection:
                self._connection.close()
            self._connection, self._on_disk = None, False

    def close_if_idle(self) -> None:
        if self._lock.acquire(blocking=False):
            if not self._users:
                self.close()
            self._lock.release()

    def abandon(self) -> None:
        """In the child of a fork, give up a connection that was in use, and with it the file."""
        if self._connection:
            _abandoned[os.path.realpath(self.path)] = self._connection
        self._connection, self._on_disk = None, False

    def _connect(self, create: bool) -> apsw.Connection:
        if self._connection and self._connection.in_transaction and not create:
            return self._connection
        try:
            if create and not self.exists:
                self._create()
            if self.exists:
                self._connection, self._on_disk = self._open(), True
        except OSError as failure:
            raise disk_error(self.path, failure) from failure
        if self._connection is None:
            self._connection = apsw.Connection(":memory:")
            self._connection.execute(self.schema).fetchall()
        return self._connection

    def _create(self) -> None:
        """The file appears whole or not at all, so an empty one can only mean damage."""
        self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        draft = self.path.with_name(f".{self.path.name}.{os.urandom(4).hex()}")
        draft.touch(mode=0o600)
        try:
            db = apsw.Connection(str(draft))
            db.execute(f"PRAGMA journal_mode = WAL; BEGIN; {self.schema}; COMMIT").fetchall()
            db.close()
            portable.place_unless_present(draft, self.path)
        finally:
            draft.unlink(missing_ok=True)

    def _open(self) -> apsw.Connection:
        if _abandoned and os.path.realpath(self.path) in _abandoned:
            message = f"This process was forked in the middle of a call that was using {self.path}."
            raise Error("forked", message, "Fork between calls, or start the process with the `spawn` method.")
        if not self.path.exists() or not self.path.stat().st_size:
            raise self._damaged("it is empty or missing")
        # SQLite cannot share a WAL file in a folder where it may not create one.
        frozen = not os.access(self.path.parent, os.W_OK) and not self._wal.exists()
        uri = portable.sqlite_uri(self.path.absolute()) + ("?immutable=1" if frozen else "")
        db = apsw.Connection(uri, flags=apsw.SQLITE_OPEN_READWRITE | apsw.SQLITE_OPEN_URI)
        db.set_busy_timeout(int(self._timeout * 1000))
        if db.pragma("application_id") != APPLICATION_ID:
            raise self._damaged("it is not a lorelog database")
        db.pragma("synchronous", self._synchronous)
        db.pragma("fullfsync", "ON")  # macOS's plain fsync leaves the data in the drive's cache
        db.pragma("secure_delete", "ON")
        return db

    def _damaged(self, cause: object) -> Error:
        return Error("damaged", f"{self.path} is damaged: {cause}.", RESCUE)

    def _explain(self, failure: Exception) -> Error | None:
        from msgspec import DecodeError

        match failure:
            case apsw.CorruptError() | apsw.NotADBError() | DecodeError() | UnicodeDecodeError():
                return self._damaged(failure)
            case apsw.SQLError() if any(sign in str(failure) for sign in _SIGNS_OF_DAMAGE):
                return self._damaged(failure)
            case apsw.BusyError():
                return busy_error(self.path, self._timeout)
            case apsw.ReadOnlyError() | apsw.CantOpenError() | apsw.PermissionsError():
                return disk_error(self.path, PermissionError(failure))
            case apsw.FullError() | apsw.IOError():
                return disk_error(self.path, OSError(failure))
        return None


def busy_error(path: Path, timeout: float) -> Error:
    return Error("busy", f"Another process has held {path} for over {timeout:g} s.", "Let it finish, then try again.")


def disk_error(path: Path, failure: OSError) -> Error:
    message = phrase("Cannot use {path}: {fault}.", path=path, fault=str(failure.strerror or failure))
    if isinstance(failure, PermissionError):
        return Error("read-only", message, "Check its owner and permissions, or choose another store with --store.")
    return Error("disk", message, "Check the path and the free space on its disk, then try again.")
