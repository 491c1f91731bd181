"""Search over all that was learned. The index is made anew for each search."""

from contextlib import closing

import apsw
import attrs

from lorelog_eventlog.events.base import Item
from lorelog_eventlog.events.notes import Note
from lorelog_eventlog.events.proposals import LEARNED, Learned
from lorelog_projections import projects, ranker
from lorelog_projections.search.query import Query
from lorelog_projections.search.snippets import Marker, snippet
from lorelog_projections.state import State
from lorelog_projections.tokens import TOKENIZER, indexable

_MOST_NOTES = 500


@attrs.frozen
class LearnedHit:
    type: str  # the item's noun, such as memory or skill
    id: str
    label: str
    snippet: str
    held: bool


def searchable(state: State, text: str, offered_in: str | None, now: int) -> list[Learned]:
    """Notes may be very many, so only those that the ranker puts first for the text are taken."""
    visible = None if offered_in is None else projects.visible(state.db, offered_in)
    matches = ranker.rank(
        state.db, text, ranker.Among(Note.NOUN, visible, None if visible is None else now), _MOST_NOTES
    )
    items: list[Learned] = [item for kind in LEARNED if kind is not Note for item in state.all(kind)]
    items += [note for match in matches if isinstance(note := state.get(match.item), Note)]
    return items if visible is None else [item for item in items if item.applies_in(visible)]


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
