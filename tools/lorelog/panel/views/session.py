"""One conversation, with what lorelog gave it and stopped between its messages."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence

from lorelog.agent.explanation import Explanation, Showing, StoppedCall
from lorelog.agent.stop_outcomes import was_stopped
from lorelog.panel.visit import Context, Page, Visit
from lorelog_projections.search.sessions import StoredMessage

MESSAGES = 50
LEAD_IN = 10  # messages shown before the one that was asked for
LEARNED = 10

Inserted = tuple[Showing, StoppedCall | None]


def session(visit: Visit) -> Context:
    store, name, seq = visit.store, visit.text("id"), visit.number("seq", -1)
    start = visit.number("start", max(0, seq - LEAD_IN))
    said, explained = store.transcripts.read(name), store.explain(name)
    rest = [message for message in said if message.seq >= start]
    previous = visit.but(start=max(0, start - MESSAGES)) if start else ""
    page = Page(rest[:MESSAGES], previous, visit.but(start=rest[MESSAGES].seq) if rest[MESSAGES:] else "")
    return {
        "id": name,
        "page": page,
        "seq": seq,
        "inserted": _placed(explained, said),
        "expired": explained.expired,
        "learned": explained.learned[:LEARNED],
        "more_learned": len(explained.learned[LEARNED:]),
    }


def _placed(explained: Explanation, messages: Sequence[StoredMessage]) -> dict[int | None, list[Inserted]]:
    """By the seq of the message that each precedes; None is the end.

    A harness may record a whole turn when it ends, so times only order things within a turn, and only in part.
    """
    seqs = [message.seq for message in messages]
    starts = [0, *(bisect_left(seqs, turn.seq) for turn in explained.turns[1:]), len(messages)]
    calls, placed = iter(explained.stopped), defaultdict(list)
    place = unmatched = 0
    for showing in explained.shown:
        first, end = starts[min(showing.turn, len(starts)) - 1], starts[min(showing.turn, len(starts) - 1)]
        place = max(place, first)
        stopped = (index for index in range(max(place, unmatched), end) if was_stopped(messages[index]))
        if showing.how == "stop" and (index := next(stopped, None)) is not None:
            place, unmatched = index, index + 1
        elif showing.how != "prompt":
            place = max(place, unmatched)
            while place < end and (messages[place].role == "user" or messages[place].time <= showing.time):
                place += 1
        call = next(calls) if showing.how == "stop" else None
        placed[seqs[place] if place < len(seqs) else None].append((showing, call))
    return placed
