"""The items whose vectors lie nearest to a text's."""

from functools import lru_cache

import apsw
import numpy as np
from threadpoolctl import ThreadpoolController

from lorelog.core.settings.meaning import MeaningSettings
from lorelog.meaning import vectors
from lorelog.meaning.models import Matrix, embed
from lorelog.writer import Writer
from lorelog_eventlog.error import Error
from lorelog_projections.ranker import Among, Match
from lorelog_projections.recall import as_json
from lorelog_projections.versions import hashed

MAX_READ = 10_000  # the newest vectors that a query reads
_COMPARED = 200
_WEIGHT = 16  # of a perfect likeness; a rare word that is shared scores about 2
_DAMPING = 0.5
# On a scale from 0, for texts that have nothing in common, to 1.
_FOUND, _RELEVANT = 0.2, 0.35
_THREADS = ThreadpoolController()

_STORED = """
SELECT item, pos, vector FROM vectors WHERE rowid IN (
    SELECT rowid FROM vectors WHERE noun = ?1 AND (?2 IS NULL OR project IN (SELECT value FROM json_each(?2)))
    ORDER BY pos DESC LIMIT ?3
)
"""
_LIVE = """
SELECT item, pos FROM recall_items
WHERE pos IN (SELECT value FROM json_each(?)) AND offered AND coalesce(expires > ?, 1)
"""


def rank(writer: Writer, db: apsw.Connection, text: str, among: Among, by_words: list[Match]) -> list[Match]:
    """What is near enough to be found, and a further score for what the words have found."""
    with vectors.database(writer).reading() as file:
        places = None if among.projects is None else as_json(list(map(hashed, among.projects)))
        stored: list[tuple[str, int, bytes]] = list(file.execute(_STORED, (among.noun, places, MAX_READ)))
    live = set(db.execute(_LIVE, (as_json([pos for _, pos, _ in stored]), among.offered_at)))
    if not (stored := [row for row in stored if row[:2] in live]):
        return []
    marks = vectors.marks(writer)
    query, chance = _query(writer.settings.meaning, marks.get("folder", ""), text), marks.get("chance", 0.0)
    if any(len(vector) != query.nbytes for *_, vector in stored):
        raise Error("model-failed", "The model's vectors have changed their size.", "Run `lorelog rebuild`.")
    matrix = np.frombuffer(b"".join(vector for *_, vector in stored), np.float32).reshape(len(stored), -1)
    with _THREADS.limit(limits=1):  # on a busy machine, waiting for further threads takes far longer than the work
        likeness = (matrix @ query - chance) / max(1 - chance, 1e-6)
        nearest = np.argsort(-likeness)[:_COMPARED]
        scores = _contrasted(matrix[nearest], query)
    worded = {match.item for match in by_words}
    found = [
        Match(stored[row][0], _WEIGHT * max(float(score), 0), bool(likeness[row] >= _RELEVANT), stored[row][1])
        for row, score in zip(nearest, scores, strict=True)
        if likeness[row] >= _FOUND or stored[row][0] in worded
    ]
    # What has no vector yet is taken to be as near as the best that its words have beaten.
    by_item, has_vector, best = {match.item: match.score for match in found}, {row[0] for row in stored}, 0.0
    for match in reversed(by_words):
        best = max(best, by_item.get(match.item, 0))
        if match.item not in has_vector:
            found.append(match._replace(score=best))
    return found


@lru_cache(maxsize=1)  # a turn asks for notes, lessons and recipes
def _query(settings: MeaningSettings, folder: str, text: str) -> Matrix:
    return np.asarray(embed(settings, folder, [text], timeout=1)[0])


def _contrasted(rows: Matrix, query: Matrix) -> Matrix:
    """Cosines after damping what the rows have in common, as a word counts for less if every note holds it.

    The inner product is x (I + d R'R)^-1 y, computed from the rows' Gram matrix so that the width costs little.
    """
    centre = rows.sum(axis=0) / (len(rows) + 10)  # a few rows say little about what is usual
    rows, query = rows - centre, query - centre
    gram, shared = rows @ rows.T, rows @ query
    inverse = np.linalg.inv(np.eye(len(rows)) + _DAMPING * gram)
    products = inverse @ shared
    squares = (gram * inverse).sum(axis=1) * (query @ query - _DAMPING * shared @ products)
    return np.asarray(products / np.sqrt(np.maximum(squares, 1e-12)), dtype=np.float32)
