"""Deciding what a reply comes to. Each part goes through the deciders that the tools use, and may be refused alone."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial

import attrs

from lorelog.decide import lessons, memory, skills
from lorelog.decide.context import Context
from lorelog.decide.memory import Operation
from lorelog.files.survey import Decide
from lorelog.review.facts import Fact
from lorelog.review.grounds import Conversation
from lorelog.review.reply import MOST_ENTRIES, LessonPart, RecipePart, Reply, SkillPart, part
from lorelog.review.vetting import edits_in, vet
from lorelog.text.checks import brief
from lorelog_eventlog.error import Error
from lorelog_eventlog.events.base import Item, NewEvent, same
from lorelog_eventlog.events.reviews import Job, Refused
from lorelog_eventlog.events.skills import Skill
from lorelog_projections.state import State
from lorelog_projections.tokens import terms

# A decider's own message may quote what it refused, so only these words are kept.
_WHY = {
    "ambiguous": "It matches several entries.",
    "bad-reply": "It is not in the form that was asked for.",
    "erased": "It holds text that a person erased.",
    "exists": "A skill of this name exists, and the review may not improve it.",
    "junk": "It is a heading, a fragment or scoring data, not a lasting fact.",
    "known": "It is already known.",
    "merge-failed": "The call that merges it into the skill gave no whole answer.",
    "misquoted": "Its quote is not in the conversation.",
    "not-found": "What it would change does not exist.",
    "orphaned": "The entry that was to take its place was refused.",
    "outdated": "It would change what is newer than its conversation.",
    "progress": "It holds only for the task at hand.",
    "stale": "What it would change was changed while the model was answering.",
    "too-large": "It is too long.",
    "too-many": f"A review writes at most {MOST_ENTRIES} entries.",
    "turned-down": "A person has turned it down before.",
    "unsupported": "Neither the user nor a tool said it.",
}


@attrs.frozen
class SkillDraft:
    """A whole skill to write. `base` is the version that was merged into it, if any."""

    part: SkillPart
    base: Skill | None = None


@attrs.define
class _Landing:
    state: State
    context: Context
    job: Job
    conversation: Conversation
    events: list[NewEvent] = attrs.Factory(list)

    def attempt(self, name: str, decide: Decide, quote: str) -> list[NewEvent] | None:
        """The events of one part, or None if it is refused."""
        state = self.state.after(self.events)
        try:
            events = vet(state, self.context, decide, self.conversation, quote, self.job.project)
            if self.job.trigger == "history" and any(self._is_newer(edit.before) for edit in edits_in(state, events)):
                raise Error("outdated", "")
        except Error as error:
            self.refuse(name, error)
            return [] if error.code == "known" else None
        self.events += events
        return events

    def draft(
        self, name: str, add: Callable[..., list[NewEvent]], data: object, kind: type[LessonPart | RecipePart]
    ) -> None:
        try:
            fields = attrs.asdict(part(data, kind))
        except Error as error:
            self.refuse(name, error)
        else:
            quote = fields.pop("quote")
            self.attempt(name, partial(add, **fields), quote)

    def _is_newer(self, item: Item | None) -> bool:
        """What a review of history has written is newer too, since history is read backwards."""
        return item is not None and item.at > self.conversation.ended_at

    def refuse(self, name: str, error: Error) -> None:
        why = f"The scanner found: {error.data['category']}." if "category" in error.data else _WHY.get(error.code, "")
        self.events.append(
            NewEvent("review.refused", Refused(job=self.job.job, part=name, code=error.code, message=why))
        )


def decide(
    state: State,
    context: Context,
    job: Job,
    seen: int,
    conversation: Conversation,
    reply: Reply,
    facts: list[Fact],
    skill: SkillDraft | Error | None,
) -> list[NewEvent]:
    """`seen` is the position at which the model was shown the store."""
    landing = _Landing(state, context, job, conversation)
    if not _land_memory(landing, State(state.db, seen), facts) or len(facts) < len(reply.memory):
        landing.refuse("memory", Error("too-many", ""))
    if isinstance(skill, Error):
        landing.refuse("skill", skill)
    elif skill:
        landing.attempt("skill", partial(_skill, draft=skill), skill.part.quote)
    if reply.lesson:
        landing.draft("lesson", lessons.add_lesson, reply.lesson, LessonPart)
    if reply.recipe:
        landing.draft("recipe", lessons.add_recipe, reply.recipe, RecipePart)
    return landing.events


def _land_memory(landing: _Landing, seen: State, facts: list[Fact]) -> bool:
    """Says whether it got to the end."""
    quotes: dict[Operation, str] = {}
    lost = False
    for fact in facts:
        if isinstance(fact, Error):
            landing.refuse("memory", fact)
            lost = True
        else:
            quotes[Operation(fact.action, fact.content, fact.old_text, fact.target, fact.expires)] = fact.quote
    taken = 0
    # Removals come last: one whose replacement was refused would only lose the fact.
    for batch in sorted(_batches(landing, seen, list(quotes)), key=_only_removes):
        if taken == MOST_ENTRIES:
            return False
        if lost and _only_removes(batch):
            landing.refuse("memory", Error("orphaned", ""))
            continue
        write = partial(_memory, seen=seen, operations=batch, project=landing.job.project)
        events = landing.attempt("memory", write, quotes[batch[-1]])
        taken += bool(events)
        lost = lost or (events is None and not _only_removes(batch))
    return True


def _only_removes(batch: list[Operation]) -> bool:
    return all(operation.action == "remove" for operation in batch)


def _batches(landing: _Landing, seen: State, operations: list[Operation]) -> list[list[Operation]]:
    """What stands or falls together: a removal joins the add that shares half its words."""
    batches = [[operation] for operation in operations if operation.action != "remove"]
    adds = [(batch, set(terms(batch[0].content[:2000]))) for batch in batches if batch[0].action == "add"]
    for removal in (operation for operation in operations if operation.action == "remove"):
        old: set[str] = set()
        with suppress(Error):
            old = set(terms(memory.locate_for(seen, landing.context, removal, landing.job.project).text))
        shares = [len(old & new) / max(1, min(len(old), len(new))) for _, new in adds]
        if max(shares, default=0) >= 0.5:
            adds[shares.index(max(shares))][0].insert(0, removal)
        else:
            batches.append([removal])
    return batches


def _memory(state: State, context: Context, seen: State, operations: list[Operation], project: str) -> list[NewEvent]:
    pinned = []
    for operation in operations:
        if operation.action != "add":
            named = attrs.evolve(operation, old_text=operation.old_text.strip().removeprefix("[").removesuffix("]"))
            old = memory.locate_for(seen, context, named, project)
            if old.held or not same(old, state.get(old.id)):
                raise Error("not-found" if old.held else "stale", "")
            operation = attrs.evolve(operation, old_text=old.id)
        pinned.append(operation)
    return memory.decide(state, context, pinned, project)


def _skill(state: State, context: Context, draft: SkillDraft) -> list[NewEvent]:
    new = draft.part
    project = draft.base.project if draft.base else context.project
    if not same(draft.base, skills.rival(state, new.name, project)):
        raise Error("stale", "")
    mode: skills.Mode = "replace" if draft.base else "create"
    return skills.learn(state, context, new.name, brief(new.description, 450), new.body, mode, project=project)
