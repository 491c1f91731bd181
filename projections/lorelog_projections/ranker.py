"""The one ranker of notes, lessons and recipes: how well each matches a text, and whether it bears on it at all.

A query reads a bounded part of the index, so it costs about the same however many items there are. It reads the rest
of its common words only if an item that holds those could beat what was found.
"""

import unicodedata
from collections.abc import Collection, Iterable
from functools import cache
from itertools import combinations
from math import log, sqrt
from typing import NamedTuple

import apsw
import msgspec

from lorelog_projections.languages import KIN_PREFIX, are_kin, is_plain, small_terms
from lorelog_projections.recall import ALL, KEYWORD, SCOPE, SUBJECT, as_json, terms_of
from lorelog_projections.tokens import is_unspaced, without_particles, words
from lorelog_projections.versions import hashed

MAX_QUERY = 8000  # characters read of a long request: half from each end
MAX_TERMS = 64  # the rarest of a query's terms that are scored
MAX_CANDIDATES = 600  # gathered from the rarest terms first, and for each term the newest first
_PLENTY = 250  # once there are enough candidates, a term that would take them past this only adds to their scores
_RESCORED = 30
_SURE = 5  # no item is left unread that shares more with a request than this many of the best do
_MOST_COMMON_TERMS = 8  # of a long request, that are read to their end
_NEARBY = 0.3  # what is written together is often about one thing, so a word of a neighbour in the log counts a little

# The evidence that a shared word gives, and how much an item needs.
FAINT, TELLING, ENOUGH = 1, 2, 3
MANY = 20  # among more items than this, commonplace words are shared by chance, and are no evidence

# Words that nearly any request or error holds, whatever it is about.
_COMMONPLACE = """
add always anything before call change check code command continue create error fail failure file find first fix get
give go good great hello help hi issue let like line look make need never new next now ok okay one only out problem
project run see set show something sure take tell thank thing time try up update use want way work write yes
继续 好的 谢谢 可以 问题 运行 代码 文件 项目 检查 修改 使用 需要 现在
"""


class Match(NamedTuple):
    item: str
    score: float
    relevant: bool  # it shares enough with the text to be given unasked
    pos: int  # higher is newer


class Among(NamedTuple):
    """Which items may match."""

    noun: str
    projects: Collection[str] | None = None  # None is all
    offered_at: int | None = None  # leaves out what is held, switched off, or expired at this time


def rank(db: apsw.Connection, text: str, among: Among, limit: int, without: str = "") -> list[Match]:
    """The best matches, best first. The words of `without` do not count."""
    if not (total := _counts(db, among.noun, [ALL]).get(ALL)):
        return []
    if len(text) > MAX_QUERY:
        text = f"{text[: MAX_QUERY // 2]}\n{text[-MAX_QUERY // 2 :]}"
    small = small_terms(text)
    asked = set(terms_of(text)).difference(terms_of(without) if without else (), small)
    if small or not is_plain(text):
        asked = _as_indexed(db, among.noun, asked)
    named = asked if text.isascii() else asked | set(filter(is_unspaced, set(unicodedata.normalize("NFKC", text))))
    marked = [*(mark + term for mark in (SCOPE, SUBJECT) for term in asked), *(KEYWORD + term for term in named)]
    counts = _counts(db, among.noun, [*asked, *marked])
    rarest = sorted(counts, key=lambda term: (counts[term], term))[:MAX_TERMS]
    weights = {term: _rarity(term, counts[term], total) for term in rarest}
    whole = _whole_pairs(text)
    telling = {term: TELLING if term in whole else _weight(term) for term in asked - _commonplace()}
    faint = asked & _commonplace() if total <= MANY else set()
    wanted = max(limit, _RESCORED)
    candidates, unread = _candidates(db, {term: counts[term] for term in rarest}, among, wanted)
    best = _best(db, candidates, weights, among, wanted)
    plain = [(f" {term} ", weight) for term, weight in weights.items() if term in asked]
    if common := [(term, weights[term]) for term in unread if term in asked][:_MOST_COMMON_TERMS]:
        shared = sorted((sum([w for term, w in plain if term in terms]) for _, _, _, terms, _, _ in best), reverse=True)
        to_beat = shared[_SURE - 1] if len(shared) >= _SURE else 0
        if overlooked := _sharing_more(db, common, among, to_beat) - candidates:
            best = _best(db, overlooked | {pos for _, _, pos, *_ in best}, weights, among, wanted)
    rescored = []
    for item, score, pos, terms, keywords, nearby in best:
        borrowed = sum([weight for term, weight in plain if term not in terms and term in nearby])
        rescored.append((score + _NEARBY * borrowed, pos, item, terms, keywords))
    needed = _needed(asked, telling, (_evidence(telling, faint, terms) for _, _, _, terms, _ in rescored))
    return [
        Match(item, score, _evidence(telling, faint, terms) >= needed or _has_keyword(named, keywords), pos)
        for score, pos, item, terms, keywords in sorted(rescored, reverse=True)[:limit]
    ]


def fuse(*rankings: Iterable[Match]) -> list[Match]:
    """One ranking out of several. Scores add up, and an item is relevant if any ranking finds it so.

    Any further measure, such as likeness of meaning, joins the words here.
    """
    fused: dict[str, Match] = {}
    for match in (match for ranking in rankings for match in ranking):
        if other := fused.get(match.item):
            match = match._replace(score=match.score + other.score, relevant=match.relevant or other.relevant)
        fused[match.item] = match
    return sorted(fused.values(), key=lambda match: (-match.score, -match.pos))


def _counts(db: apsw.Connection, noun: str, terms: list[str]) -> dict[str, int]:
    query = "SELECT term, items FROM json_each(?) CROSS JOIN recall_terms ON noun = ? AND term = value"
    return dict(db.execute(query, (as_json(terms), noun)))


def _as_indexed(db: apsw.Connection, noun: str, asked: set[str]) -> set[str]:
    """Latin words are stemmed as English, so a word of another language may be filed with another ending."""
    query = "SELECT term FROM recall_terms WHERE noun = ? AND term >= ?2 AND term < ?2 || char(0x10FFFF) LIMIT 50"
    inflected = [term for term in sorted(asked) if len(term) >= KIN_PREFIX and term.isalpha()][:MAX_TERMS]
    filed = {}
    for term in set(inflected).difference(_counts(db, noun, inflected)):
        alike = (str(other) for (other,) in db.execute(query, (noun, term[:KIN_PREFIX])).fetchall())
        filed[term] = next((other for other in alike if are_kin(term, other)), term)
    return {filed.get(term, term) for term in asked}


def _whole_pairs(text: str) -> set[str]:
    """Two characters that stand between small words are a word, whereas a pair out of a longer run may be none."""
    runs = () if text.isascii() else filter(is_unspaced, words(text))
    return {part for run in runs for part in without_particles(run) if len(part) == 2}


def _rarity(term: str, count: int, total: int) -> float:
    """The root of BM25's weight: in a text this short, holding more of the words says more than holding the rarest."""
    weight = sqrt(log(1 + (total - count + 0.5) / (count + 0.5)))
    return weight / 2 if term.startswith(SUBJECT) or term in _commonplace() else weight


def _best(
    db: apsw.Connection, candidates: set[int], weights: dict[str, float], among: Among, limit: int
) -> list[tuple[str, float, int, str, str, str]]:
    if not candidates:
        return []
    # BM25 with k1 = 1.2 and b = 0.3, for items of about ten terms.
    shared = " + ".join(["iif(instr(terms, ?), ?, 0)"] * len(weights))
    query = f"""
        SELECT item, score, pos, terms, keywords, (
            SELECT group_concat(terms) FROM recall_items
            WHERE pos BETWEEN best.pos - 2 AND best.pos + 2 AND project = best.project
        ) FROM (
            SELECT pos, ({shared}) * 2.2 / (1.84 + 0.036 * length) AS score
            FROM json_each(?) CROSS JOIN recall_items ON pos = value WHERE ? OR offered AND coalesce(expires > ?, 1)
            ORDER BY score DESC, pos DESC LIMIT ?
        ) CROSS JOIN recall_items best USING (pos)
    """
    scored = [value for term, weight in weights.items() for value in (f" {term} ", weight)]
    return list(db.execute(query, (*scored, as_json(candidates), among.offered_at is None, among.offered_at, limit)))


def _candidates(db: apsw.Connection, counts: dict[str, int], among: Among, wanted: int) -> tuple[set[int], list[str]]:
    """With the terms that were not read to their end."""
    found: set[int] = set()
    unread = list(counts)
    for term, count in counts.items():
        room = max(MAX_CANDIDATES, wanted) - len(found)
        if room <= 0 or (len(found) >= wanted and len(found) + count > _PLENTY):
            break
        found |= (holding := _holding(db, term, among, room))
        if len(holding) < room:
            unread.remove(term)
    return found, unread


def _sharing_more(db: apsw.Connection, terms: list[tuple[str, float]], among: Among, to_beat: float) -> set[int]:
    """The items that hold enough of these terms to weigh more than `to_beat`."""
    if sum([weight for _, weight in terms]) <= to_beat:
        return set()
    holders = [(_holding(db, term, among), weight) for term, weight in terms]
    several = set[int]().union(*(one & other for (one, _), (other, _) in combinations(holders, 2)))
    found = {pos for pos in several if sum([weight for items, weight in holders if pos in items]) > to_beat}
    return found.union(*(items for items, weight in holders if weight > to_beat))


def _holding(db: apsw.Connection, term: str, among: Among, most: int = -1) -> set[int]:
    """The items that hold a term: of each project, the newest."""
    query = "SELECT json_group_array(pos) FROM (SELECT pos FROM recall_postings WHERE noun = ? AND term = ? {} LIMIT ?)"
    if among.projects is None:
        query, projects = query.format("AND ? ORDER BY project DESC, pos DESC"), [1]
    else:
        query, projects = query.format("AND project = ? ORDER BY pos DESC"), list(map(hashed, among.projects))
    found: set[int] = set()
    for project in projects:
        found.update(msgspec.json.decode(db.execute(query, (among.noun, term, project, most)).get))
    return found


def _evidence(telling: dict[str, int], faint: set[str], terms: str) -> int:
    """All commonplace words together count as one."""
    held = set(terms.split())
    total = 0 if faint.isdisjoint(held) else FAINT
    for term in held.intersection(telling):
        total += ENOUGH if telling[term] == TELLING and SCOPE + term in held else telling[term]
    return total


def _has_keyword(named: set[str], keywords: str) -> bool:
    return any(map(named.issuperset, msgspec.json.decode(keywords)))


def _needed(asked: set[str], telling: dict[str, int], evidence: Iterable[int]) -> int:
    """One telling word is enough if a request has no other, or one other and no item has both.

    A long request shares a few by chance.
    """
    one_will_do = TELLING in telling.values() and (
        len(telling) == 1 or (len(telling) == 2 and max(evidence, default=0) < ENOUGH)
    )
    return TELLING if one_will_do else ENOUGH + len(asked) // 20


def _weight(term: str) -> int:
    return FAINT if len(term) < 2 or term.isdigit() or is_unspaced(term) else TELLING


@cache
def _commonplace() -> frozenset[str]:
    return frozenset(terms_of(_COMMONPLACE))
