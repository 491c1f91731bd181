"""Checks events, their chains and their texts, whether they come from a log, an export or another machine."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from hashlib import sha256
from types import GenericAlias
from typing import cast

import apsw
from msgspec import Struct, ValidationError, convert, structs

from lorelog_eventlog import progress
from lorelog_eventlog.database import RESCUE
from lorelog_eventlog.envelope import Event, text_digest
from lorelog_eventlog.error import Error
from lorelog_eventlog.events import EXPIRING_KINDS, VERSIONS
from lorelog_eventlog.events.base import EXPIRING, SHARED
from lorelog_eventlog.events.erasures import Erasure
from lorelog_eventlog.log import head, select
from lorelog_eventlog.migrations import DISPUTED, arrivals

_SALT = re.compile(r"(?:[0-9a-f]{32})?")
_LAST_MOMENT = 253_402_214_400_000  # the end of the year 9999, past which a time cannot be shown
_PAGE = 250
_ROWS = GenericAlias(list, GenericAlias(tuple, tuple(Event.__annotations__.values())))
_IN_DOUBT = 2  # stands for a `received` flag that the record of arrivals contradicts


class Fault(Struct, frozen=True, order=True):
    """What is wrong with one event."""

    pos: int
    event: str
    change: str
    why: str

    def __str__(self) -> str:
        names = f" ({self.event}, change {self.change[:8]})" if self.event else ""
        return f"event {self.pos}{names} {self.why}"


class Auditor:
    """Takes events in log order. An erasure comes after what it covers, so ask for `faults` only at the end.

    `tips` gives the counter and id of the last known event of each (origin, stream), to check a continuation.
    """

    def __init__(self, tips: dict[tuple[str, str], tuple[int, str]] | None = None) -> None:
        self.count = 0
        self._tips = dict(tips or {})
        self._ids = sha256()
        self._faults: list[Fault] = []
        self._altered: list[tuple[Fault, str]] = []  # texts that only an erasure can account for, with their digests
        self._vouched: dict[str, set[str]] = defaultdict(set)

    @property
    def head(self) -> str:
        """A hash of the ids so far, in order, without the bookkeeping that expires."""
        return self._ids.hexdigest()[:32]

    def add(self, event: Event | Fault) -> bool:
        """Returns whether the event can be read at all."""
        self.count += 1
        if isinstance(event, Fault):
            self._faults.append(event)
            return False
        if not event.stream.startswith(EXPIRING):
            self._ids.update(event.id.encode())
        chain = event.origin, event.stream
        n, prev = self._tips.get(chain, (0, ""))
        self._tips[chain] = event.n, event.id
        if why := flaw(event):
            self._faults.append(_fault(event, why))
        elif event.n != n + 1 or event.prev != prev:
            self._faults.append(_fault(event, f"does not follow event {n} of its chain: one is missing or misplaced"))
        if not why and (digest := text_digest(event.salt, event.reason, event.text)) != event.text_digest:
            self._altered.append((_fault(event, "has a text that does not match its digest"), digest))
        if not why and event.kind == "text.erased" and _is_decodable(event):
            self.vouch(cast(Erasure, event.body()).digests)
        return not why

    def vouch(self, digests: dict[str, str]) -> None:
        """Accept what an erasure says; `add` does this for those among the events."""
        for event_id, digest in digests.items():
            self._vouched[event_id].add(digest)

    def faults(self) -> list[Fault]:
        """In log order."""
        return sorted([*self._faults, *self.altered().values()])

    def altered(self) -> dict[int, Fault]:
        """The events, by position, whose texts have changed with no erasure to account for it."""
        return {f.pos: f for f, digest in self._altered if digest not in self._vouched.get(f.event, ())}


def flaw(event: Event) -> str:
    """What is wrong with an event taken alone, or ""."""
    if event.id != event.hash():
        return "does not match its id"
    if not _SALT.fullmatch(event.salt) or (not event.salt and (event.reason or event.text)):
        return "has a text that does not match its digest"
    if event.received not in (0, 1):
        return DISPUTED
    e = event
    if (
        "\0" in f"{e.origin}{e.stream}{e.change}{e.cause}{e.actor}{e.session}{e.subject}{e.kind}{e.reason}"
        or not (0 <= event.at < _LAST_MOMENT and 0 < event.v < 1 << 31)
        or (event.received and event.stream != SHARED)
        or (event.stream.startswith(EXPIRING) and event.kind in VERSIONS and event.kind not in EXPIRING_KINDS)
        or not _SALT.fullmatch(event.text_digest)
    ):
        return "has a malformed envelope"
    if _is_decodable(event):
        try:
            event.body()
        except (ValueError, RecursionError) as failure:
            return f"has a text that cannot be read as {event.kind}: {failure}"
    return ""


def is_known(event: Event) -> bool:
    """Whether this release can read all of its body. A store takes no writes while one of its own events is not."""
    return _is_decodable(event) and not (event.received and event.novelty())


def _is_decodable(event: Event) -> bool:
    return event.v <= VERSIONS.get(event.kind, 0)


def require_sound(events: Iterable[Event], name: str, auditor: Auditor | None = None) -> None:
    """Refuse events from elsewhere unless all are sound."""
    auditor = auditor or Auditor()
    for event in events:
        auditor.add(event)
    if faults := auditor.faults():
        hint = "Nothing was taken from it. Run `lorelog verify` on the store that it came from."
        raise Error("bad-events", f"{name} is damaged: {faults[0]}.", hint, event=faults[0].event)


def audited(db: apsw.Connection, name: object) -> Iterator[Event]:
    """The events of a log, up to the first that cannot be read. Raises in the end if any was unsound."""
    auditor, is_readable = Auditor(), True
    for event in rows(db):
        if is_readable := auditor.add(event) and is_readable:
            yield event  # type: ignore[misc]
    if faults := auditor.faults():
        raise Error("damaged", f"{name} is damaged: {faults[0]}.", RESCUE)
    if auditor.count != db.execute("SELECT count(*) FROM events").get:
        raise Error("damaged", f"{name} is damaged: some of its events cannot be reached.", RESCUE)


def rows(db: apsw.Connection) -> Iterator[Event | Fault]:
    """Every row of a log in order, with a fault in place of each stretch that cannot be read."""
    pos, size, last = -(1 << 63), _PAGE, 0
    with suppress(apsw.CorruptError):
        last = head(db)
    while True:
        try:
            page = select(db, "pos > ? ORDER BY pos LIMIT ?", pos, size)
        except (UnicodeError, apsw.CorruptError) as failure:
            if size > 1:
                size = 1
                continue
            following = _next_position(db, max(pos, 0))
            yield Fault(max(pos, 0) + 1, *_names(db, max(pos, 0) + 1), f"cannot be read: {failure}")
            if following is None:
                return
            pos, size = following, 1
            continue
        if not page:
            return
        if page[-1].pos <= pos:
            yield _fault(page[-1], "is out of order")
            return
        _doubt_flags(db, page)
        if _well_typed(page):
            yield from page
        else:
            yield from (event if _well_typed([event]) else _fault(event, "has a malformed envelope") for event in page)
        pos, size = page[-1].pos, min(2 * size, _PAGE)
        progress.report(pos, last, "Checking events")


def _doubt_flags(db: apsw.Connection, page: list[Event]) -> None:
    with suppress(apsw.CorruptError, apsw.SQLError, UnicodeError):  # the checks of pages and schema report those
        query = f"SELECT pos FROM ({arrivals(db)}) WHERE pos BETWEEN ? AND ?"
        arrived = {pos for (pos,) in db.execute(query, (page[0].pos, page[-1].pos))}
        for event in page:
            if event.received != (event.pos in arrived):
                event.received = _IN_DOUBT


def _next_position(db: apsw.Connection, pos: int) -> int | None:
    """The position to go on from, past the unreadable row that follows `pos`."""
    for start in (*range(pos, pos + 200), *(pos + (1 << power) for power in range(8, 32))):
        try:
            found = db.execute("SELECT min(pos) FROM events WHERE pos > ?", (start,)).get
        except apsw.CorruptError:
            continue
        if found is None or found > start:  # a damaged page can answer with any row
            return found if start == pos or found is None else start
    return None


def _names(db: apsw.Connection, pos: int) -> tuple[str, str]:
    try:
        return db.execute("SELECT lower(hex(id)), change FROM events WHERE pos = ?", (pos,)).get or ("", "")
    except (UnicodeError, apsw.CorruptError):
        return "", ""


def _well_typed(events: list[Event]) -> bool:
    """SQLite lets any column hold any type."""
    try:
        convert(list(map(structs.astuple, events)), _ROWS)
    except ValidationError:
        return False
    return True


def _fault(event: Event, why: str) -> Fault:
    return Fault(event.pos, event.id, str(event.change), why)
