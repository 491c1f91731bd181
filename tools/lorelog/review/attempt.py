"""One attempt at one job. No lock of the store is held while the model answers, so it decides again on fresh state."""

import re

import attrs
from msgspec import structs

from lorelog.decide import skills
from lorelog.decide.admission import admit
from lorelog.decide.context import Context
from lorelog.decide.secrets import redact
from lorelog.files.survey import Decide, Scope
from lorelog.review import excerpt, facts, landing, prompts, reply
from lorelog.review.agent_writes import LOOK_BACK
from lorelog.review.calls import Calls, ask
from lorelog.review.grounds import Conversation
from lorelog.review.landing import SkillDraft
from lorelog.review.reply import SkillPart
from lorelog.review.vetting import safe_reason
from lorelog.subjects.transcripts import Transcripts
from lorelog.text import skill_text
from lorelog.text.checks import checked
from lorelog.writer import Writer
from lorelog_eventlog.error import Error
from lorelog_eventlog.events.base import NewEvent
from lorelog_eventlog.events.memory import TARGETS, Entry
from lorelog_eventlog.events.reviews import Expired, Finished, Quote
from lorelog_projections import changes, projects, reviews
from lorelog_projections.history import Change
from lorelog_projections.reviews import Queued
from lorelog_projections.search.sessions import StoredMessage
from lorelog_projections.state import State


@attrs.frozen
class Outcome:
    """A reply that is ready to land."""

    writer: Writer
    decide: Decide
    reason: str
    skills: list[str]


def attempt(writer: Writer, queued: Queued, name: str) -> Calls[Change | None]:
    """Raises if the model or its reply fails. The job stays queued unless a change is returned or it has expired."""
    if not (outcome := (yield from consult(writer, queued, name))):
        return None

    def decide(state: State, context: Context) -> list[NewEvent]:
        job = queued.job
        now = next((other.job for other in reviews.queue(state.db, queued.session) if other.job.job == job.job), None)
        if not (now or job.trigger == "history") or not (events := outcome.decide(state, context)):
            return []
        if now and now.last > job.last:  # more turns joined it while the model answered
            rest = structs.replace(now, job=context.new_id(), first=job.last + 1, turns=now.turns - job.turns)
            events.append(NewEvent("review.queued", rest))
        return events

    return outcome.writer.commit(decide, outcome.reason, queued.change, outcome.skills)


def consult(writer: Writer, queued: Queued, name: str) -> Calls[Outcome | None]:
    """Ask the model, and write nothing but the cost of that. None if the messages have gone or changed."""
    job = queued.job
    reader = writer.acting("review", queued.session, job.project, job.staged)
    messages = _messages(reader, queued)
    # A turn may mean little without the answer that it follows.
    answered = job.first - (job.trigger != "steps")
    turn = [said for said in messages if said.seq >= job.first or (said.seq, said.role) == (answered, "assistant")]
    if not (chosen := excerpt.choose(turn, reader.settings.review)):
        if job.trigger != "history":
            reader.commit_routine(lambda *_: [NewEvent("review.expired", Expired(job=job.job, why="messages-gone"))])
        return None
    with reader.read(Scope(TARGETS, skills=None)) as state:
        seen, request = state.pos, prompts.review(state, reader.context(), chosen, job.trigger == "history")
    answer = reply.parse((yield from ask(reader, request)))
    conversation = Conversation(messages, job.first)
    memory = yield from facts.read(reader, conversation, answer.memory)
    skill = (yield from _draft(reader, answer.skill)) if answer.skill else None
    if _messages(reader, queued) != messages:
        return None

    def decide(state: State, context: Context) -> list[NewEvent]:
        if changes.latest(state.db, "text.erased") > seen:  # the reply may repeat what was erased
            return []
        events = landing.decide(state, context, job, seen, conversation, answer, memory, skill)
        from_tools = tuple(body.item for _, body in events if isinstance(body, Quote) and body.origin != "user")
        finished = Finished(job=job.job, seqs=tuple(said.seq for said in chosen), from_tools=from_tools, model=name)
        return [*events, NewEvent("review.finished", finished)]

    lander = writer.acting("review", queued.session, "" if job.one_root else job.project, job.staged)
    return Outcome(
        lander, decide, safe_reason(answer.reason), [skill.part.name] if isinstance(skill, SkillDraft) else []
    )


def _messages(writer: Writer, queued: Queued) -> list[StoredMessage]:
    """The job's, after some of those before them: the agent may repeat a page that it read turns ago."""
    job = queued.job
    try:
        found = Transcripts(writer).read(queued.session, max(0, job.first - LOOK_BACK), job.last + 1)
    except Error as error:
        if error.code not in ("forgotten", "not-found"):
            raise
        return []
    return found if found and found[-1].seq >= job.first else []


def _draft(writer: Writer, data: object) -> Calls[SkillDraft | Error]:
    try:
        new = reply.part(data, SkillPart)
        name = re.sub(r"\s+", "-", checked(new.name, "skill name", 255).strip().lower())
        hyphenated = name.replace("_", "-")
        with writer.read(Scope(skills=[name, hyphenated])) as state:  # which records such a skill from any root
            base = skills.rival(state, name, writer.project) or skills.rival(state, hyphenated, writer.project)
            visible = projects.visible(state.db, writer.project)
        if base is None:
            return SkillDraft(attrs.evolve(new, name=hyphenated, body=_bounded(writer, new.body)))
        context = writer.context()
        body = "" if base.held else skill_text.parse(base.text).body
        can_read = not base.held and base.project in visible and redact(body) == body
        if not (can_read and context.settings.review.skill_updates):
            return Error("exists", "")
        admit(context, Entry(target="memory", text=_bounded(writer, new.body)))  # merging could disguise a threat
        request = prompts.merge(context, _bounded(writer, body), new)
        try:
            merged = reply.merged_body((yield from ask(writer, request)))
        except Exception:
            return Error("merge-failed", "")
        return SkillDraft(attrs.evolve(new, name=base.name, body=_bounded(writer, merged)), base)
    except Error as error:
        return error


def _bounded(writer: Writer, body: str) -> str:
    return checked(body, "skill", writer.settings.review.skill_max_chars)
