"""Finds which messages hold which terms, reading a bounded part of the index however long the history is.

A rare term's matches are read in full. A common term's are read only to a depth, and older messages are reached
through what else they match.
"""

import math
from bisect import bisect_right
from collections.abc import Callable, Sequence
from operator import neg

import apsw
import attrs

from lorelog_projections.search.index import TIER, newest
from lorelog_projections.search.query import Query, Term
from lorelog_projections.tokens import is_unspaced

RARE = 10  # messages
EXACT_REACH = 20_000  # how many matches are read to find those that are spelt as the query is


@attrs.define
class Matches:
    held: dict[int, int] = attrs.Factory(dict)  # key -> a bit for each term that the message holds
    weights: list[float] = attrs.Factory(list)  # of each bit
    verbatim: set[int] = attrs.Factory(set)  # the keys of messages that hold the whole query
    complete: bool = True

    def add(self, keys: list[int], bits: int) -> None:
        held = self.held
        both = {key: held[key] | bits for key in held.keys() & keys}
        held.update(dict.fromkeys(keys, bits))
        held.update(both)


@attrs.frozen
class _Read:
    match: str
    bit: int
    count: float  # estimated, if the term is common
    complete: bool
    keys: list[int]


@attrs.frozen
class Matcher:
    db: apsw.Connection
    query: Query
    condition: str
    population: int  # how many messages are in scope
    last: int  # the last position in the log
    holding: Callable[[list[int]], set[int]]  # those of some positions whose text holds the query as it was typed

    def matches(self, depth: int) -> Matches:
        found = Matches()
        firm = [term for term in self.query.terms if not term.loose]
        reads = self._read(firm, depth, found)
        if len(firm) > 1 or not found.held:
            reads += self._read([term for term in self.query.terms if term.loose], depth, found)
        present = sorted((read for read in reads if read.count), key=lambda read: read.count)
        found.complete = all(read.complete for read in present)
        if not found.complete:
            self._reach_back(present, depth, found)
        every = (1 << len(reads)) - 1
        if self.query.whole and every in found.held.values():
            found.verbatim = set(self._newest(self.query.whole.match, depth))
        elif not self.query.whole and len(found.held) > RARE and _is_spelt(firm[0]):
            found.verbatim = self._spelt_alike(reads[0], depth)
        found.add(list(found.verbatim), every)
        return found

    def _spelt_alike(self, read: _Read, depth: int) -> set[int]:
        """The index cannot tell `--force` from "forced", so the texts are read until enough are found."""
        found: set[int] = set()
        done, limit = 0, depth // 4
        while done < EXACT_REACH and len(found) <= depth // 8:
            matching = read.keys if read.complete or limit <= depth else self._newest(read.match, limit)
            keys = {key % TIER: key for key in matching[done:limit]}
            found.update(keys[pos] for pos in self.holding(list(keys)))
            if done + len(keys) < limit:
                break
            done, limit = limit, min(limit * 4, EXACT_REACH)
        return found

    def _read(self, terms: Sequence[Term], depth: int, found: Matches) -> list[_Read]:
        reads = []
        for term in terms:
            match = term.match
            keys = self._newest(match, depth)
            read = _Read(match, 1 << len(found.weights), self._count(keys, depth), len(keys) < depth, keys)
            rest = max(self.population - read.count, 0)
            found.weights.append(term.weight * math.log(1 + (rest + 0.5) / (read.count + 0.5)))
            found.add(keys, read.bit)
            reads.append(read)
        return reads

    def _count(self, keys: list[int], depth: int) -> float:
        """How many messages match, judging the unread ones by how thickly the last ones read were spread."""
        if len(keys) < depth:
            return len(keys)
        tier, pos = divmod(keys[-1], TIER)
        higher = bisect_right(keys, -(tier + 1) * TIER, key=neg)
        return higher + (depth - higher) * self.last / (self.last - pos + 1)

    def _reach_back(self, reads: list[_Read], depth: int, found: Matches) -> None:
        """Adds old messages that hold several common terms, and the common terms of those that hold a rare one."""
        anchors, room = [], float(depth)
        for read in reads:
            if read.complete and (room := room - read.count) >= 0:
                anchors.append(read.match)
        first, *others = common = [read for read in reads if not read.complete]
        match, bits = first.match, first.bit
        for read in others:
            match, bits = f"{match} AND {read.match}", bits | read.bit
            keys = self._newest(match, depth)
            found.add(keys, bits)
            if len(keys) < depth:
                break
        for read in common:
            together = [] if read.bit & bits else [f"({match})"]
            if either := " OR ".join(anchors + together):
                found.add(self._newest(f"{read.match} AND ({either})", 2 * depth), read.bit)

    def _newest(self, match: str, depth: int) -> list[int]:
        required = "".join(f" AND {term.match}" for term in self.query.required if term.match != match)
        return newest(self.db, match + required, self.condition, depth)


def _is_spelt(term: Term) -> bool:
    """Whether a message can match the term and yet be written otherwise."""
    return not term.prefix and not all(map(is_unspaced, term.words))
