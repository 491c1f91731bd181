"""The index of the live notes, lessons and recipes, by the terms that they hold. `ranker` reads it.

It lies in learning.db, so it changes in the same transaction as the log, and a new process has nothing to build.
"""

import re
from collections import defaultdict
from collections.abc import Iterable

import apsw
import msgspec

from lorelog_eventlog.envelope import Event
from lorelog_eventlog.events.lessons import Advice
from lorelog_eventlog.events.notes import Note
from lorelog_eventlog.events.proposals import LEARNED
from lorelog_projections.tokens import is_unspaced, regular, terms, words
from lorelog_projections.versions import hashed

Recalled = Note | Advice

# A term of a scope or a keyword is indexed once more, behind its mark. So is the first, which names the subject.
SCOPE, KEYWORD, SUBJECT = "@", "#", "^"
ALL = ""  # every item is counted under this term

FOLDS = tuple(f"{kind.NOUN}." for kind in LEARNED if issubclass(kind, Recalled))
TABLES = {
    # `terms` has a space on each side of each term. `keywords` is JSON: for each keyword, the terms that it needs.
    "recall_items": """
        CREATE TABLE recall_items (
            pos INTEGER PRIMARY KEY, item TEXT NOT NULL UNIQUE, noun TEXT NOT NULL, project INTEGER NOT NULL,
            offered INTEGER NOT NULL, pinned INTEGER NOT NULL, expires INTEGER, length INTEGER NOT NULL,
            terms TEXT NOT NULL, keywords TEXT NOT NULL
        );
        CREATE INDEX recall_by_project ON recall_items (project);
        CREATE INDEX recall_pinned ON recall_items (project) WHERE pinned;
        CREATE INDEX recall_expiring ON recall_items (project) WHERE expires IS NOT NULL;
    """,
    "recall_postings": """
        CREATE TABLE recall_postings (
            noun TEXT, term TEXT, project INTEGER, pos INTEGER, PRIMARY KEY (noun, term, project, pos)
        ) WITHOUT ROWID;
    """,
    "recall_terms": """
        CREATE TABLE recall_terms (
            noun TEXT, term TEXT, items INTEGER NOT NULL, PRIMARY KEY (noun, term)
        ) WITHOUT ROWID;
    """,
}

_SEPARATOR = re.compile(r"[,;，；、]")

_THOSE = "noun = :noun AND term IN (SELECT value FROM json_each(:terms))"
_REMOVE = f"""
DELETE FROM recall_postings WHERE {_THOSE} AND project = :project AND pos = :pos;
DELETE FROM recall_terms WHERE {_THOSE} AND items = 1;
UPDATE recall_terms SET items = items - 1 WHERE {_THOSE};
"""
_COUNT = "INSERT INTO recall_terms VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET items = items + excluded.items"
_DROP = "DELETE FROM recall_items WHERE item IN (SELECT value FROM json_each(?)) RETURNING noun, terms, project, pos"


def evolve(db: apsw.Connection, events: list[Event]) -> None:
    """Only the last word on each item counts."""
    latest = {event.subject: event for event in events}
    for noun, held, project, pos in db.execute(_DROP, (as_json(list(latest)),)).fetchall():
        db.execute(_REMOVE, {"noun": noun, "terms": as_json([ALL, *str(held).split()]), "project": project, "pos": pos})
    _add(db, ((e.pos, e.subject, item) for e in latest.values() if isinstance(item := e.body(), Recalled)))


def of(items: Iterable[Recalled]) -> apsw.Connection:
    """An index of just these items, in memory: for a view of the past. The caller closes it."""
    db = apsw.Connection(":memory:")
    with db:
        db.execute("".join(TABLES.values()))
        _add(db, ((pos, item.id, item) for pos, item in enumerate(items)))
    return db


def terms_of(text: str) -> list[str]:
    return [regular(term) for term in terms(text)]


def as_json(value: object) -> str:
    return msgspec.json.encode(value).decode()


def _add(db: apsw.Connection, items: Iterable[tuple[int, str, Recalled]]) -> None:
    postings: dict[tuple[str, str], list[tuple[int, int]]] = defaultdict(list)
    for pos, item_id, item in items:
        place = hashed(item.project), pos
        for term in (ALL, *_index(db, pos, item_id, item)):
            postings[item.NOUN, term].append(place)
    db.executemany(_COUNT, [(*key, len(places)) for key, places in postings.items()])
    in_order = (key + place for key in sorted(postings) if key[1] != ALL for place in sorted(postings[key]))
    db.executemany("INSERT INTO recall_postings VALUES (?, ?, ?, ?)", in_order)


def _index(db: apsw.Connection, pos: int, item_id: str, item: Recalled) -> list[str]:
    """Returns the terms that it is filed under."""
    plain = terms_of("\n".join(item.passages))
    held, keywords = {*plain, *(SUBJECT + term for term in plain[:1])}, []
    if isinstance(item, Advice):
        keywords = [needed for keyword in _keywords(item) if (needed := _terms_of_keyword(keyword.strip()))]
        held.update(SCOPE + term for term in terms_of(item.scope))
        held.update(KEYWORD + term for needed in keywords for term in needed)
    pinned, expires = (item.pinned, item.expires) if isinstance(item, Note) else (False, None)
    project, offered, listed = hashed(item.project), not item.held and getattr(item, "enabled", True), sorted(held)
    row = pos, item_id, item.NOUN, project, offered, pinned, expires, len(plain), f" {' '.join(listed)} "
    db.execute("INSERT INTO recall_items VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", (*row, as_json(keywords)))
    return listed


def _keywords(item: Advice) -> list[str]:
    """With commas, `force push` is one keyword that needs both words. Without, each word is one."""
    given = _SEPARATOR.split(item.keywords) if _SEPARATOR.search(item.keywords) else item.keywords.split()
    return [*given, *filter(_is_one_run, _SEPARATOR.split(item.scope))]


def _terms_of_keyword(keyword: str) -> list[str]:
    return [keyword] if len(keyword) == 1 and is_unspaced(keyword) else sorted(set(terms_of(keyword)))


def _is_one_run(phrase: str) -> bool:
    """A scope such as 数据库 has no words to weigh, so it counts as a keyword."""
    found = words(phrase)
    return len(found) == 1 and is_unspaced(found[0])
