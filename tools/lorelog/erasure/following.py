"""Carrying out here what was erased in another store, or in this one before a restore.

Two things travel. Fingerprints say which texts were erased, and when. Rewritten events say which spans were.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import chain
from typing import cast

import apsw
import attrs

from lorelog.decide.emptied import BARE
from lorelog.decide.erased import Screen
from lorelog.erasure import bodies, job
from lorelog.erasure.bodies import lines_of, words
from lorelog.erasure.plan import Job, content_users
from lorelog.erasure.search import Search
from lorelog.erasure.sweep import Sweep
from lorelog.text.matcher import TextMatcher
from lorelog.text.readings import letters
from lorelog.writer import Writer
from lorelog_eventlog.envelope import Event, text_digest
from lorelog_eventlog.error import Error
from lorelog_eventlog.events.erasures import FINGERPRINTED, REWRITTEN, ErasedFingerprint, Erasure
from lorelog_eventlog.events.skills import STORED
from lorelog_eventlog.log import Log, select
from lorelog_eventlog.verify import flaw, is_known, rows
from lorelog_projections.erased import all_fingerprints, known_since
from lorelog_projections.search.sessions import FOR_EVER

Found = dict[ErasedFingerprint, set[str]]


@attrs.define
class Erasures:
    """What one store has to tell another."""

    fingerprints: list[ErasedFingerprint] = attrs.Factory(list)
    rewritten: list[Event] = attrs.Factory(list)  # as they now are
    at: int = 0  # of the last rewriting
    sessions: dict[str, int | None] = attrs.Factory(dict)


def sent(new: Sequence[Event], rewritten: list[Event]) -> Erasures:
    """Those among the events that a sync brings."""
    fingerprints = [cast(ErasedFingerprint, e.body()) for e in new if e.kind == FINGERPRINTED and is_known(e)]
    return Erasures(fingerprints, rewritten, min((event.at for event in new if event.kind == REWRITTEN), default=0))


def made(writer: Writer) -> Erasures:
    """All that can still be read of a store's erasures and forgotten sessions."""
    erasures = Erasures(at=writer.clock())
    unreadable = suppress(Error, apsw.Error, ValueError)
    with unreadable, writer.read() as state:
        erasures.fingerprints = all_fingerprints(state.db)
    with unreadable, writer.events.reading() as db:
        altered = {}
        for event in (row for row in rows(db) if isinstance(row, Event) and not flaw(row)):
            if (digest := text_digest(event.salt, event.reason, event.text)) != event.text_digest:
                altered[event.id, digest] = event
            if event.kind == REWRITTEN:
                vouched = cast(Erasure, event.body()).digests.items()
                erasures.rewritten += [altered.pop(pair) for pair in vouched if pair in altered]
    with unreadable, writer.transcripts.reading() as db:
        erasures.sessions = dict(db.execute(f"SELECT id, nullif(until, {FOR_EVER}) FROM forgotten"))
    return erasures


def follow(writer: Writer, erasures: Erasures) -> None:
    """Within a `job.turn`. It is safe to repeat."""
    with writer.read() as state:
        new = [cast(ErasedFingerprint, event.body) for event in job.unheld(state, erasures.fingerprints)]
    if new:
        apply(writer, new)
    if (adoption := _adoption(writer, erasures)).adopted:
        job.run(writer, adoption)
    job.forget(writer, erasures.sessions)


def apply(writer: Writer, fingerprints: Sequence[ErasedFingerprint]) -> None:
    """Within a `job.turn`, erase whatever the store holds that these know, and then hold them too."""
    files = Sweep(writer, TextMatcher([]), [], {}).texts()
    found = _found(fingerprints, chain(_texts(writer.events, 0), _texts(writer.transcripts, 0), files))
    for each in _jobs(found):
        job.run(writer, each)
    writer.commit_routine(lambda state, _: job.unheld(state, fingerprints))


def enforce(writer: Writer, after: int) -> None:
    """Within a `job.turn`, erase what has been erased before from the events that have arrived past a position."""
    with writer.read() as state:
        known = all_fingerprints(state.db)
    for each in _jobs(_found(known, _texts(writer.events, after))) if known else ():
        with writer.read() as state:
            each.after, each.known_since = after, known_since(state.db, each.fingerprints[0])
        if (search := Search(writer, each)).found[writer.events]:
            job.carry_out(search)


def _texts(log: Log, after: int) -> Iterable[str]:
    return map(bodies.all_text, log.pages(after, 250))


def _found(fingerprints: Sequence[ErasedFingerprint], texts: Iterable[str]) -> Found:
    found: Found = defaultdict(set)
    find = Screen(fingerprints).found
    for known, erased in (pair for text in texts for pair in find(text)):
        found[known].add(erased)
    return found


def _jobs(found: Found) -> list[Job]:
    """One for each erasure, since what is spared depends on its time."""
    jobs: dict[tuple[int, bool], Job] = {}
    for known, texts in found.items():
        each = jobs.setdefault((known.at, known.glued), Job(inside_words=known.glued, at=known.at))
        each.texts += sorted(texts)
        each.fingerprints.append(known)
    return [jobs[key] for key in sorted(jobs)]


def _adoption(writer: Writer, erasures: Erasures) -> Job:
    """Their texts replace ours. The lines that they lost go from the item's other versions too."""
    adoption = Job(at=erasures.at)
    with writer.read() as state:
        known = all_fingerprints(state.db)
        pairs = [
            (ours, theirs)
            for theirs in erasures.rewritten
            for ours in select(state.db, "(stream, origin, n) = (?, ?, ?)", theirs.stream, theirs.origin, theirs.n)
            if ours.id == theirs.id and (ours.reason, ours.text) != (theirs.reason, theirs.text) and not flaw(theirs)
        ]
    for ours, theirs in pairs:
        new = _within(ours, theirs, known)
        if (ours.reason, ours.text) != (new.reason, new.text):
            adoption.adopted.append(new)
            kept = {letters(line) for line in _own_lines(new)}
            if ours.subject and (lost := {line for line in _own_lines(ours) if letters(line) not in kept}):
                adoption.lines.setdefault(ours.subject, set()).update(lost)
    if any(event.kind == STORED for event in adoption.adopted):
        with writer.read() as state:
            users = content_users(state.db)
        # The other store did not know that another skill here has the same file.
        dropped = set[str]().union(*adoption.lines.values())
        shared = {content for content in users.keys() & dropped if users[content] - adoption.lines.keys()}
        adoption.adopted = [event for event in adoption.adopted if event.subject not in shared]
        adoption.lines = {item: lines for item, lines in adoption.lines.items() if item not in shared}
    return adoption


def _within(ours: Event, theirs: Event, known: list[ErasedFingerprint]) -> Event:
    """Their text, less what has been erased from ours. So no erasure can add a word to an event."""
    held = "\n".join([*words(ours), *_own_lines(ours), ours.subject, "name description"]).casefold()
    held_words = set(re.findall(r"[^\W_]+", held))

    def is_new(line: str) -> bool:
        parts = re.findall(r"[^\W_]+", line.casefold().replace(BARE, " "))
        return any(p not in held_words and p not in held and not (p.isdigit() and BARE in line) for p in parts)

    for fingerprint, texts in _found(known, filter(is_new, words(theirs))).items():
        theirs = bodies.revise(theirs, TextMatcher(texts, fingerprint.glued), {}) or theirs
    lines = {theirs.subject: set(filter(is_new, _own_lines(theirs)))}
    return bodies.revise(theirs, TextMatcher([]), lines, is_new(theirs.reason)) or theirs


def _own_lines(event: Event) -> set[str]:
    return lines_of(bodies.texts_of(event.body())) if is_known(event) else set()
