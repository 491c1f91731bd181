"""The items that are live at one point of the log."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import TypeVar, cast

import apsw
import msgspec

from lorelog_eventlog.events import ENDINGS
from lorelog_eventlog.events.base import Item, NewEvent
from lorelog_eventlog.events.memory import Entry
from lorelog_eventlog.log import head
from lorelog_projections import versions

T = TypeVar("T", bound=Item)


class State:
    """An unchanging value that is read on demand, so it is valid only within the transaction that made it."""

    def __init__(self, db: apsw.Connection, pos: int | None = None) -> None:
        self.db = db
        self._pos = pos
        self._stored: dict[str, list[Item]] = {}
        self._drafted: Mapping[str, Item | None] = {}

    @property
    def pos(self) -> int:
        return head(self.db) if self._pos is None else self._pos

    @property
    def _live(self) -> str:
        return versions.live_at(self._pos)

    def after(self, facts: Iterable[NewEvent]) -> "State":
        """The state that these events would produce."""
        state = State(self.db, self._pos)
        state._stored = self._stored
        state._drafted = {
            **self._drafted,
            **{body.id: None if kind in ENDINGS else body for kind, body in facts if isinstance(body, Item)},
        }
        return state

    def get(self, item_id: str) -> Item | None:
        if item_id in self._drafted:
            return self._drafted[item_id]
        return versions.at(self.db, item_id, self.pos)

    def many(self, item_ids: Sequence[str]) -> list[Item]:
        """Like `get` for each, in one query and without those that are not live."""
        if not item_ids:
            return []
        latest = "SELECT (SELECT max(pos) FROM item_versions WHERE item = value AND pos <= ?) FROM json_each(?)"
        where = f"v.pos IN ({latest}) AND +{self._live}"  # without the +, SQLite would go through every live item
        stored = versions.select(self.db, where, self.pos, msgspec.json.encode(item_ids).decode())
        found = {**{item.id: item for item in stored}, **self._drafted}
        return [item for item_id in item_ids if (item := found.get(item_id))]

    def all(self, kind: type[T]) -> list[T]:
        """The live items of one type, least recently written first."""
        if kind.NOUN not in self._stored:
            self._stored[kind.NOUN] = versions.select(
                self.db, f"v.noun = ? AND {self._live} ORDER BY +v.pos", kind.NOUN
            )
        return self._with_drafts(kind, self._stored[kind.NOUN])

    def each(self, kind: type[T], mentioning: str = "", page: int = 500) -> Iterator[T]:
        """Like `all` for a state without drafts, read only as far as it is asked for.

        Given a case-folded text, it skips most items whose id and stored words lack it. Test the rest.
        """
        live = f"WHERE noun = ? AND {self._live} ORDER BY pos"
        positions: Iterator[tuple[int]]
        if mentioning:
            query = f"SELECT pos, item || coalesce(text, '') FROM item_versions v LEFT JOIN texts USING (pos) {live}"
            rows, wanted = self.db.execute(query, (kind.NOUN,)), _as_stored(mentioning)
            positions = ((pos,) for pos, text in rows if wanted in text.casefold() or "\\u" in text)
        else:
            positions = self.db.execute(f"SELECT pos FROM item_versions v {live}", (kind.NOUN,))
        while batch := ",".join(str(pos) for (pos,) in islice(positions, page)):
            yield from cast(list[T], versions.select(self.db, f"v.pos IN ({batch}) ORDER BY v.pos"))

    def counts(self) -> dict[str, int]:
        """How many stored items are live, by noun."""
        return dict(self.db.execute(f"SELECT noun, count(*) FROM item_versions v WHERE {self._live} GROUP BY noun"))

    def held(self) -> list[Item]:
        """The stored items that the scanner holds."""
        return versions.select(
            self.db, f"v.pos IN (SELECT pos FROM item_versions v INDEXED BY versions_held WHERE held AND {self._live})"
        )

    def keyed(self, kind: type[T], key: str) -> list[T]:
        found = self.among(kind, "v.key = ?", versions.hashed(f"{kind.NOUN} {key}"))
        return [item for item in found if item.key == key]

    def among(self, kind: type[T], where: str, *values: str | int) -> list[T]:
        """The live items whose version `v` meets a condition. Drafted ones are not tested, so test the result."""
        stored = versions.select(self.db, f"{where} AND {self._live} ORDER BY +v.pos", *values)
        return self._with_drafts(kind, [item for item in stored if isinstance(item, kind)])

    def containing(self, kind: type[T], text: str) -> list[T]:
        """The live items of one type whose label holds a text. SQLite looks first, since there may be very many."""
        found = self.among(kind, "v.noun = ? AND instr(t.text, ?)", kind.NOUN, _as_stored(text))
        return [item for item in found if text in item.label]

    def entries(self, target: str) -> list[Entry]:
        """One memory file's entries, in order."""
        return sorted((e for e in self.all(Entry) if e.target == target), key=lambda entry: (entry.rank, entry.id))

    def ever(self, kind: type[T], key: str) -> list[T]:
        """Every version that the log has held under a key, at any time."""
        return cast(list[T], versions.select(self.db, "v.key = ?", versions.hashed(f"{kind.NOUN} {key}")))

    def authors(self, item_id: str) -> set[str]:
        """The actors that have written an item."""
        query = (
            "SELECT DISTINCT actor FROM item_versions v JOIN events e ON e.pos = v.author WHERE item = ? AND v.pos <= ?"
        )
        return {actor for (actor,) in self.db.execute(query, (item_id, self.pos))}

    def _with_drafts(self, kind: type[T], stored: list[Item]) -> list[T]:
        if not self._drafted:
            return cast(list[T], list(stored))
        kept = [item for item in stored if item.id not in self._drafted]
        return cast(list[T], kept + [item for item in self._drafted.values() if isinstance(item, kind)])


def _as_stored(text: str) -> str:
    return msgspec.json.encode(text).decode()[1:-1]
