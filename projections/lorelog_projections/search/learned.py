"""Search over entries, skills, lessons and recipes. They are few, so their index is made anew for each search."""

from contextlib import closing

import apsw
import attrs

from lorelog_eventlog.events.base import Item
from lorelog_eventlog.events.lessons import Advice, Lesson, Recipe
from lorelog_eventlog.events.memory import Entry
from lorelog_eventlog.events.proposals import Learned
from lorelog_eventlog.events.skills import Skill
from lorelog_projections.search.query import Query
from lorelog_projections.search.snippets import Marker, snippet
from lorelog_projections.state import State
from lorelog_projections.tokens import TOKENIZER, indexable


@attrs.frozen
class LearnedHit:
    type: str  # memory, skill, lesson or recipe
    id: str
    label: str
    snippet: str
    held: bool


def searchable(state: State, offered_in: str | None) -> list[Learned]:
    items: list[Learned] = [*state.all(Entry), *state.all(Skill), *state.all(Lesson), *state.all(Recipe)]
    return items if offered_in is None else [item for item in items if _is_offered(item, offered_in)]


def search(items: list[Learned], query: Query, page: slice) -> list[LearnedHit]:
    if not query.terms:
        return []
    texts = [_text(item) for item in items]
    match = " AND ".join([f"({' OR '.join(t.match for t in query.terms)})", *(t.match for t in query.required)])
    with closing(apsw.Connection(":memory:")) as db, db:
        db.execute(f"CREATE VIRTUAL TABLE words USING fts5(text, content = '', tokenize = '{TOKENIZER}')")
        db.executemany("INSERT INTO words (rowid, text) VALUES (?, ?)", enumerate(map(indexable, texts)))
        best = [row for (row,) in db.execute("SELECT rowid FROM words(?) ORDER BY rank, rowid DESC", (match,))]
    marker = Marker(query)
    return [_hit(items[row], texts[row], marker) for row in best[page]]


def _hit(item: Item, text: str, marker: Marker) -> LearnedHit:
    return LearnedHit(item.NOUN, item.id, item.label, snippet(text, marker.spans(text)[0]), item.held)


def _is_offered(item: Learned, project: str) -> bool:
    if isinstance(item, Advice):
        return item.applies_in(project)
    return not item.held and (isinstance(item, Entry) or item.project in ("", project))


def _text(item: Learned) -> str:
    if isinstance(item, Advice):
        return "\n".join((item.title, item.trouble, item.remedy, item.scope, item.keywords))
    return item.text
