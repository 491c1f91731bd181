"""Counts over a stretch of the log. `since` is a time; `keys` are a project's, or None for all."""

import json
from collections import Counter
from collections.abc import Collection, Iterator

import apsw

from lorelog_projections import changes, projects
from lorelog_projections.cause_checks import UNDISMISSED
from lorelog_projections.rules import DAY
from lorelog_projections.state import State
from lorelog_projections.versions import hashed

Keys = Collection[str] | None

# A version `v`, in a change `c`, belongs to a project if its item does, or if one of the project's sessions wrote it.
_IN_PROJECT = """(
    :keys IS NULL OR c.session IN (SELECT value FROM json_each(:sessions)) OR (
        SELECT coalesce(text ->> 'project', text ->> '$.edits[0].after.project', text ->> '$.edits[0].before.project')
        FROM texts WHERE pos = v.pos AND text != ''
    ) IN (SELECT value FROM json_each(:keys))
)"""
_RECALLABLE = "(:keys IS NULL OR project IN (SELECT value FROM json_each(:keys)))"


def _json(values: Collection[object] | None) -> str | None:
    return None if values is None else json.dumps(list(values))


def added(db: apsw.Connection, since: int, keys: Keys, sessions: Collection[str]) -> list[tuple[int, str, int]]:
    """How many items are new, by day of the stretch and by noun. Proposals count, and so does what is gone again."""
    query = f"""
        SELECT (at - :since) / {DAY}, noun, count(*)
        FROM change_spans c CROSS JOIN item_versions v ON v.pos BETWEEN c.first AND c.last
        WHERE NOT routine AND at >= :since AND {_IN_PROJECT}
          AND NOT EXISTS (SELECT 1 FROM item_versions WHERE item = v.item AND pos < v.pos)
        GROUP BY 1, 2
    """
    return list(db.execute(query, {"since": since, "keys": _json(keys), "sessions": _json(sessions)}))


def errors(state: State, since: int, project: str | None) -> Counter[tuple[int, bool]]:
    """How many causes the sessions met, by day of the stretch and by whether an earlier session had met them there."""
    query = f"""
        SELECT coalesce(main, project), signature, min(happened) FROM meetings LEFT JOIN main_keys ON key = project
        WHERE {projects.within(project)} AND NOT ordinary AND {UNDISMISSED.format(pos=state.pos)}
        GROUP BY 1, 2, session ORDER BY 3
    """
    counts: Counter[tuple[int, bool]] = Counter()
    known = set()
    for main, signature, at in state.db.execute(query, (project,)):
        if at >= since:
            counts[(at - since) // DAY, (main, signature) in known] += 1
        known.add((main, signature))
    return counts


def undone(state: State, since: int, keys: Keys, sessions: Collection[str]) -> int:
    """The changes that were taken back, whole or in part, and not brought back again."""
    query = f"""
        SELECT c.id, e.change FROM change_kinds k CROSS JOIN change_spans undo USING (first)
        CROSS JOIN events e ON e.pos BETWEEN undo.first AND undo.last CROSS JOIN change_spans c ON c.id = e.subject
        WHERE k.kind = 'change.undone' AND undo.at >= :since AND +e.kind = k.kind AND EXISTS (
            SELECT 1 FROM events touched CROSS JOIN item_versions v ON v.item = touched.subject
            WHERE touched.pos BETWEEN c.first AND c.last AND {_IN_PROJECT}
        )
    """
    db = state.db
    rows: Iterator[tuple[str, str]] = db.execute(
        query, {"since": since, "keys": _json(keys), "sessions": _json(sessions)}
    )
    return len(
        {change for change, undo in rows if not (changes.is_undo(db, change) or changes.undone_by(db, undo, state.pos))}
    )


def served(db: apsw.Connection, since: int) -> dict[str, int]:
    """The sessions that were given something, each with the time of its first mark, however early that was."""
    query = (
        "SELECT m.session, min(at) FROM session_marks m CROSS JOIN events USING (pos) GROUP BY 1 HAVING max(at) >= ?"
    )
    return dict(db.execute(query, (since,)))


def unused(db: apsw.Connection, since: int, now: int, keys: Keys, shown: Collection[str]) -> dict[str, int]:
    """By noun, the notes, lessons and recipes that were on offer throughout and are not among those shown."""
    query = f"""
        SELECT noun, count(*) FROM recall_items CROSS JOIN events USING (pos)
        WHERE offered AND coalesce(expires > :now, 1) AND at < :since AND {_RECALLABLE}
          AND item NOT IN (SELECT value FROM json_each(:shown))
        GROUP BY noun
    """
    return dict(db.execute(query, {"since": since, "now": now, "keys": _hashes(keys), "shown": _json(shown)}))


def expired_notes(db: apsw.Connection, now: int, keys: Keys) -> int:
    query = f"SELECT count(*) FROM recall_items WHERE expires <= :now AND {_RECALLABLE}"
    return int(db.execute(query, {"now": now, "keys": _hashes(keys)}).get)


def _hashes(keys: Keys) -> str | None:
    return None if keys is None else _json([hashed(key) for key in keys])
