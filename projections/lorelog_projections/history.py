"""Reading changes back: what each did, and which ones touched an item."""

import re
from datetime import UTC, datetime

import apsw
import attrs

from lorelog_eventlog import reasons
from lorelog_eventlog.envelope import Event
from lorelog_eventlog.error import Error
from lorelog_eventlog.events import ENDINGS, ITEM_KINDS, KINDS
from lorelog_eventlog.events.base import Item, NewEvent
from lorelog_eventlog.events.proposals import Proposal
from lorelog_eventlog.events.reviews import Quote
from lorelog_eventlog.events.skills import STORED
from lorelog_eventlog.log import select
from lorelog_projections import versions
from lorelog_projections.changes import span_of, undone_by

ID_PREFIX = re.compile(r"[0-9a-f]{4,16}")


@attrs.frozen
class Step:
    """What happened to one item. None is absence."""

    kind: str
    before: Item | None
    after: Item | None

    @property
    def item(self) -> Item:
        item = self.after or self.before
        assert item is not None
        return item


@attrs.frozen
class Change:
    """The events of one atomic operation."""

    id: str
    time: datetime
    actor: str
    session: str
    reason: str
    cause: str  # the review, the proposing change or the undone change behind it
    steps: tuple[Step, ...]  # its events about items
    notes: tuple[NewEvent, ...]  # its other events
    undone_by: str
    pos: int  # where it ends in this store's log

    @property
    def proposals(self) -> list[Proposal]:
        """What it left waiting for a person."""
        return [step.after for step in self.steps if isinstance(step.after, Proposal)]

    @property
    def quotes(self) -> list[Quote]:
        """The words on which a model's writes in it rest."""
        return [body for _, body in self.notes if isinstance(body, Quote)]

    def proposed_by(self, item: str = "") -> str:
        """If it approves proposals, the change that queued the one about this item, or else the first."""
        approved = [s.before for s in self.steps if s.kind == "proposal.approved" and isinstance(s.before, Proposal)]
        about = (each for each in approved if item in ("", each.id, *(edit.item.id for edit in each.edits)))
        return next((each.change for each in about), "")

    @property
    def undoes(self) -> list[str]:
        return [note.body.subject for note in self.notes if note.kind == "change.undone"]

    def mentions(self, text: str) -> bool:
        bodies = [b for step in self.steps for b in (step.before, step.after) if b] + [n.body for n in self.notes]
        words = [self.reason, *(word for body in bodies for word in body.words())]
        return any(text.casefold() in word.casefold() for word in words)


@attrs.frozen
class Filter:
    """Which changes to list. Times are in milliseconds; `kind` is a whole kind or its noun."""

    actor: str | None = None
    session: str | None = None
    kind: str | None = None
    cause: str | None = None
    since: int | None = None
    until: int | None = None
    routine: bool = False  # include bookkeeping


def moment(at: int) -> datetime:
    return datetime.fromtimestamp(at / 1000, UTC)


def assemble(db: apsw.Connection, events: list[Event], undone: str = "") -> Change:
    steps, notes = [], []
    for event in events:
        if event.kind in ITEM_KINDS:
            after = None if event.kind in ENDINGS else versions.select(db, "v.pos = ?", event.pos)[0]
            before = versions.ended_by(db, event)
            if before or after:
                steps.append(Step(event.kind, before, after))
        elif event.kind in KINDS and event.kind != STORED and (body := event.body()):
            notes.append(NewEvent(event.kind, body))
    e = events[-1]
    reason = reasons.read(e.reason)
    if e.actor not in ("user", "agent", "review"):  # the words are lorelog's own, which format 1 stored as such
        reason = reasons.recognised(reason)
    return Change(
        e.change, moment(e.at), e.actor, e.session, reason, e.cause, tuple(steps), tuple(notes), undone, e.pos
    )


def load(db: apsw.Connection, change: str, pos: int) -> Change:
    """A change by its whole id, as seen from a position."""
    first, last = db.execute("SELECT first, last FROM change_spans WHERE id = ?", (change,)).get
    events = select(db, "pos BETWEEN ? AND ? AND change = ? AND NOT received ORDER BY pos", first, last, change)
    if not events:
        raise apsw.CorruptError(f"change {change[:8]} has no events")
    return assemble(db, events, undone_by(db, change, pos))


def find(db: apsw.Connection, wanted: Filter, pos: int, limit: int = -1) -> list[tuple[int, str]]:
    """Where each matching change up to a position begins, and its id, newest first."""
    tests = {
        "k.kind = ?": wanted.kind,
        "actor = ?": wanted.actor,
        "session = ? AND session != ''": wanted.session,
        "cause = ? AND cause != ''": wanted.cause,
        "+at >= ?": wanted.since,
        "+at <= ?": wanted.until,
    }
    given = {test: value for test, value in tests.items() if value is not None}
    source = "change_spans k" if wanted.kind is None else "change_kinds k JOIN change_spans USING (first)"
    is_timed = not wanted.routine and (wanted.since, wanted.until) != (None, None)
    first, last = span_of(db, wanted.since, wanted.until) if is_timed else (0, pos)
    where = " AND ".join([*given, "k.first BETWEEN ? AND ?", "1" if wanted.routine else "NOT routine"])
    query = f"SELECT k.first, id FROM {source} WHERE {where} ORDER BY k.first DESC LIMIT ?"
    return list(db.execute(query, (*given.values(), first, min(pos, last), limit)))


def touching(db: apsw.Connection, item: str, after: int, pos: int, limit: int = -1) -> list[str]:
    """The changes to one item that lie past `after`, up to a position, newest first."""
    query = """
        SELECT b.change, e.change, v.pos, v.until FROM item_versions v
        JOIN events b ON b.pos = v.pos LEFT JOIN events e ON e.pos = v.until
        WHERE item = ?1 AND v.pos <= ?3
          AND v.pos >= coalesce((SELECT max(pos) FROM item_versions WHERE item = ?1 AND pos <= ?2), 0)
        ORDER BY v.pos DESC LIMIT ?4
    """
    found: dict[str, None] = {}
    for begun_by, ended_by, begun, ended in db.execute(query, (item, after, pos, limit)):
        if ended and after < ended <= pos:
            found[ended_by] = None
        if begun > after:
            found[begun_by] = None
    return list(found)[: limit if limit >= 0 else None]


def approvals(db: apsw.Connection, proposal: str, pos: int) -> list[Event]:
    """There are several if one was undone."""
    where = "pos IN (SELECT until FROM item_versions WHERE item = ?) AND +kind = 'proposal.approved' AND pos <= ?"
    return select(db, where, proposal, pos)


def last_change(db: apsw.Connection, item: str, pos: int) -> Change:
    """The latest change, up to a position, to an item that existed by then."""
    return load(db, touching(db, item, 0, pos, limit=1)[0], pos)


def start_of(db: apsw.Connection, change: str) -> int:
    return int(db.execute("SELECT first FROM change_spans WHERE id = ?", (change,)).get)


def time_of(db: apsw.Connection, change: str) -> int:
    """Of a change made here, or else of one received from another machine."""
    query = """
        SELECT coalesce((SELECT at FROM change_spans WHERE id = ?1), (SELECT at FROM events WHERE change = ?1 LIMIT 1))
    """
    return int(db.execute(query, (change,)).get)


def time_after(db: apsw.Connection, pos: int) -> datetime:
    """Of the first event past a position, which must not be the last."""
    return moment(db.execute("SELECT at FROM events WHERE pos > ? ORDER BY pos LIMIT 1", (pos,)).get)


def position_at(db: apsw.Connection, at: int) -> int:
    """Where the log stood at a time."""
    query = "SELECT last FROM change_spans WHERE NOT routine AND at <= ? ORDER BY at DESC, first DESC LIMIT 1"
    return db.execute(query, (at,)).get or 0


def change_id(db: apsw.Connection, prefix: str) -> str | None:
    return _expand(db, "change_spans", "id", prefix)


def item_id(db: apsw.Connection, prefix: str) -> str | None:
    return _expand(db, "item_versions", "item", prefix)


def _expand(db: apsw.Connection, table: str, column: str, prefix: str) -> str | None:
    """The one id that starts with a prefix of at least four characters."""
    prefix = prefix.strip().lower()
    if not ID_PREFIX.fullmatch(prefix):
        return None
    query = f"SELECT DISTINCT {column} FROM {table} WHERE {column} BETWEEN ?1 AND ?1 || 'g' LIMIT 10"
    found: list[str] = [match for (match,) in db.execute(query, (prefix,))]
    if len(found) > 1:
        raise Error("ambiguous", f"{prefix} could be {', '.join(found)}.", "Give more of the id.", candidates=found)
    return found[0] if found else None


def ending(db: apsw.Connection, item: str, pos: int) -> str:
    """The kind of the event by which an item had ended at a position, or "" if it had not."""
    query = """
        SELECT kind FROM events WHERE pos <= ?2
        AND pos = (SELECT until FROM item_versions WHERE item = ?1 AND pos <= ?2 ORDER BY pos DESC LIMIT 1)
    """
    return str(db.execute(query, (item, pos)).get or "")
