"""What is to be erased or forgotten."""

import re
from collections import defaultdict
from collections.abc import Iterator, Set
from itertools import groupby
from typing import cast

import apsw
import msgspec

from lorelog.decide import references
from lorelog.decide.emptied import instructions
from lorelog.erasure.bodies import lines_of, texts_of
from lorelog.files.working_copy import EVERYTHING
from lorelog.text import skill_text
from lorelog.text.checks import checked
from lorelog.text.matcher import LONG, SHORT, is_key_like
from lorelog.text.readings import letters
from lorelog.writer import Writer
from lorelog_eventlog.envelope import Event
from lorelog_eventlog.error import Error
from lorelog_eventlog.events.base import ERASED, Item
from lorelog_eventlog.events.erasures import ErasedFingerprint
from lorelog_eventlog.events.proposals import Proposal
from lorelog_eventlog.events.skills import SKILL_FILE, Content, Skill
from lorelog_eventlog.log import head, select
from lorelog_eventlog.verify import is_known
from lorelog_projections import history, memory_file, versions

MAX_TEXT = 100_000

_NEVER = 1 << 62
_LONG_SENTENCE = 32  # letters; a shorter line of a longer text may well be a common one
_MOST_SENTENCES = 200
_CONTENT = "pos = (SELECT pos FROM contents WHERE id = ?)"
_SENTENCE_END = re.compile(r"\n|(?<=[.!?])\s+|(?<=[。！？])")

Written = tuple[Item | None, Item]  # an item as it was before a write, and after


class Job(msgspec.Struct, omit_defaults=True):
    """It is kept in a file until it is done, so that whoever opens the store next can finish it."""

    texts: list[str] = []  # these go wherever they occur
    inside_words: bool = False
    lines: dict[str, set[str]] = {}  # by item: these go from its own versions, and from proposals for it
    changes: set[str] = set()  # whose reasons and bookkeeping go too
    adopted: list[Event] = []  # as another store has rewritten them
    sessions: dict[str, int | None] = {}  # to forget, each unless it has gone on since a time
    fingerprints: list[ErasedFingerprint] = []  # to add once the texts are gone

    # What a person wrote later than `at` stays, unless it was already in the two logs at these positions.
    at: int = _NEVER
    reached: tuple[int, int] = (0, 0)
    # For events that have just arrived: only those past `after` are read, and only until their origin knew.
    after: int | None = None
    known_since: dict[str, int] = {}

    # Noted before any is renamed or removed: the folders of skills, and the lines of each skill or memory file by name.
    folders: list[str] = []
    lines_on_disk: dict[str, set[str]] = {}


def job_for(writer: Writer, text: str, entry: str, change: str, inside_words: bool) -> Job:
    if sum(map(bool, (checked(text, "text to erase", MAX_TEXT).strip(), entry, change))) != 1:
        hint = "Give the text on standard input, or --entry ID, or --change ID."
        raise Error("bad-argument", "It is not clear what to erase.", hint)
    if entry or change:
        job = _for_own_text(writer, entry, change)
    else:
        found = memory_file.parse(checked(text, "text to erase", MAX_TEXT).removeprefix("\ufeff"))
        if not found or any(part.casefold() in ERASED for part in found):
            raise Error("bad-argument", f"That text is part of the mark {ERASED} or of §.", "Give more of the text.")
        job = Job(found, inside_words)
    with writer.read(EVERYTHING) as state, writer.transcripts.reading() as transcripts:
        job.at, job.reached = writer.clock(), (state.pos, head(transcripts))
    return job


def _for_own_text(writer: Writer, entry: str, change: str) -> Job:
    job = Job()
    with writer.read(EVERYTHING) as state:
        if change:
            chosen = references.require_change(state, change)
            job.changes = {chosen.id}
            writes = [(step.before if step.after else None, step.item) for step in chosen.steps]
        else:
            item = references.require_item(state, entry)
            writes = [(None, version) for version in versions.select(state.db, "v.item = ?", item)]
            changes = (history.load(state.db, c, state.pos) for c in history.touching(state.db, item, 0, state.pos))
            job.changes = {each.id for each in changes if all(step.item.id == item for step in each.steps)}
    lines: dict[str, set[str]] = defaultdict(set)
    passages, sentences = set[str](), set[str]()
    for before, after in (write for pair in writes for write in _unpacked(*pair)):
        old = texts_of(before)
        lines[after.id] |= (own := lines_of(texts_of(after)) - lines_of(old))
        for passage in _passages(after, own):
            if _size(passage) >= (SHORT if is_key_like(passage) else LONG):
                passages.add(passage)
            parts = (part.strip() for part in _SENTENCE_END.split(passage))
            sentences.update(s for s in parts if _size(s) >= _LONG_SENTENCE and not any(s in text for text in old))
    with writer.read() as state:
        job.lines = _with_contents(state.db, lines)
    job.texts = sorted(passages) + sorted(sentences - passages, key=lambda s: (-len(s), s))[:_MOST_SENTENCES]
    return job


def _with_contents(db: apsw.Connection, lines: dict[str, set[str]]) -> dict[str, set[str]]:
    """A support file is stored once for all skills. If another has it too, this one only loses its reference."""
    result = dict(lines)
    for content, users in content_users(db).items():
        for user in users & lines.keys():
            held = lines_of([cast(Content, select(db, _CONTENT, content)[0].body()).file().text])
            if users == {user}:
                result[content] = held & lines[user]
            if held <= lines[user]:
                result[user].add(content)
    return result


def content_users(db: apsw.Connection) -> dict[str, set[str]]:
    """For each stored support file, the skills that have had it or were proposed with it."""
    users = defaultdict(set)
    for event in select(db, "(kind GLOB 'skill.*' OR kind = 'proposal.queued') AND instr(text, ?)", '"stored"'):
        body = event.body() if is_known(event) else None
        for item in [edit.item for edit in body.edits] if isinstance(body, Proposal) else [body]:
            if isinstance(item, Skill):
                for file in item.files.values():
                    users[file.stored].add(item.id or event.subject)
    return {content: users[content] for (content,) in db.execute("SELECT id FROM contents") if content in users}


def _unpacked(before: Item | None, after: Item) -> list[Written]:
    if isinstance(after, Proposal):
        return [(edit.before, edit.after) for edit in after.edits if edit.after]
    return [(before, after)]


def _passages(item: Item, own: Set[str]) -> Iterator[str]:
    """Each run of its own lines."""
    texts = texts_of(item)
    if isinstance(item, Skill):
        texts = [instructions(item), *(file.text for path, file in item.files.items() if path != SKILL_FILE)]
        if any(line.startswith("description:") for line in own):
            yield skill_text.describe(item.text)
    for text in texts:
        for is_own, run in groupby(text.split("\n"), lambda line: not line.strip() or line.strip() in own):
            yield from ["\n".join(run).strip()] if is_own else ()


def _size(text: str) -> int:
    return len(letters(text.replace(ERASED, "")))
