"""Search from end to end: rank by the index, then read the best messages to settle their order and quote them."""

from collections.abc import Iterator
from datetime import datetime
from functools import partial
from itertools import islice
from typing import NamedTuple

import apsw
import attrs

from lorelog_eventlog.events.messages import Role
from lorelog_projections.search import sessions
from lorelog_projections.search.index import Scope
from lorelog_projections.search.matching import RARE, Matcher
from lorelog_projections.search.query import Query
from lorelog_projections.search.ranking import RARE_VERBATIM_BONUS, Ranked, ranked
from lorelog_projections.search.sessions import StoredMessage
from lorelog_projections.search.snippets import Marker, Span, snippet

KEYWORD_BLOCK, SENTENCE_BLOCK = 20, 50  # how many messages are read and put in order together
EXACT_BONUS = 1.35  # for the query as it was typed, symbols and word endings included
REPEAT_BONUS = 0.02  # for each match in the text, up to a few
OPENING_BONUS = 1.3  # a message that opens with a word is likely to be about it
ASKING_PENALTY = 0.9  # one who searches with a sentence wants an answer
SYMBOL_REACH = 50_000  # how many messages are read for a query without words, which no index holds


@attrs.frozen
class Hit:
    """A message that matches. `snippet` has each match between « and »."""

    session: str
    seq: int
    snippet: str
    role: Role
    time: datetime
    tool: str


class _Read(NamedTuple):
    score: float
    message: StoredMessage
    spans: list[Span]


def search(
    index: apsw.Connection, log: apsw.Connection, query: Query, scope: Scope, page: slice, one_per_session: bool
) -> list[Hit]:
    candidates = (_by_words if query.terms else _by_symbols)(index, log, query, scope)
    read = _settled(log, candidates, query, one_per_session)
    return [
        Hit(said.session, said.seq, snippet(said.text, spans), said.role, said.time, said.tool)
        for _, said, spans in islice(read, page.start, page.stop)
    ]


def _by_words(index: apsw.Connection, log: apsw.Connection, query: Query, scope: Scope) -> Iterator[Ranked]:
    last = index.execute("SELECT pos FROM progress").get
    holding = partial(sessions.holding, log, query.literal)
    return ranked(Matcher(index, query, scope.condition(), scope.population or last, last, holding))


def _by_symbols(index: apsw.Connection, log: apsw.Connection, query: Query, scope: Scope) -> Iterator[Ranked]:
    newest = f"SELECT pos, session FROM messages WHERE {scope.condition() or 1} ORDER BY pos DESC LIMIT {SYMBOL_REACH}"
    recent = dict(index.execute(newest)) if query.literal else {}
    for pos in sorted(sessions.holding(log, query.literal, list(recent)), reverse=True):
        yield Ranked(0, pos, recent[pos])


def _settled(log: apsw.Connection, ranked: Iterator[Ranked], query: Query, one_per_session: bool) -> Iterator[_Read]:
    marker, size = Marker(query), SENTENCE_BLOCK if query.is_sentence else KEYWORD_BLOCK
    shown: set[int] = set()
    ranked = (candidate for candidate in ranked if candidate.session not in shown)
    while block := list(islice(ranked, size)):
        messages = sessions.at_positions(log, [candidate.pos for candidate in block])
        read, bonus = [], EXACT_BONUS if len(block) > RARE else RARE_VERBATIM_BONUS
        for score, pos, session in block:
            if message := messages.get(pos):  # else it has just been forgotten
                spans, exact = marker.spans(message.text)
                score *= (bonus if exact else 1) * (1 + REPEAT_BONUS * min(len(spans), 6))
                if query.is_sentence and not exact:
                    score *= OPENING_BONUS if spans and not spans[0][0] else 1
                    score *= ASKING_PENALTY if message.text.endswith(("?", "？")) else 1
                read.append((session, _Read(score, message, spans)))
        for session, each in sorted(read, key=lambda pair: -pair[1].score):
            if session not in shown:
                yield each
                if one_per_session:
                    shown.add(session)
