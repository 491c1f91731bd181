"""The index of the live notes, lessons and recipes, by the terms that they hold. `ranker` reads it.

It lies in learning.db, so it changes in the same transaction as the log, and a new process has nothing to build.
"""

import re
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

TABLES = {
    # `terms` has a space on each side of each term. `keywords` is JSON: for each keyword, the terms that it needs.
    "recall_items": """
        CREATE TABLE recall_items (
            pos INTEGER PRIMARY KEY, item TEXT NOT NULL UNIQUE, noun TEXT NOT NULL, project INTEGER NOT NULL,
            offered INTEGER NOT NULL, pinned INTEGER NOT NULL, expires INTEGER, length INTEGER NOT NULL,
            terms TEXT NOT NULL, keywords TEXT NOT NULL
        );
        CREATE INDEX recall_pinned ON recall_items (project) WHERE pinned;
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

_PREFIXES = tuple(f"{kind.NOUN}." for kind in LEARNED if issubclass(kind, Recalled))
_SEPARATOR = re.compile(r"[,;，；、]")

# Each takes the noun, the terms as JSON, the project and the position.
_ADD = """
INSERT INTO recall_postings SELECT :noun, value, :project, :pos FROM json_each(:terms) WHERE value != '';
INSERT INTO recall_terms SELECT :noun, value, 1 FROM json_each(:terms) WHERE 1
ON CONFLICT DO UPDATE SET items = items + 1;
"""
_THOSE = "noun = :noun AND term IN (SELECT value FROM json_each(:terms))"
_REMOVE = f"""
DELETE FROM recall_postings WHERE {_THOSE} AND project = :project AND pos = :pos;
DELETE FROM recall_terms WHERE {_THOSE} AND items = 1;
UPDATE recall_terms SET items = items - 1 WHERE {_THOSE};
"""


def evolve(db: apsw.Connection, event: Event) -> None:
    if not event.kind.startswith(_PREFIXES):
        return
    gone = db.execute("DELETE FROM recall_items WHERE item = ? RETURNING noun, terms, project, pos", (event.subject,))
    for noun, held, project, pos in gone.fetchall():
        db.execute(_REMOVE, {"noun": noun, "terms": as_json([ALL, *str(held).split()]), "project": project, "pos": pos})
    if isinstance(item := event.body(), Recalled):
        _add(db, event.pos, event.subject, item)


def of(items: Iterable[Recalled]) -> apsw.Connection:
    """An index of just these items, in memory: for a view of the past. The caller closes it."""
    db = apsw.Connection(":memory:")
    with db:
        db.execute("".join(TABLES.values()))
        for pos, item in enumerate(items):
            _add(db, pos, item.id, item)
    return db


def terms_of(text: str) -> list[str]:
    return [regular(term) for term in terms(text)]


def as_json(value: object) -> str:
    return msgspec.json.encode(value).decode()


def _add(db: apsw.Connection, pos: int, item_id: str, item: Recalled) -> None:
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
    db.execute(_ADD, {"noun": item.NOUN, "terms": as_json([ALL, *listed]), "project": project, "pos": pos})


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
