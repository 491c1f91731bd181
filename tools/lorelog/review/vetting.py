"""How far a model's write may reach, given what it rests on, and what an unattended writer must not learn at all."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress

import attrs

from lorelog.decide.context import Context
from lorelog.decide.proposals import edits, refuse_turned_down
from lorelog.decide.scanner import scan
from lorelog.decide.secrets import redact
from lorelog.files.survey import Decide
from lorelog.review.grounds import Conversation, Grounds
from lorelog.review.restating import content_terms, restates
from lorelog.text import skill_text
from lorelog.text.checks import brief, well_formed
from lorelog_eventlog.error import Error
from lorelog_eventlog.events.base import NewEvent
from lorelog_eventlog.events.memory import Entry
from lorelog_eventlog.events.notes import Note
from lorelog_eventlog.events.proposals import OUTSIDE, Edit, Proposal, Proposed
from lorelog_eventlog.events.reviews import Quote
from lorelog_eventlog.events.skills import SKILL_FILE, Skill
from lorelog_eventlog.reasons import Reason, because
from lorelog_projections import history, projects, ranker
from lorelog_projections.history import Filter
from lorelog_projections.rules import DAY
from lorelog_projections.state import State

_WORKAROUND_LASTS = 30 * DAY
_LOOK_BACK = 30  # removals of each kind, whose facts are also known in other words
_FOR_EVER = 1 << 62
_LONGEST = 40_000  # characters of a write that are traced

# A heading, a label or an unfilled slot; a bare answer or a single word; a piece of a transcript.
_FRAGMENT = re.compile(
    r"""(?x)
    \A (?: \#{1,6}\s[^\n]* | [^\n]{0,40}[:：] | \*\*[^*\n]*\*\*:? | <[^<>]*> | [\W\d_]* ) \Z
  | \A (?i: ok(?:ay)? | yes | no | none | null | n/a | done | thanks | todo | 好的? | 无 ) \W* \Z
  | \A (?i: string | content | user | memory ) \Z
  | \A (?i: assistant | tool\ output ) \ ?: | \A (?: USER | user ): | </?lorelog-
    """
)
_NO_STATEMENT = re.compile(r"\A[\W_]*[A-Z0-9_]+[\W_]*\Z|[?？]\W*\Z")  # a status code, or a question
_SCORE = re.compile(r"(?i)\b(?:rank|score|hits|confidence|relevance|recalls?|similarity|importance) ?[=:] ?\d")
_TALLY = re.compile(r"(?i)\b\d+ (?:of|out of) (?:the )?\d+\b|\b\d+ (?:\w+ )?(?:pass|fail|remain|left|changed)")
# For a harness that does not say which calls failed.
_GIVES_UP = re.compile(
    r"(?i)\bnever works?\b|\balways (?:fails?|crash(?:es)?|errors?)\b|\b(?:does ?|do ?|will |wo)n[o'’]t work\b"
    r"|\b(?:is|are) (?:\w+ly )?(?:broken|unusable|unavailable|not (?:working|available|installed))\b"
    r"|\bcan(?:no|['’])t be used\b|不能用|无法使用|不可用|用不了|总是失败|坏了"
)
_CONDITION = re.compile(r"(?i)\b(?:if|when|whenever|unless|until|without)\b|如果|若|除非|时")


def vet(
    state: State,
    context: Context,
    decide: Decide,
    conversation: Conversation | None,
    quote: str = "",
    project: str = "",
) -> list[NewEvent]:
    """Decide once to see what a model would write, and again within the reach that its grounds allow.

    `project` is where the conversation took place.
    """
    is_review = context.actor == "review"
    if not (is_review or conversation):
        return decide(state, context)
    wanted = edits_in(state, events := decide(state, attrs.evolve(context, asked_at=_FOR_EVER)))
    if not wanted:
        return events
    for edit in wanted if is_review else ():
        _check_form(context, edit)
    grounds = judge(conversation, wanted, quote) if conversation else Grounds()
    if is_review:
        _check_news(state, context, wanted, grounds, project)
    reach = _reach(state, context, wanted, grounds)
    events = decide(state, reach)
    if is_review:
        _check_rewording(state, reach, edits_in(state, events))
        events = [_marked(event, grounds, context.now) for event in events]
    return [*events, *cite(edits_in(state, events), grounds)]


def edits_in(state: State, events: list[NewEvent]) -> list[Edit]:
    """What the events propose or apply."""
    queued = [body for kind, body in events if kind == "proposal.queued" and isinstance(body, Proposal)]
    return [*(edit for proposal in queued for edit in proposal.edits), *edits(state, events)]


def judge(conversation: Conversation, wanted: list[Edit], quote: str = "") -> Grounds:
    """The least trusted grounds of any of the edits. A removal is judged by what takes its place, if anything does."""
    written = [edit for edit in wanted if edit.after]
    texts = [(_new_text(edit), _text(edit.before)) for edit in written] or [(_text(e.before), "") for e in wanted]
    found = [conversation.judge(text[:_LONGEST], quote, known[:_LONGEST]) for text, known in texts if text.strip()]
    return min(found, key=lambda each: ("outside", "work", "", "user").index(each.origin), default=Grounds())


def cite(made: list[Edit], grounds: Grounds) -> list[NewEvent]:
    if not (passage := grounds.passage) or passage.origin == "agent":
        return []
    text, seq = redact(well_formed(grounds.quote)), passage.message.seq
    quotes = (
        Quote(item=edit.item.id, origin=passage.origin, seq=seq, text=text, source=passage.source) for edit in made
    )
    return [NewEvent("source.quoted", quote) for quote in quotes]


def why_outside(grounds: Grounds) -> str:
    return because(OUTSIDE, source=grounds.passage.source) if grounds.passage and grounds.origin == "outside" else ""


def safe_reason(reason: str) -> str:
    """A reason is shown to models later, so it is scanned like all else; but it is not worth a refusal."""
    if isinstance(reason, Reason):  # lorelog's own
        return reason
    line = brief(redact(well_formed(reason[:3000]).replace("\0", "")), 300)
    return "" if scan(line) else line


def _reach(state: State, context: Context, wanted: list[Edit], grounds: Grounds) -> Context:
    wait = why_outside(grounds)
    if context.actor != "review":
        return attrs.evolve(context, must_wait=wait)
    wait = wait or next(filter(None, (_why_wait(state, context, edit, grounds) for edit in wanted)), "")
    asked = grounds.passage.message.time.timestamp() if grounds.passage and grounds.origin == "user" else 0
    is_asked = asked and not grounds.quote.endswith(("?", "？"))
    return attrs.evolve(
        context, must_wait=wait, from_work=grounds.origin == "work", asked_at=round(asked * 1000) if is_asked else 0
    )


def _why_wait(state: State, context: Context, edit: Edit, grounds: Grounds) -> str:
    new, old = edit.after, edit.before
    if isinstance(new, Skill) and not old and any(map(new.clashes, state.ever(Skill, new.key))):
        return because("skill-removed-before")
    if not isinstance(edit.item, Entry | Note | Skill):  # a draft waits anyway
        return ""
    sentences = re.split(r"\n|[.!?] |。", _new_text(edit))
    gives_up = any(_GIVES_UP.search(line) and not _CONDITION.search(line) for line in sentences)
    if new and (gives_up or (grounds.on_failure and not grounds.with_fix)):
        return because("passing-failure")
    holds_everywhere = isinstance(old, Entry) or (context.project and old and not getattr(old, "project", ""))
    return because("from-tool-output") if grounds.origin == "work" and holds_everywhere else ""


def _marked(event: NewEvent, grounds: Grounds, now: int) -> NewEvent:
    if not isinstance(note := event.body, Note):
        return event
    expires = note.expires or (now + _WORKAROUND_LASTS if grounds.on_failure else None)
    return NewEvent(event.kind, note.with_fields(from_tools=grounds.origin == "work", expires=expires))


def _check_form(context: Context, edit: Edit) -> None:
    if not (new := edit.after):
        return
    if isinstance(new, Entry) and len(new.text) > context.settings.memory.limit(new.target):
        raise Error("too-large", "The entry is longer than the whole file may be.", "Keep to one short fact.")
    text = new.substance
    is_no_fact = isinstance(new, Entry | Note) and (
        _NO_STATEMENT.search(text) or _is_json(text) or not content_terms(text)
    )
    if is_no_fact or _FRAGMENT.search(text) or len(_SCORE.findall(text)) > 1:
        message = "It is a heading, a fragment or scoring data, not a lasting fact."
        raise Error("junk", message, "Write a whole sentence that will make sense on its own.")


def _is_json(text: str) -> bool:
    with suppress(ValueError, RecursionError):
        return isinstance(json.loads(text.strip("`, \n")), dict | list)
    return False


def _check_news(state: State, context: Context, wanted: list[Edit], grounds: Grounds, project: str) -> None:
    """Refuse an added fact that is known, or that only tells how far the task has got."""
    touched = {edit.item.id for edit in wanted}
    for fact in (edit.after for edit in wanted if not edit.before and isinstance(edit.after, Entry | Note)):
        if grounds.origin != "user" and _TALLY.search(fact.text):
            raise Error("progress", "It tells how far a task has got.", "Keep only what will still be true next month.")
        among = ranker.Among(Note.NOUN, projects.visible(state.db, project), context.now)
        near = [state.get(match.item) for match in ranker.rank(state.db, fact.text, among, 10)]
        for known in (*state.all(Entry), *near) if not getattr(fact, "expires", None) else ():
            if known and known.id not in touched and not known.held and restates(fact.text, known.label):
                raise Error("known", f"It is already known: {brief(known.label)}", "Save nothing.")


def _check_rewording(state: State, context: Context, made: list[Edit]) -> None:
    """What a person turned down does not come back with an article or a bullet either."""
    facts = [edit.after for edit in made if isinstance(edit.after, Entry | Note)]
    for text in set(_lately_removed(state)) if facts else ():
        for fact in facts:
            if restates(fact.text, text):
                refuse_turned_down(state, context, Edit(after=fact.with_fields(text=text)))


def _lately_removed(state: State) -> Iterator[str]:
    """The facts that a person undid, removed or rejected."""
    kinds = "memory.removed", "note.removed", "proposal.rejected", "proposal.withdrawn"
    found = (history.find(state.db, Filter("user", kind=kind), state.pos, _LOOK_BACK) for kind in kinds)
    for change in {change for each in found for _, change in each}:
        for gone in (step.before for step in history.load(state.db, change, state.pos).steps if not step.after):
            items = [edit.after for edit in gone.edits] if isinstance(gone, Proposal) else [gone]
            yield from (item.text for item in items if isinstance(item, Entry | Note))


def _text(item: Proposed | None) -> str:
    if isinstance(item, Skill):
        files = (file.text for path, file in item.files.items() if path != SKILL_FILE)
        return "\n".join([skill_text.describe(item.text), skill_text.parse(item.text).body, *files])
    return "\n".join(item.passages) if item else ""


def _new_text(edit: Edit) -> str:
    old = set(_text(edit.before).splitlines())
    return "\n".join(line for line in _text(edit.after).splitlines() if line not in old)
