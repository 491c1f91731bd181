"""Acting on an item, but only while it is still what the page showed."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from hashlib import sha256
from typing import Any, Literal, TypeVar, get_type_hints

import attrs
import msgspec

from lorelog.core.boundary import structure
from lorelog.files.survey import Scope
from lorelog.panel import diffs
from lorelog.panel.diffs import Row
from lorelog.panel.switcher import Switcher
from lorelog.panel.wording import Wording
from lorelog.store import Store, writer_of
from lorelog.subjects.skills import Skills
from lorelog_eventlog.error import Error
from lorelog_eventlog.events.base import Item
from lorelog_eventlog.events.memory import TARGETS, Entry
from lorelog_eventlog.events.skills import Skill
from lorelog_projections.history import Change

T = TypeVar("T", bound=Item)

_VERSIONS_SEARCHED = 20


@attrs.frozen
class Done:
    what: str  # the key of its message
    change: Change | None = None  # to offer for undoing
    next: str | None = None  # the page to go to


Action = Callable[[Store, Any], Done]


def decoded(body: bytes | str) -> object:
    try:
        return msgspec.json.decode(body)
    except (ValueError, RecursionError):
        raise Error("bad-argument", "The body is not JSON.", "Reload the page and try again.") from None


def perform(store: Store, action: Action, fields: object) -> Done:
    return action(store, structure(fields, get_type_hints(action)["form"], code="bad-argument", what="Bad form"))


def refused(error: Error, t: Wording) -> dict[str, Any]:
    """`seen` is the newer revision, if that was the cause, and `field` the one that is at fault."""
    headline, detail = t.refusal(error)
    if rows := difference(error):
        detail = "\n".join(_line(row, t) for row in rows)
    return {"code": error.code, "message": headline, "detail": detail} | {
        name: error.data.get(name) for name in ("seen", "field")
    }


def difference(error: Error) -> list[Row]:
    """What the person has not seen yet, if that was the cause."""
    edits = error.data["proposal"].edits if "proposal" in error.data else ()
    return [*error.data.get("rows", ()), *(row for edit in edits for row in diffs.rows(edit.before, edit.after, None))]


def _line(row: Row, t: Wording) -> str:
    text = "".join(piece for piece, _ in row.pieces)
    return t(f"field.{text}") if row.sign == "field" else f"{row.sign} {text}"


def saved(change: Change | None, what: str = "saved") -> Done:
    return Done(what, change) if change else Done("nothing")


def revision(*items: Item | None) -> str:
    return sha256(repr([item and (item.id, item.content()) for item in items]).encode()).hexdigest()[:16]


@contextmanager
def unchanged(store: Store, kind: type[T], item_id: str, seen: str) -> Iterator[T]:
    """The item, with the store locked, if its revision is still `seen` once outside edits are recorded."""

    def live(scope: Scope | None) -> T:
        with writer_of(store).read(scope) as state:
            if isinstance(item := state.get(item_id), kind):
                return item
        raise Error("gone", "It has been removed since the page was drawn.")

    item = live(None)
    with writer_of(store).exclusive():
        item = live(Scope(TARGETS, skills=[item.name] if isinstance(item, Skill) else ()))
        if revision(item) != seen:
            with writer_of(store).read() as state:
                named = Switcher(state.db).named
            rows = diffs.rows(named(_version(store, item.id, seen)), named(item))
            raise Error("changed", "It has changed since the page was drawn.", rows=rows, seen=revision(item))
        yield item


def _version(store: Store, item_id: str, seen: str) -> Item | None:
    """The item as it was at a revision, if that is a recent one."""
    versions = (step.before for change in store.history(item_id, _VERSIONS_SEARCHED) for step in change.steps)
    return next((version for version in versions if revision(version) == seen), None)


@attrs.frozen
class Act:
    id: str
    seen: str
    verb: Literal["remove", "clear", "enable", "disable", "confirm", "graduate", "pin", "unpin"]


def skills_of(store: Store, key: str) -> Skills:
    """The key is taken as it is: if it is a folder's path, another repository may lie there by now."""
    return Skills(writer_of(store).acting("user", project=key))


def act(store: Store, form: Act) -> Done:
    """Each verb is the method of that name on the item's part of the store."""
    with unchanged(store, Item, form.id, form.seen) as item:
        part = store.memory if isinstance(item, Entry) else getattr(store, f"{item.NOUN}s", None)
        if isinstance(item, Skill):
            part = skills_of(store, item.project)
        if not (method := getattr(part, form.verb, None)):
            raise Error("bad-argument", f"One cannot {form.verb} a {item.NOUN}.")
        done = saved(method(item.name if isinstance(item, Skill) else item.id), form.verb)
    return attrs.evolve(done, next="./skills") if isinstance(item, Skill) and form.verb == "remove" else done
