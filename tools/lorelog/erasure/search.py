"""Finds the events that an erasure rewrites. It takes no lock, and reads each event once however often it is asked."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import cast

import attrs
import msgspec
from msgspec import structs

from lorelog.decide.emptied import BARE
from lorelog.erasure import bodies
from lorelog.erasure.bodies import lines_of, words
from lorelog.erasure.plan import Job
from lorelog.text.matcher import TextMatcher
from lorelog.writer import Writer
from lorelog_eventlog import progress
from lorelog_eventlog.database import RESCUE
from lorelog_eventlog.envelope import Event, text_digest
from lorelog_eventlog.erase import blanked, revised
from lorelog_eventlog.error import Error
from lorelog_eventlog.events import ITEM_KINDS, KINDS
from lorelog_eventlog.events.erasures import REWRITTEN, Erasure
from lorelog_eventlog.events.memory import Entry
from lorelog_eventlog.events.messages import MessageRecorded
from lorelog_eventlog.events.skills import Skill
from lorelog_eventlog.log import Log, head
from lorelog_eventlog.verify import flaw, is_known
from lorelog_projections import memory_file
from lorelog_projections.search import sessions

_PEOPLE = ("user", "external", "agent")  # the agent writes for the person that it is talking to
_NOTHING = TextMatcher([])
_CONTEXT = 60  # characters shown on each side of a match


@attrs.frozen
class Match:
    place: str
    line: str  # as it reads afterwards


class Search:
    def __init__(self, writer: Writer, job: Job) -> None:
        self.writer, self.job = writer, job
        self.matcher = TextMatcher(job.texts, job.inside_words)
        self.found: dict[Log, list[tuple[Event, Event]]] = {writer.events: [], writer.transcripts: []}
        self.spared: set[str] = set()  # lines that people wrote afterwards
        self._reached = {writer.events: job.after or 0, writer.transcripts: 0}
        self._vouched: set[tuple[str, str]] = set()
        self._adopted = {event.id: event for event in job.adopted}
        self._copies: dict[tuple[str, str], str] = {}  # by an adopted event's item and old text, its new text
        self._carried: dict[str, set[str]] = defaultdict(set)  # by item, the lines that go from its latest version
        self.read(writer.events)
        if job.texts and job.after is None:
            self.read(writer.transcripts)

    def read(self, log: Log) -> None:
        """Go on to the end of a log."""
        with log.reading() as db:
            last = head(db)
        for page in log.pages(self._reached[log], 250) if self._has_work() else ():
            try:
                self._read_page(page, log)
            except msgspec.DecodeError as failure:
                raise Error("damaged", f"{log.path} is damaged: {failure}.", RESCUE) from None
            self._reached[log] = page[-1].pos
            progress.report(page[-1].pos, last, f"Searching {log.path.name}")
        for event, _ in self.found[log]:  # an erasure would vouch for a text that had been tampered with
            digest = text_digest(event.salt, event.reason, event.text)
            if flaw(event) or (digest != event.text_digest and (event.id, digest) not in self._vouched):
                raise Error("damaged", f"{log.path} is damaged: event {event.pos} is not as it was written.", RESCUE)

    def take(self, log: Log) -> list[Event]:
        """The events as they will be, of those that have not been taken yet."""
        taken, self.found[log] = self.found[log], []
        return [new for _, new in taken]

    def lines_on_disk(self) -> dict[str, set[str]]:
        """The own lines of items that have files, by the name of the skill or of the memory file."""
        found: dict[str, set[str]] = defaultdict(set)
        with self.writer.read() as state:
            others = {skill.name for skill in state.all(Skill) if skill.id not in self.job.lines}
        for event, _ in self.found[self.writer.events]:
            if event.subject in self.job.lines and is_known(event) and isinstance(item := event.body(), Entry | Skill):
                name = item.name if isinstance(item, Skill) else memory_file.NAMES[item.target]
                found[name] |= self.job.lines[event.subject]
        return {name: lines for name, lines in found.items() if name not in others}

    def matches(self) -> Iterator[Match]:
        for old, new in self.found[self.writer.events]:
            yield from changed_lines(f"{old.kind} in change {old.change[:8]}", words(old), words(new))
        for old, new in self.found[self.writer.transcripts]:
            with self.writer.transcripts.reading() as db:
                said = sessions.at_positions(db, [old.pos]).get(old.pos)
            place = f"message {said.seq} of session {self.matcher.erase(said.session)}" if said else old.kind
            yield from changed_lines(place, words(old), words(new))

    def _has_work(self) -> bool:
        job = self.job
        return bool(job.texts or job.lines or job.adopted or job.changes)

    def _read_page(self, page: list[Event], log: Log) -> None:
        may_match = bool(self.matcher.texts) and self.matcher.may_be_in(bodies.all_text(page))
        for event in page:
            matcher = self.matcher if may_match or bodies.has_files(event) else _NOTHING
            if event.kind == REWRITTEN:
                self._vouched.update(cast(Erasure, event.body()).digests.items())
            elif new := self._outcome(event, log, matcher):
                self.found[log].append((event, new))

    def _outcome(self, event: Event, log: Log, matcher: TextMatcher) -> Event | None:
        job = self.job
        if event.pos > job.known_since.get(event.origin, event.pos):
            return None
        if theirs := self._adopted.get(event.id):
            self._copies[event.subject, event.text] = theirs.text
            return structs.replace(event, salt=theirs.salt, reason=theirs.reason, text=theirs.text)
        if not (new := self._revised(event, matcher)):
            if event.kind in ITEM_KINDS and not event.received:
                self._carried.pop(event.subject, None)
            return None
        going = lines_of(words(event)) - lines_of(words(new))
        by_person, time = _author(event)
        if time > job.at and event.pos > job.reached[log is not self.writer.events]:
            if by_person and (event.received or not going <= self._carried[event.subject]):
                self.spared |= going | {part for line in going for part in line.split("/")}  # a path is found by parts
            if going <= self.spared:
                return None
        if event.subject and not event.received:
            self._carried[event.subject] = going
        return new

    def _revised(self, event: Event, matcher: TextMatcher) -> Event | None:
        is_own = event.change in self.job.changes
        if (text := self._copies.get((event.subject, event.text), event.text)) != event.text:
            return revised(event, event.reason, msgspec.json.decode(text))
        if is_own and is_known(event) and KINDS[event.kind].ROUTINE:
            new = blanked(event)
            return None if (new.reason, new.text) == (event.reason, event.text) else new
        return bodies.revise(event, matcher, self.job.lines, is_own)


def changed_lines(place: str, old: list[str], new: list[str]) -> Iterator[Match]:
    kept = lines_of(old)
    for line in dict.fromkeys(line.strip() for text in new for line in text.split("\n")):
        if BARE in line and line not in kept:
            parts = re.split(f"({BARE})", line)
            shortened = (p if len(p) <= 2 * _CONTEXT else f"{p[:_CONTEXT]}…{p[-_CONTEXT:]}" for p in parts)
            yield Match(place, "".join(shortened))


def _author(event: Event) -> tuple[bool, int]:
    """Whether a person wrote it, and when it was written."""
    if is_known(event) and isinstance(body := event.body(), MessageRecorded):
        return body.role == "user", event.at if body.time is None else body.time
    return event.actor in _PEOPLE and not (is_known(event) and KINDS[event.kind].ROUTINE), event.at
