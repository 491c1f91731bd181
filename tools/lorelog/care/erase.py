"""Removes a text from everywhere that the store keeps it.

The job is noted in a file before it starts, and that file is emptied once no live copy is left and deleted once no dead
one is, so whoever opens the store next can finish it.
"""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

import apsw
import attrs
import msgspec

from lorelog.care import places
from lorelog.care.sweep import Sweep
from lorelog.decide import bars, erasure
from lorelog.decide.needle import Needle
from lorelog.decide.text import checked
from lorelog.files.disk import write_durably
from lorelog.files.working_copy import EVERYTHING
from lorelog.subjects import audit
from lorelog.subjects.erasure import rewrite
from lorelog.textfile import read_bytes
from lorelog_eventlog import erase as texts
from lorelog_eventlog.database import disk_error
from lorelog_eventlog.envelope import Event, Stamp, new_id
from lorelog_eventlog.error import Error
from lorelog_eventlog.events.base import ERASED, Fact
from lorelog_eventlog.events.erasures import Bar, Erasure
from lorelog_eventlog.log import Log, select
from lorelog_eventlog.verify import audited, flaw, is_known
from lorelog_projections import history, memory_file
from lorelog_projections.bars import all_bars
from lorelog_projections.history import Step

if TYPE_CHECKING:
    from lorelog.api import Store

MAX_TEXT = 100_000
OUT_OF_REACH = (
    "backups and exports made earlier",
    "the harness's own transcripts and logs, and whatever a model provider has seen",
    "other machines until they sync, and any version control or file sync that saw these files",
    "blocks that the disk has freed but not yet reused",
)
_ROUNDS = 3  # an editor may save the text again while it is being erased


class Job(msgspec.Struct):
    texts: list[str]
    change: str = ""  # whose reason goes too
    folders: list[str] = []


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


def erase(store: "Store", text: str = "", *, entry: str = "", change: str = "", dry_run: bool = False) -> Erased:
    """Erase a text, every text that an entry has had, or what a change wrote. Raises if a copy remains."""
    store.context().require_person("erase")
    job = _job(store, text, entry, change)
    if not store.home.is_dir():
        return Erased(dry_run)
    if dry_run:
        store.refresh()
        return _find(store, job, dry_run=True)[0]
    return _erase(store, job)


def resume(store: "Store") -> None:
    """Finish an erasure that was cut off. If that fails too it stays owed, and `verify` says so."""
    with suppress(Error), store.exclusive():
        _resume(store)


def scrub(store: "Store") -> None:
    """Leave no deleted byte in any database."""
    for log in (store.events, store.transcripts.log, store.transcripts.index):
        texts.scrub(log)


def follow(store: "Store", revised: Iterable[Event]) -> None:
    """Apply another machine's erasure, given its events as they now are. Their texts are compared, never stored."""
    theirs = [event for event in revised if not flaw(event)]

    def pairs(db: apsw.Connection) -> Iterator[tuple[Event, Event]]:
        known = all_bars(db)
        for new in theirs:
            for old in select(db, "(stream, origin, n) = (?, ?, ?)", new.stream, new.origin, new.n):
                if old.id == new.id and (old.reason, old.text) != (new.reason, new.text):
                    # It may still hold what was erased here.
                    yield old, erasure.revise(new, Needle(_barred(known, [new]))) or new

    def remainder(db: apsw.Connection) -> Iterator[Event]:
        """What could not be told apart goes from these events and the copies made of them here, but from no others."""
        left = [(old, new, erasure.lost(old, new)) for old, new in pairs(db)]
        needles = {(old.subject, old.text): Needle(lost) for old, _, lost in left if lost}
        reasons = {old.reason for old, new, _ in left if new.reason == ERASED}
        for event in audited(db, store.events.path) if needles or reasons else ():
            needle = needles.get((event.subject, event.text), Needle([]))
            whole_reason = event.reason in reasons and any(event.change == old.change for old, _, _ in left)
            yield from filter(None, [erasure.revise(event, needle, whole_reason)])

    with store.exclusive():
        with store.read() as state:
            recovered = {text for pair in pairs(state.db) for text in erasure.recovered(*pair)}
        if recovered:
            _erase(store, Job(sorted(recovered)))
        if theirs and rewrite(store, lambda db: list(remainder(db))):
            scrub(store)


def enforce(store: "Store", after: int = 0, logs: Sequence[Log] = ()) -> None:
    """Erase once more what was erased here and has arrived again past a position of learning.db, or of `logs`."""
    with store.read() as state:
        known = all_bars(state.db)
    events = (event for log in logs or [store.events] for page in log.pages(after) for event in page)
    if known and (again := _barred(known, events)):
        _erase(store, Job(sorted(again)))


def _barred(known: Sequence[Bar], events: Iterable[Event]) -> set[str]:
    find = lru_cache(1000)(partial(bars.found, known))
    return {text for event in events for word in _words(event) for text in find(word)}


def _words(event: Event) -> list[str]:
    body = event.body() if is_known(event) else None
    return [event.reason, *(body.words() if body else [event.text])]


def _job(store: "Store", text: str, entry: str, change: str) -> Job:
    if sum(map(bool, (checked(text, "text to erase", MAX_TEXT).strip(), entry, change))) != 1:
        hint = "Give the text on standard input, or --entry ID, or --change ID."
        raise Error("bad-argument", "It is not clear what to erase.", hint)
    if not (entry or change):
        found = memory_file.parse(checked(text, "text to erase", MAX_TEXT).removeprefix("\ufeff"))
        if not found or any(part.casefold() in ERASED for part in found):
            raise Error("bad-argument", f"That text is part of the mark {ERASED} or of §.", "Give more of the text.")
        return Job(found)
    with store.read(EVERYTHING) as state:
        if change:
            chosen = audit.require_change(state, change)
            change, steps = chosen.id, list(chosen.steps)
        else:
            item = audit.require_item(state, entry)
            changes = [history.load(state.db, c, state.pos) for c in history.touching(state.db, item, 0, state.pos)]
            steps = [Step("", None, s.after) for c in changes for s in c.steps if s.after and s.after.id == item]
    written = {part.strip() for step in steps for part in erasure.written(step)}
    return Job(sorted(part for part in written if part.casefold() not in ERASED), change)


def _revisions(log: Log, db: apsw.Connection, job: Job, needle: Needle) -> list[tuple[Event, Event]]:
    """A damaged log is refused, since an erasure would vouch for the damage."""
    pairs = ((e, erasure.revise(e, needle, e.change == job.change)) for e in audited(db, log.path))
    return [(old, new) for old, new in pairs if new]


def _find(store: "Store", job: Job, dry_run: bool) -> tuple[Erased, list[tuple[Event, Event]]]:
    """Also returns the messages, as they are and as they will be."""
    needle, log = Needle(job.texts), store.transcripts.log
    with store.events.reading() as db:
        events = _revisions(store.events, db, job, needle)
    with log.reading() as db:
        messages = _revisions(log, db, job, needle)
    sweep = Sweep(store, needle, [])
    changes = list(dict.fromkeys(old.change for old, _ in events))
    files, elsewhere = ([_shown(path, needle) for path in paths] for paths in (sweep.copies(), sweep.elsewhere()))
    return Erased(dry_run, len(events), len(messages), changes, files, elsewhere), messages


def _erase(store: "Store", job: Job) -> Erased:
    with store.exclusive():
        _resume(store)
        store.refresh()
        report, messages = _find(store, job, dry_run=False)
        job.folders = [str(folder) for folder in places.skill_folders(store)]
        _note(store, msgspec.json.encode(job))
        if remaining := _finish(store, job, messages):
            message = "The erasure is incomplete. The text is still in:\n" + "\n".join(f"  {r}" for r in remaining)
            hint = "It is gone from everywhere else. Edit or delete those files, then erase again to check."
            raise Error("erase-incomplete", message, hint, remaining=remaining)
    return report


def _resume(store: "Store") -> None:
    noted = read_bytes(store.home / places.ERASING, 1 << 31)
    if noted:
        job = msgspec.json.decode(noted, type=Job)
        _finish(store, job, _find(store, job, dry_run=False)[1])
    elif noted is not None:
        _close(store)


def _finish(store: "Store", job: Job, messages: list[tuple[Event, Event]]) -> list[str]:
    """Returns the places that still hold the text."""
    needle = Needle(job.texts)
    sweep = Sweep(store, needle, [Path(folder) for folder in job.folders])
    seen = [old for old, _ in messages]

    def revisions(db: apsw.Connection) -> list[Event]:
        pairs = _revisions(store.events, db, job, needle)
        seen.extend(old for old, _ in pairs)
        return [new for _, new in pairs]

    def also(rewrote: bool) -> list[Fact]:
        """The first time that anything is found: the bars, and a trace in this log even if only messages held it."""
        facts = [] if rewrote or not seen else [Fact("text.erased", Erasure(digests={}))]
        with store.read() as state:
            known = all_bars(state.db)
        for text in job.texts if seen else ():
            if text.casefold() not in bars.found(known, text):
                glued = bars.is_glued(text, (word for event in seen for word in _words(event)))
                facts.append(Fact("text.barred", bars.bar(text, new_id() + new_id(), glued)))
        seen.clear()
        return facts

    rewrite(store, revisions, also)
    if messages:
        log = store.transcripts.log
        with log.writing() as db:
            log.append(Stamp(new_id(), store.clock(), store.actor), texts.rewrite(db, [new for _, new in messages]))
    for _ in range(_ROUNDS):
        sweep.run()
        store.refresh()
        if not rewrite(store, revisions, also):
            break
    with store.events.writing() as db:
        for path, root in db.execute("SELECT path, root FROM files WHERE root != ''").fetchall():
            if needle.spans(str(path)) and root not in [kept.path for kept in store.settings.skills.roots]:
                db.execute("DELETE FROM files WHERE path = ?", (path,))
    remaining = [*(_shown(path, needle) for path in sweep.copies()), *_in_ids(store, needle)]
    _note(store, b"")
    _close(store)
    return remaining


def _in_ids(store: "Store", needle: Needle) -> Iterator[str]:
    """The ids that a harness chose are part of the chain, so they stay."""
    for log, column in ((store.events, "session"), (store.transcripts.log, "facts ->> 'id'")):
        with log.reading() as db:
            found = any(needle.spans(name or "") for (name,) in db.execute(f"SELECT {column} FROM events"))
        if found:
            yield f"the id of a session or message in {log.path.name}, which cannot be erased"


def _close(store: "Store") -> None:
    store.transcripts.rebuild_index()
    scrub(store)
    (store.home / places.ERASING).unlink()


def _note(store: "Store", data: bytes) -> None:
    path = store.home / places.ERASING
    draft = path.with_name(f"{path.name}.new")
    try:
        write_durably(draft, data, like=path)
        os.replace(draft, path)
    except OSError as failure:
        raise disk_error(path, failure) from failure


def _shown(path: Path, needle: Needle) -> str:
    return needle.erase(str(path))
