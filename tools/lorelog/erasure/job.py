"""Carries out an erasure, or the forgetting of sessions, everywhere that the store keeps things.

One job runs at a time, under a lock that ordinary writers do not take. It is noted in a file before it changes
anything. That file is emptied once no live copy is left and deleted once no dead one is, so whoever opens the store
next can finish.
"""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

import attrs
import msgspec

from lorelog.core.home import ERASING
from lorelog.core.textfile import read_bytes
from lorelog.decide import erased
from lorelog.erasure import forgetting, places
from lorelog.erasure.plan import Job, job_for
from lorelog.erasure.rewrite import batches, in_turns, rewrite, rewrite_messages, scrub
from lorelog.erasure.search import Match, Search
from lorelog.erasure.sweep import Sweep
from lorelog.files.disk import locked, make_folder, replace_file
from lorelog.text.matcher import TextMatcher, patterns
from lorelog.writer import Writer
from lorelog_eventlog.database import disk_error
from lorelog_eventlog.envelope import new_id
from lorelog_eventlog.error import Error
from lorelog_eventlog.events import KINDS
from lorelog_eventlog.events.base import NewEvent
from lorelog_eventlog.events.erasures import REWRITTEN, ErasedFingerprint, Erasure
from lorelog_projections.erased import all_fingerprints
from lorelog_projections.state import State

OUT_OF_REACH = (
    "backups and exports made earlier",
    "the harness's own transcripts and logs, and whatever a model provider has seen",
    "other machines until they sync, and any version control or file sync that saw these files",
    "blocks that the disk has freed but not yet reused",
)


@attrs.frozen
class Erased:
    """Where the text was. It never holds the text itself."""

    dry_run: bool
    events: int = 0  # in learning.db
    messages: int = 0
    changes: list[str] = attrs.Factory(list)  # that those events belong to
    files: list[str] = attrs.Factory(list)
    elsewhere: list[str] = attrs.Factory(list)  # files that still hold it and are not the store's to change
    out_of_reach: tuple[str, ...] = OUT_OF_REACH
    matches: list[Match] = attrs.Factory(list)  # of a dry run


def erase(
    writer: Writer, text: str = "", *, entry: str = "", change: str = "", inside_words: bool, dry_run: bool
) -> Erased:
    """Erase a text, every text that an item has had, or what a change wrote. Raises if a copy remains."""
    writer.context().require_person("erase")
    job = job_for(writer, text, entry, change, inside_words)
    if not writer.home.is_dir():
        return Erased(dry_run)
    if dry_run:
        return _report(_search(writer, job), dry_run)
    with turn(writer):
        search = _search(writer, job)
        report = _report(search, dry_run)
        sought = {pattern.letters: pattern for each in job.texts for pattern in patterns(each, job.inside_words)}
        job.fingerprints = [erased.fingerprint(sought[each], new_id() + new_id(), job.at) for each in sought if each]
        if remaining := carry_out(search):
            message = "The erasure is incomplete. The text is still in:\n" + "\n".join(f"  {r}" for r in remaining)
            hint = "It is gone from everywhere else. Edit or delete those files, then erase again to check."
            raise Error("erase-incomplete", message, hint, remaining=remaining)
    return report


def forget(writer: Writer, sessions: Mapping[str, int | None]) -> int:
    """Counts the messages. A session that has gone on since its time is kept."""
    writer._check_present()
    if not sessions:
        return 0
    try:
        with turn(writer):
            removed = forgetting.messages_in(writer, sessions)
            remaining = run(writer, Job(sessions=dict(sessions)))
    except Error as failure:
        if failure.code != "erase-incomplete":
            raise
        raise Error("forget-incomplete", failure.message, f"Search no longer finds it. {failure.hint}") from failure
    if remaining:
        hint = "It is gone from everywhere else. Delete that folder."
        raise Error("forget-incomplete", f"The session may still be in {', '.join(remaining)}.", hint)
    return removed


@contextmanager
def turn(writer: Writer) -> Iterator[None]:
    """Keeps other jobs out, and first finishes one that was cut off. Take it before the store's lock."""
    writer._check_present()
    try:
        make_folder(writer.home)
    except OSError as failure:
        raise disk_error(writer.home, failure) from failure
    with locked(writer.home / f"{ERASING}.lock", writer.timeout):
        if noted := read_bytes(writer.home / ERASING, 1 << 31):
            _finish(Search(writer, msgspec.json.decode(noted, type=Job)))
        elif noted is not None:
            _close(writer)
        yield


def resume(writer: Writer) -> None:
    """Finish a job that was cut off, but wait for none that is under way. If that fails, `verify` says so."""
    with suppress(Error), locked(writer.home / f"{ERASING}.lock", 0), turn(writer):
        pass


def require_finished(writer: Writer) -> None:
    """A copy that was made in the middle of an erasure could still hold the text."""
    if (writer.home / ERASING).exists():
        with turn(writer):
            pass


def run(writer: Writer, job: Job) -> list[str]:
    """Within a `turn`. Returns the places that still hold the text."""
    return carry_out(_search(writer, job))


def carry_out(search: Search) -> list[str]:
    replace_file(search.writer.home / ERASING, msgspec.json.encode(search.job))
    return _finish(search)


def unheld(state: State, fingerprints: Sequence[ErasedFingerprint]) -> list[NewEvent]:
    """The events that add those that the store's own chains lack."""
    held = {fingerprint.salt for fingerprint in all_fingerprints(state.db)}
    return [each.event for each in {each.salt: each for each in fingerprints if each.salt not in held}.values()]


def _search(writer: Writer, job: Job) -> Search:
    search = Search(writer, job)
    if job.texts or job.lines:
        job.folders = [str(folder) for folder in places.skill_folders(writer)]
        job.lines_on_disk = search.lines_on_disk()
    return search


def _sweep(search: Search) -> Sweep:
    job = search.job
    matcher = TextMatcher(job.texts, job.inside_words, search.spared)
    lines = {name: own - search.spared for name, own in job.lines_on_disk.items()}
    return Sweep(search.writer, matcher, [*map(Path, job.folders)], lines)


def _report(search: Search, dry_run: bool) -> Erased:
    events, messages = search.found.values()
    sweep = _sweep(search)
    copies = sweep.copies()
    files, elsewhere = ([*map(sweep.shown, paths)] for paths in (copies, sweep.elsewhere()))
    matches = [*search.matches(), *(match for path in copies for match in sweep.matches(path))] if dry_run else []
    changes = [*dict.fromkeys(event.change for event, _ in events)]
    return Erased(dry_run, len(events), len(messages), changes, files, elsewhere, matches=matches)


def _finish(search: Search) -> list[str]:
    writer, job = search.writer, search.job
    remaining = []
    if job.sessions:
        forgetting.remove(writer, job.sessions)
    else:
        _rewrite_logs(search)
    if job.after is None:
        remaining += [] if job.sessions else [*_rewrite_files(search), *_in_ids(writer, search.matcher)]
        remaining += [place for home in places.set_aside(writer) for place in _repeat_in(home, writer, job)]
    replace_file(writer.home / ERASING, b"")
    _close(writer)
    return remaining


def _rewrite_logs(search: Search) -> None:
    """Bookkeeping and messages may be many, so they go in batches. The items go as one change."""
    writer = search.writer
    events, messages = search.take(writer.events), search.take(writer.transcripts)
    routine = {event.pos for event in events if event.kind in KINDS and KINDS[event.kind].ROUTINE}
    in_turns(partial(rewrite, writer), batches([event for event in events if event.pos in routine]))
    search.read(writer.events)
    with writer.exclusive():
        writer.refresh()
        search.read(writer.events)
        items = [event for event in events if event.pos not in routine] + search.take(writer.events)
        with writer.read() as state:
            marks = unheld(state, search.job.fingerprints)
        trace = [NewEvent(REWRITTEN, Erasure(digests={}))] if messages and not (items or routine) else []
        rewrite(writer, items, [*trace, *marks])
    in_turns(partial(rewrite_messages, writer), batches(messages))


def _rewrite_files(search: Search) -> list[str]:
    writer = search.writer
    with writer.exclusive():
        writer.refresh()
        search.read(writer.events)  # for what has been written since, which the files may hold too
        (sweep := _sweep(search)).run()
        writer.refresh()
        with writer.events.writing() as db:
            for path, root in db.execute("SELECT path, root FROM files WHERE root != ''").fetchall():
                if sweep.matcher.spans(str(path)) and root not in [kept.path for kept in writer.settings.skills.roots]:
                    db.execute("DELETE FROM files WHERE path = ?", (path,))
    return [*map(sweep.shown, sweep.copies())]


def _repeat_in(home: Path, writer: Writer, job: Job) -> list[str]:
    """What a restore set aside is a store too."""
    try:
        with Writer(home, writer.clock, writer.timeout).acting(writer.actor) as old:
            with old.events.writing() as db:  # the files that it had elsewhere are now those of the present store
                paths = [row for row in db.execute("SELECT path FROM files") if os.path.isabs(row[0])]
                db.executemany("DELETE FROM files WHERE path = ?", paths)
            with turn(old):
                return run(old, msgspec.structs.replace(job, reached=(0, 0), fingerprints=[]))
    except Error:
        return [f"{home}, which a restore set aside and which cannot be rewritten"]


def _in_ids(writer: Writer, matcher: TextMatcher) -> Iterator[str]:
    """The ids that a harness chose are part of the chain, so they stay."""
    for log, column in ((writer.events, "session"), (writer.transcripts, "facts ->> 'id'")) if matcher.texts else ():
        with log.reading() as db:
            names = "\n".join(name or "" for (name,) in db.execute(f"SELECT DISTINCT {column} FROM events"))
        if matcher.spans(names):
            yield f"the id of a session or message in {log.path.name}, which cannot be erased"


def _close(writer: Writer) -> None:
    scrub(writer)
    (writer.home / ERASING).unlink()
