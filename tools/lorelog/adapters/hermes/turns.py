"""The start and end of a turn, and each request to the model."""

from functools import partial
from pathlib import Path

from lorelog.adapters.hermes import held_skills, notes, prompt
from lorelog.adapters.hermes.history import Translator
from lorelog.adapters.hermes.host import Host
from lorelog.adapters.shared import heard
from lorelog.adapters.shared.activity import PluginReport
from lorelog.adapters.shared.wire import Json
from lorelog.agent.prompt import note_harness_prompt
from lorelog.agent.session import Session
from lorelog_eventlog.events.memory import Entry


def begin(host: Host, request: str | None, compacted: bool, staged: bool) -> str:
    """What to append to the user's message. Hermes keeps that in the history, so each lesson is given once."""
    if host.turn.review:
        return ""
    session = host.writing(staged)
    _take_in_files(session)
    if session.kind != "scheduled":  # Hermes gives its jobs no memory
        session.begin()
    if compacted:
        session.compacted()
    if request is None:  # Hermes appends nothing to a message with pictures
        return ""
    learned = session.learning_record()
    return "\n\n".join(filter(None, [learned.row if learned else "", session.unseen_context(request)]))


def request(host: Host, head: Json, memory_is_on: bool) -> Json:
    """`head` is a request without its conversation. Returns the parts of it that change."""
    session, edited = host.session, head
    heard.note(host.store.home, Translator.SOURCE, Path(host.turn.home))
    _record(host)
    with session.fail_open("hermes request"):
        given: set[tuple[str, str]] = set()
        correct = partial(prompt.corrected, session, lambda text: host.ask("hidden", [text])[0], given)
        edited = prompt.edited(head, correct)
        edited = prompt.edited(edited, partial(held_skills.out_of_prompt, session))
        if not host.turn.review:
            note_harness_prompt(session.writer, given)
        if session.kind != "scheduled" and memory_is_on:
            # Hermes shows the files to a person's session, but not to a subagent.
            edited = notes.with_prompt(edited, session.supplement(with_files=session.kind == "subagent"))
            edited = notes.with_tool(edited, session)
    return {key: part for key, part in edited.items() if part != head[key]}


def end(host: Host, version: str, lost: list[str]) -> None:
    """No review is queued: Hermes runs its own."""
    _record(host)
    if not host.turn.review:
        host.session.end_turn([], review=False)
    _take_in_files(host.session)
    with host.session.writer.read() as state:
        entries = [entry for entry in state.all(Entry) if not entry.held]
    causes = host.ask("hidden", [entry.text for entry in entries])
    hidden = tuple((entry.id, entry.change, cause) for entry, cause in zip(entries, causes, strict=True) if cause)
    report = PluginReport(version, tuple(lost), hidden).encoded
    heard.note(host.store.home, Translator.SOURCE, Path(host.turn.home), report)


def _record(host: Host) -> None:
    if not host.turn.review:
        with host.session.fail_open("hermes transcript"):
            host.record()


def _take_in_files(session: Session) -> None:
    """/memory approve, `hermes journey`, the curator and the file tools all write without a hook."""
    with session.fail_open("hermes files"):
        session.writer.refresh()
