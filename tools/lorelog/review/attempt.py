"""One attempt at one job. No lock of the store is held while the model answers, so it decides again on fresh state."""

import re

import attrs

from lorelog.decide import skills
from lorelog.decide.admission import admit
from lorelog.decide.context import Context
from lorelog.decide.secrets import redact
from lorelog.files.survey import Scope
from lorelog.review import excerpt, landing, prompts, reply
from lorelog.review.landing import SkillDraft
from lorelog.review.model import Model
from lorelog.review.reply import SkillPart
from lorelog.review.vetting import safe_reason
from lorelog.subjects.transcripts import Transcripts
from lorelog.text import skill_text
from lorelog.text.checks import checked
from lorelog.writer import Writer
from lorelog_eventlog.error import Error
from lorelog_eventlog.events.base import NewEvent
from lorelog_eventlog.events.memory import TARGETS, Entry
from lorelog_eventlog.events.proposals import Learned, Proposal
from lorelog_eventlog.events.reviews import Expired, Finished
from lorelog_projections import changes, projects, reviews
from lorelog_projections.history import Change
from lorelog_projections.reviews import Queued
from lorelog_projections.search.sessions import StoredMessage
from lorelog_projections.state import State
from lorelog_projections.tokens import terms


def attempt(writer: Writer, queued: Queued, model: Model, name: str) -> Change | None:
    """Raises if the model or its reply fails. The job stays queued unless a change is returned or it has expired."""
    job = queued.job
    reader = writer.acting("review", queued.session, job.project, job.staged)
    writer = writer.acting("review", queued.session, "" if job.one_root else job.project, job.staged)
    if not (chosen := _messages(writer, queued)):
        writer.commit_routine(lambda *_: [NewEvent("review.expired", Expired(job=job.job, why="messages-gone"))])
        return None
    with reader.read(Scope(TARGETS, skills=None)) as state:
        seen, request = state.pos, prompts.review(state, reader.context(), chosen)
    answer = reply.parse(model(request))
    skill = _draft(reader, answer.skill, model) if answer.skill else None
    if _messages(writer, queued) != chosen:
        return None

    def decide(state: State, context: Context) -> list[NewEvent]:
        is_queued = any(other.job.job == job.job for other in reviews.queue(state.db))
        if not is_queued or changes.latest(state.db, "text.erased") > seen:  # the reply may repeat what was erased
            return []
        events = landing.decide(state, context, job, seen, answer, skill)
        seqs = tuple(said.seq for said in chosen)
        finished = Finished(job=job.job, seqs=seqs, from_tools=_from_tools(events, chosen), model=name)
        return [*events, NewEvent("review.finished", finished)]

    names = [skill.part.name] if isinstance(skill, SkillDraft) else []
    return writer.commit(decide, safe_reason(answer.reason), queued.change, names)


def _messages(writer: Writer, queued: Queued) -> list[StoredMessage]:
    """A correction means little without the answer that it corrects."""
    job = queued.job
    try:
        found = Transcripts(writer).read(queued.session, job.first - (job.trigger == "correction"), job.last + 1)
    except Error as error:
        if error.code not in ("forgotten", "not-found"):
            raise
        return []
    turn = [said for said in found if said.seq >= job.first or said.role == "assistant"]
    return excerpt.choose(turn, writer.settings.review)


def _draft(writer: Writer, data: object, model: Model) -> SkillDraft | Error:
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
        request = prompts.merge(context, _bounded(writer, body), attrs.evolve(new, why=safe_reason(new.why)))
        try:
            merged = reply.merged_body(model(request))
        except Exception:
            return Error("merge-failed", "")
        return SkillDraft(attrs.evolve(new, name=base.name, body=_bounded(writer, merged)), base)
    except Error as error:
        return error


def _bounded(writer: Writer, body: str) -> str:
    return checked(body, "skill", writer.settings.review.skill_max_chars)


def _from_tools(events: list[NewEvent], chosen: list[StoredMessage]) -> tuple[str, ...]:
    """The items that share more words with the tools' output than with what the user said."""
    user, tools = ({t for s in chosen if s.role == role for t in terms(s.text[:20_000])} for role in ("user", "tool"))
    items = [body for _, body in events if isinstance(body, Learned)]
    items += [e.after for _, body in events if isinstance(body, Proposal) for e in body.edits if e.after]
    words = {item.id: set(terms(" ".join(item.words())[:20_000])) for item in items}
    return tuple(item for item, own in words.items() if len(own & tools) > len(own & user))
