"""Removes a text from everywhere that the store keeps it.

The job is noted in a file before it starts, and that file is emptied once no live copy is left and deleted once no dead
one is, so whoever opens the store next can finish it.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache, partial
from pathlib import Path

import apsw
import attrs
import msgspec

from lorelog.core.home import ERASING
from lorelog.core.textfile import read_bytes
from lorelog.decide import erased, references
from lorelog.erasure import bodies as erasure
from lorelog.erasure import places
from lorelog.erasure.rewrite import rewrite
from lorelog.erasure.sweep import Sweep
from lorelog.files.disk import replace_file
from lorelog.files.working_copy import EVERYTHING
from lorelog.text.checks import checked
from lorelog.text.matcher import TextMatcher
from lorelog.transcripts.index import index_of, rebuild_index
from lorelog.writer import Writer
from lorelog_eventlog import erase as texts
from lorelog_eventlog.envelope import Event, new_id
from lorelog_eventlog.error import Error
from lorelog_eventlog.events.base import ERASED, NewEvent
from lorelog_eventlog.events.erasures import ErasedFingerprint, Erasure
from lorelog_eventlog.log import Log, head, select
from lorelog_eventlog.verify import audited, flaw, is_known
from lorelog_projections import history, memory_file
from lorelog_projections.erased import all_fingerprints
from lorelog_projections.history import Step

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


def erase(writer: Writer, text: str = "", *, entry: str = "", change: str = "", dry_run: bool = False) -> Erased:
    """Erase a text, every text that an entry has had, or what a change wrote. Raises if a copy remains."""
    writer.context().require_person("erase")
    job = _job(writer, text, entry, change)
    if not writer.home.is_dir():
        return Erased(dry_run)
    if dry_run:
        writer.refresh()
        return _Search(writer, job).report(dry_run=True)
    return _erase(writer, job)


def resume(writer: Writer) -> None:
    """Finish an erasure that was cut off. If that fails too it stays owed, and `verify` says so."""
    with suppress(Error), writer.exclusive():
        _resume(writer)


def require_finished(writer: Writer) -> None:
    """A copy that was made in the middle of an erasure could still hold the text."""
    if (writer.home / ERASING).exists():
        with writer.exclusive():
            _resume(writer)


def scrub(writer: Writer) -> None:
    """Leave no deleted byte in any database."""
    for log in (writer.events, writer.transcripts, index_of(writer)):
        texts.scrub(log)


def follow(writer: Writer, revised: Iterable[Event]) -> None:
    """Apply another machine's erasure, given its events as they now are. Their texts are compared, never stored."""
    theirs = [event for event in revised if not flaw(event)]

    def pairs(db: apsw.Connection) -> Iterator[tuple[Event, Event]]:
        known = all_fingerprints(db)
        for new in theirs:
            for old in select(db, "(stream, origin, n) = (?, ?, ?)", new.stream, new.origin, new.n):
                if old.id == new.id and (old.reason, old.text) != (new.reason, new.text):
                    # It may still hold what was erased here.
                    yield old, erasure.revise(new, TextMatcher(_erased_texts(known, [new]))) or new

    def remainder(db: apsw.Connection) -> Iterator[Event]:
        """What could not be told apart goes from these events and the copies made of them here, but from no others."""
        left = [(old, new, erasure.lost(old, new)) for old, new in pairs(db)]
        matchers = {(old.subject, old.text): TextMatcher(lost) for old, _, lost in left if lost}
        reasons = {old.reason for old, new, _ in left if new.reason == ERASED}
        for event in audited(db, writer.events.path) if matchers or reasons else ():
            matcher = matchers.get((event.subject, event.text), TextMatcher([]))
            whole_reason = event.reason in reasons and any(event.change == old.change for old, _, _ in left)
            yield from filter(None, [erasure.revise(event, matcher, whole_reason)])

    with writer.exclusive():
        with writer.read() as state:
            recovered = {text for pair in pairs(state.db) for text in erasure.recovered(*pair)}
        if recovered:
            _erase(writer, Job(sorted(recovered)))
        if theirs and rewrite(writer, lambda db: list(remainder(db))):
            scrub(writer)


def enforce(writer: Writer, after: int = 0, logs: Sequence[Log] = ()) -> None:
    """Erase once more what was erased here and has arrived again past a position of learning.db, or of `logs`."""
    with writer.read() as state:
        known = all_fingerprints(state.db)
    events = (event for log in logs or [writer.events] for page in log.pages(after) for event in page)
    if known and (again := _erased_texts(known, events)):
        _erase(writer, Job(sorted(again)))


def _erased_texts(known: Sequence[ErasedFingerprint], events: Iterable[Event]) -> set[str]:
    find = lru_cache(1000)(partial(erased.found, known))
    return {text for event in events for word in _words(event) for text in find(word)}


def _words(event: Event) -> list[str]:
    body = event.body() if is_known(event) else None
    return [event.reason, *(body.words() if body else [event.text])]


def _job(writer: Writer, text: str, entry: str, change: str) -> Job:
    if sum(map(bool, (checked(text, "text to erase", MAX_TEXT).strip(), entry, change))) != 1:
        hint = "Give the text on standard input, or --entry ID, or --change ID."
        raise Error("bad-argument", "It is not clear what to erase.", hint)
    if not (entry or change):
        found = memory_file.parse(checked(text, "text to erase", MAX_TEXT).removeprefix("\ufeff"))
        if not found or any(part.casefold() in ERASED for part in found):
            raise Error("bad-argument", f"That text is part of the mark {ERASED} or of §.", "Give more of the text.")
        return Job(found)
    with writer.read(EVERYTHING) as state:
        if change:
            chosen = references.require_change(state, change)
            change, steps = chosen.id, list(chosen.steps)
        else:
            item = references.require_item(state, entry)
            changes = [history.load(state.db, c, state.pos) for c in history.touching(state.db, item, 0, state.pos)]
            steps = [Step("", None, s.after) for c in changes for s in c.steps if s.after and s.after.id == item]
    written = {part.strip() for step in steps for part in erasure.written(step)}
    return Job(sorted(part for part in written if part.casefold() not in ERASED), change)


class _Search:
    """Finds what holds a job's text. However often it is asked, it reads each event once; hold the store's lock."""

    def __init__(self, writer: Writer, job: Job) -> None:
        self.writer, self.job, self.matcher = writer, job, TextMatcher(job.texts)
        self.originals: list[Event] = []  # of all that it has found
        self._reached: dict[Log, int] = {}
        self._revised: dict[Log, list[Event]] = {writer.events: [], writer.transcripts: []}
        for log in self._revised:
            with log.reading() as db:
                self._read(log, db, audited(db, log.path))  # refuses damage, which an erasure would vouch for

    def take(self, log: Log, db: apsw.Connection) -> list[Event]:
        """The events as they will be, of those that have not been taken yet."""
        self._read(log, db, select(db, "pos > ?", self._reached[log]))
        taken, self._revised[log] = self._revised[log], []
        return taken

    def report(self, dry_run: bool) -> Erased:
        events, messages = self._revised.values()
        sweep = Sweep(self.writer, self.matcher, [])
        files, elsewhere = ([*map(self.shown, paths)] for paths in (sweep.copies(), sweep.elsewhere()))
        return Erased(dry_run, len(events), len(messages), [*dict.fromkeys(e.change for e in events)], files, elsewhere)

    def shown(self, path: Path) -> str:
        return self.matcher.erase(str(path))

    def _read(self, log: Log, db: apsw.Connection, events: Iterable[Event]) -> None:
        for event in events:
            if new := erasure.revise(event, self.matcher, event.change == self.job.change):
                self.originals.append(event)
                self._revised[log].append(new)
        self._reached[log] = head(db)


def _erase(writer: Writer, job: Job) -> Erased:
    with writer.exclusive():
        _resume(writer)
        writer.refresh()
        search = _Search(writer, job)
        report = search.report(dry_run=False)
        job.folders = [str(folder) for folder in places.skill_folders(writer)]
        replace_file(writer.home / ERASING, msgspec.json.encode(job))
        if remaining := _finish(search):
            message = "The erasure is incomplete. The text is still in:\n" + "\n".join(f"  {r}" for r in remaining)
            hint = "It is gone from everywhere else. Edit or delete those files, then erase again to check."
            raise Error("erase-incomplete", message, hint, remaining=remaining)
    return report


def _resume(writer: Writer) -> None:
    noted = read_bytes(writer.home / ERASING, 1 << 31)
    if noted:
        _finish(_Search(writer, msgspec.json.decode(noted, type=Job)))
    elif noted is not None:
        _close(writer)


def _finish(search: _Search) -> list[str]:
    """Returns the places that still hold the text."""
    writer, matcher, log = search.writer, search.matcher, search.writer.transcripts
    sweep = Sweep(writer, matcher, [Path(folder) for folder in search.job.folders])
    rewrite_learning = partial(rewrite, writer, partial(search.take, writer.events), partial(_marks, search))
    rewrite_learning()
    if log.exists:
        writer.commit_to_transcripts(lambda db, _: texts.rewrite(db, search.take(log, db)))
    for _ in range(_ROUNDS):
        sweep.run()
        writer.refresh()
        if not rewrite_learning():
            break
    with writer.events.writing() as db:
        for path, root in db.execute("SELECT path, root FROM files WHERE root != ''").fetchall():
            if matcher.spans(str(path)) and root not in [kept.path for kept in writer.settings.skills.roots]:
                db.execute("DELETE FROM files WHERE path = ?", (path,))
    remaining = [*map(search.shown, sweep.copies()), *_in_ids(writer, matcher)]
    replace_file(writer.home / ERASING, b"")
    _close(writer)
    return remaining


def _marks(search: _Search, rewrote: bool) -> list[NewEvent]:
    """The first time that anything is found: the bars, and a trace in learning.db even if only messages held it."""
    found, search.originals = search.originals, []
    if not found:
        return []
    facts = [] if rewrote else [NewEvent("text.erased", Erasure(digests={}))]
    with search.writer.read() as state:
        known = all_fingerprints(state.db)
    for text in search.job.texts:
        if text.casefold() not in erased.found(known, text):
            glued = erased.is_glued(text, (word for event in found for word in _words(event)))
            facts.append(NewEvent("text.barred", erased.fingerprint(text, new_id() + new_id(), glued)))
    return facts


def _in_ids(writer: Writer, matcher: TextMatcher) -> Iterator[str]:
    """The ids that a harness chose are part of the chain, so they stay."""
    for log, column in ((writer.events, "session"), (writer.transcripts, "facts ->> 'id'")):
        with log.reading() as db:
            found = any(matcher.spans(name or "") for (name,) in db.execute(f"SELECT DISTINCT {column} FROM events"))
        if found:
            yield f"the id of a session or message in {log.path.name}, which cannot be erased"


def _close(writer: Writer) -> None:
    rebuild_index(writer)
    scrub(writer)
    (writer.home / ERASING).unlink()
