"""Search over all that was learned. The index is made anew for each search."""

from contextlib import closing

import apsw
import attrs

from lorelog_eventlog.events.base import Item
from lorelog_eventlog.events.proposals import LEARNED, Learned
from lorelog_projections import projects
from lorelog_projections.search.query import Query
from lorelog_projections.search.snippets import Marker, snippet
from lorelog_projections.state import State
from lorelog_projections.tokens import TOKENIZER, indexable


@attrs.frozen
class LearnedHit:
    type: str  # the item's noun, such as memory or skill
    id: str
    label: str
    snippet: str
    held: bool


def searchable(state: State, offered_in: str | None) -> list[Learned]:
    items: list[Learned] = [item for kind in LEARNED for item in state.all(kind)]
    if offered_in is None:
        return items
    visible = projects.visible(state.db, offered_in)
    return [item for item in items if item.applies_in(visible)]


def search(items: list[Learned], query: Query, page: slice) -> list[LearnedHit]:
    if not query.terms:
        return []
    texts = ["\n".join(item.passages) for item in items]
    match = " AND ".join([f"({' OR '.join(t.match for t in query.terms)})", *(t.match for t in query.required)])
    with closing(apsw.Connection(":memory:")) as db, db:
        db.execute(f"CREATE VIRTUAL TABLE words USING fts5(text, content = '', tokenize = '{TOKENIZER}')")
        db.executemany("INSERT INTO words (rowid, text) VALUES (?, ?)", enumerate(map(indexable, texts)))
        best = [row for (row,) in db.execute("SELECT rowid FROM words(?) ORDER BY rank, rowid DESC", (match,))]
    marker = Marker(query)
    return [_hit(items[row], texts[row], marker) for row in best[page]]


def _hit(item: Item, text: str, marker: Marker) -> LearnedHit:
    return LearnedHit(item.NOUN, item.id, item.label, snippet(text, marker.spans(text)[0]), item.held)
