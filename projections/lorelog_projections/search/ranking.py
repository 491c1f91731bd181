"""Puts matching messages in order. The order never depends on how many are asked for, so pages fit together."""

from collections.abc import Callable, Iterator
from functools import cache
from typing import NamedTuple

import apsw

from lorelog_projections.search.index import CONVERSATION, TIER, TOOL_OUTPUT, UNATTENDED, places
from lorelog_projections.search.matching import RARE, Matcher, Matches

TIER_WEIGHTS = {CONVERSATION: 1, TOOL_OUTPUT: 0.8, UNATTENDED: 0.5}
NEIGHBOUR_WEIGHTS = {-1: 0.7, -2: 0.55, 2: 0.35, 1: 0.3}  # an answer often lacks the words of its question
VERBATIM_BONUS, RARE_VERBATIM_BONUS = 1.5, 4  # only the second outweighs a lower tier
SESSION_WEIGHT = 0.15
SHORT, LONG = 30, 500  # characters: a very short message says little, and a very long one matches by chance
SELF_CONTAINED = 400  # characters: a longer message owes little to those around it


class Effort(NamedTuple):
    depth: int  # matches read for each term
    pool: int  # messages scored with their neighbours


KEYWORDS = Effort(100, 30)
SENTENCE = Effort(2000, 100)


class Ranked(NamedTuple):
    score: float
    pos: int
    session: int


def ranked(matcher: Matcher) -> Iterator[Ranked]:
    """Every match, best first. Reads deeper only when those found so far have all been taken."""
    is_sentence = matcher.query.is_sentence
    depth, pool = SENTENCE if is_sentence else KEYWORDS
    given: set[int] = set()
    while True:
        matches = matcher.matches(depth)
        weigh = _scale(matches.weights)
        rough = {key: weigh(bits) * TIER_WEIGHTS[key // TIER] for key, bits in matches.held.items() if key not in given}
        bonus = _verbatim_bonus(matches)
        for key in matches.verbatim - given:
            rough[key] *= bonus
        order = sorted(sorted(rough, reverse=True), key=rough.__getitem__, reverse=True)
        for start in range(0, len(order), pool):
            keys = {key + step for key in order[start : start + pool] for step in (0, *NEIGHBOUR_WEIGHTS)}
            keys = (keys & rough.keys()) - given
            given |= keys
            yield from _in_context(matcher.db, keys, matches, weigh, is_sentence)
        if matches.complete:
            return
        depth *= 8


def _in_context(
    db: apsw.Connection, keys: set[int], matches: Matches, weigh: Callable[[int], float], is_sentence: bool
) -> list[Ranked]:
    """A term that a message lacks counts in part if a message near it, or else one in its session, has it."""
    held, bonus = matches.held, _verbatim_bonus(matches)
    rows = places(db, keys)
    substance = 0.5 if is_sentence else 0
    near = {(session, seq): held[key] for key, session, seq, _ in rows} if len(matches.weights) > 1 else {}
    anywhere: dict[int, int] = {}
    for (session, _), bits in near.items():
        anywhere[session] = anywhere.get(session, 0) | bits
    every = (1 << len(matches.weights)) - 1
    scored = []
    for key, session, seq, length in rows:
        bits = held[key]
        own, context = weigh(bits), 0.0
        if bits != every:
            for step, share in NEIGHBOUR_WEIGHTS.items():
                if more := near.get((session, seq + step), 0) & ~bits:
                    context += share * weigh(more)
                    bits |= more
            context += SESSION_WEIGHT * weigh(anywhere[session] & ~bits)
        score = (own + context / (1 + (length / SELF_CONTAINED) ** 4)) * TIER_WEIGHTS[key // TIER]
        score *= bonus if key in matches.verbatim else 1
        score *= (length / (length + SHORT)) ** substance * (1 + length / LONG) ** -0.2
        scored.append(Ranked(score, key % TIER, session))
    return sorted(scored, reverse=True)


def _verbatim_bonus(matches: Matches) -> float:
    return RARE_VERBATIM_BONUS if len(matches.verbatim) <= RARE else VERBATIM_BONUS


def _scale(weights: list[float]) -> Callable[[int], float]:
    @cache
    def weigh(bits: int) -> float:
        return sum(weight for place, weight in enumerate(weights) if bits >> place & 1)

    return weigh
