"""Copies a store while others write to it, and puts such a copy back."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import apsw
import attrs

from lorelog.care.rebuild import check_logs, project, restore_files
from lorelog.care.verify import verify
from lorelog.core import settings
from lorelog.core.settings import CONFIG_FILE
from lorelog.erasure import following, places
from lorelog.erasure import job as erase
from lorelog.files.disk import locked, make_folder, write_durably
from lorelog.files.survey import FileState
from lorelog.transcripts.index import rebuild_index
from lorelog.writer import Writer
from lorelog_eventlog import progress
from lorelog_eventlog.database import disk_error
from lorelog_eventlog.error import Error
from lorelog_eventlog.events.memory import TARGETS
from lorelog_eventlog.log import head
from lorelog_projections import tables
from lorelog_projections.history import moment

WHOLE_CONFIG = "config.whole.toml"


@attrs.frozen
class Copied:
    path: Path
    events: int  # in both logs
    set_aside: Path | None = None  # where a restore put what it replaced


def backup(writer: Writer, path: str | os.PathLike[str]) -> Copied:
    """Make a new folder that is a store in its own right. It appears only once it is whole and checked."""
    target = Path(path).expanduser().absolute()
    _require_store(writer)
    erase.require_finished(writer)
    with new_store(writer, target) as draft:
        check_logs(writer)
        for log in (writer.events, writer.transcripts):
            log.check_pages()
        with suppress(Error):  # a store that cannot be written can still be copied
            writer.refresh()
        events = _copy(writer, draft)
        restore_files(draft)
        keep_settings(writer.home, draft.home)
    return Copied(target, events)


def restore(writer: Writer, path: str | os.PathLike[str], *, replace: bool = False) -> Copied:
    """Make the store what a backup holds. What was there is set aside, never deleted; a sound store needs `replace`."""
    source = Path(path).expanduser().absolute()
    if source.resolve() == writer.home.resolve():
        raise Error("bad-argument", f"{source} is the store itself.", "Give the folder that `lorelog backup` made.")
    verdict = verify(writer)
    if not replace and verdict.ok and verdict.events:
        hint = "Add --replace to set it aside, or restore to another folder with --store."
        raise Error("exists", f"{writer.home} is sound, and holds {verdict.events:,} events.", hint)
    if not replace and _is_newer(writer):
        hint = "Upgrade lorelog to use it, or add --replace to set it aside."
        raise Error("newer-format", f"A newer lorelog wrote {writer.home}, which is not damage.", hint)
    erasures = following.made(writer)
    shared: list[FileState] = []
    with suppress(Error, apsw.Error, ValueError), writer.events.reading() as db:
        # After damage, a harness's memory files may hold entries that no log does, so they are taken in instead.
        shared = [file for file in writer.files.bases.elsewhere(db) if verdict.ok or file.owner not in TARGETS]
    writer.close()
    with _opened(writer, source) as saved, _draft(writer, writer.home) as draft:
        _require_store(saved)
        check_logs(saved)
        events = _copy(saved, draft)
        project(draft)
        rebuild_index(draft)
        with erase.turn(draft):  # a backup must not bring back what has been erased or forgotten since
            following.follow(draft, erasures)
        with draft.events.writing() as db:
            draft.files.bases.remember(db, shared, head(db), None)
        draft.close()
        with locked(writer.home / "lock", writer.timeout):
            aside = _set_aside(writer)
            for name in (*places.PROJECTED, *places.DATABASES):
                if (draft.home / name).exists():
                    (draft.home / name).rename(writer.home / name)
        for name in (WHOLE_CONFIG, CONFIG_FILE):
            if (source / name).exists() and not (writer.home / CONFIG_FILE).exists():
                write_durably(writer.home / CONFIG_FILE, (source / name).read_bytes(), like=source / name)
    writer.refresh()
    return Copied(writer.home, events, aside)


@contextmanager
def new_store(writer: Writer, target: Path) -> Iterator[Writer]:
    """An empty store to fill, which then becomes the folder `target`."""
    if os.path.lexists(target) and not (target.is_dir() and not os.listdir(target)):
        raise Error("exists", f"{target} already exists.", "Give a new or empty folder.")
    if target.resolve().is_relative_to(writer.home.resolve()):
        raise Error("bad-argument", f"{target} is inside the store.", "Give a folder outside it, best on another disk.")
    with _draft(writer, target.resolve().parent) as draft:
        yield draft
        draft.close()
        with suppress(FileNotFoundError):
            target.resolve().rmdir()
        draft.home.rename(target.resolve())


def keep_settings(source: Path, target: Path) -> None:
    """A copy must not write to the folders that harnesses read, so those settings are kept where they do nothing."""
    import tomlkit

    if not (path := source / CONFIG_FILE).is_file():
        return
    write_durably(target / WHOLE_CONFIG, path.read_bytes(), like=target / WHOLE_CONFIG)
    config = attrs.asdict(settings.load(path)[0])
    del config["memory"]["folders"], config["skills"]["roots"]
    defaults = attrs.asdict(settings.Settings())
    chosen = {
        table: {key: value for key, value in values.items() if value != defaults[table][key]}
        for table, values in config.items()
    }
    text = tomlkit.dumps({table: values for table, values in chosen.items() if values})
    write_durably(target / CONFIG_FILE, text.encode(), like=target / CONFIG_FILE)


@contextmanager
def _draft(writer: Writer, parent: Path) -> Iterator[Writer]:
    folder = None
    try:
        make_folder(parent)
        folder = Path(tempfile.mkdtemp(prefix=".lorelog-draft-", dir=parent))
        with _opened(writer, folder) as draft:
            yield draft
    except OSError as failure:
        raise disk_error(Path(failure.filename or parent), failure) from failure
    finally:
        if folder:
            shutil.rmtree(folder, ignore_errors=True)


def _is_newer(writer: Writer) -> bool:
    try:
        with writer.events.reading() as db:
            return bool(tables.read_only(db))
    except (Error, apsw.Error) as failure:
        return isinstance(failure, Error) and failure.code == "newer-format"


def _opened(writer: Writer, home: Path) -> Writer:
    return Writer(home, writer.clock, writer.timeout)


def _require_store(writer: Writer) -> None:
    if not (writer.events.exists or writer.transcripts.exists):
        raise Error("not-found", f"There is no store in {writer.home}.", "Check the path.")


def _copy(source: Writer, target: Writer) -> int:
    """SQLite makes each copy from one snapshot. Returns how many events they hold."""
    count = 0
    for old, new in ((source.events, target.events), (source.transcripts, target.transcripts)):
        if old.exists:
            new.path.touch(mode=0o600)
            progress.report(0, 0, f"Copying {old.path.name}")
            with old.connected() as db, closing(apsw.Connection(str(new.path))) as copy:
                with copy.backup("main", db, "main") as job:
                    job.step()
                copy.pragma("journal_mode", "WAL")
                count += copy.execute("SELECT count(*) FROM events").get
    with target.events.writing() as db:
        db.execute("DELETE FROM files; DELETE FROM meta WHERE name = 'place'")  # both describe the source
    return count


def _set_aside(writer: Writer) -> Path | None:
    for name in places.DATABASES:
        _require_closed(writer.home / name)
    names = [f"{name}{suffix}" for name in places.DATABASES for suffix in ("", "-wal", "-shm")] + [*places.PROJECTED]
    present = [name for name in names if os.path.lexists(writer.home / name)]
    if not present:
        return None
    aside = Path(tempfile.mkdtemp(prefix=f"replaced-{moment(writer.clock()):%Y%m%d}-", dir=writer.home))
    for name in present:
        (writer.home / name).rename(aside / name)
    return aside


def _require_closed(path: Path) -> None:
    """A process that had the old file open would go on writing to it."""
    if not Path(f"{path}-shm").exists():
        return
    try:
        with closing(apsw.Connection(str(path), flags=apsw.SQLITE_OPEN_READWRITE)) as db:
            db.execute("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE; ROLLBACK").fetchall()
    except apsw.BusyError:
        hint = "Nothing was restored. Stop the harnesses and the panel that use this store, then try again."
        raise Error("busy", f"Another process has {path} open.", hint) from None
    except apsw.Error:
        pass  # it is too damaged for anyone to be using
