"""Rules, and a new one tried on past calls before it is added."""

from collections.abc import Sequence
from typing import Literal

import attrs

from lorelog.panel import background
from lorelog.panel.items import Done, saved, unchanged
from lorelog.panel.visit import Context, Visit
from lorelog.projects import require_project
from lorelog.store import Store, writer_of
from lorelog.subjects.rules import parse_call
from lorelog_eventlog.error import Error
from lorelog_eventlog.events.rules import Rule
from lorelog_projections.calls import Attempt
from lorelog_projections.search.sessions import StoredMessage

RULES = 30
ERRORS = 10
CALLS = 10


def rules(visit: Visit) -> Context:
    store, switcher = visit.store, visit.projects
    standings = [standing for standing in store.rules.standings() if switcher.covers(standing.rule)]
    standings.sort(key=lambda standing: (-standing.stops, standing.rule.label))
    errors = [
        each for each in store.rules.errors(10 * ERRORS) if switcher.chosen in (None, switcher.main(each.project))
    ]
    return {"page": visit.page(standings, RULES), "errors": errors[:ERRORS], "config": store.settings.rules}


@attrs.frozen
class RuleForm:
    command: str = ""  # a line of shell, in place of the next two
    tool: str = ""
    arguments: str = ""  # JSON; none means any
    project: str = ""
    mode: Literal["", "warn", "deny"] = ""
    reason: str = ""

    @property
    def call(self) -> tuple[str, object]:
        if command := self.command.strip():
            return "bash", {"command": command}
        return parse_call(self.tool.strip(), self.arguments.strip() or None)


@attrs.frozen
class Trial:
    latest: Sequence[tuple[str, StoredMessage]]  # newest first, each with what was called
    calls: int
    worked: int
    sessions: int


def rule(visit: Visit) -> Context:
    command, tool, arguments = (visit.text(name).strip() for name in ("command", "tool", "arguments"))
    form = RuleForm(command, tool, arguments, visit.text("project"))
    trial, problem = None, None
    if not (form.command or form.tool):
        form = attrs.evolve(form, project=visit.projects.chosen or "")
    else:
        try:
            trial = background.answer(visit, _tried, form)
        except Error as error:
            problem = error
    by_tool = bool(form.tool or visit.text("by") == "tool") and not form.command
    return {"form": form, "by_tool": by_tool, "trial": trial, "problem": problem, "config": visit.store.settings.rules}


def _tried(store: Store, form: RuleForm) -> Trial:
    calls = store.rules.would_stop(*form.call, project=require_project(writer_of(store), form.project))
    newest = sorted(calls, key=lambda call: (call.time, call.seq), reverse=True)[:CALLS]
    latest = [(_line(Attempt(call.tool, call.arguments)), call) for call in newest]
    return Trial(latest, len(calls), sum(call.failed is False for call in calls), len({call.session for call in calls}))


def _line(attempt: Attempt) -> str:
    return attempt.script or f"{attempt.tool} {attempt.arguments}"


def add_rule(store: Store, form: RuleForm) -> Done:
    project = require_project(writer_of(store), form.project.strip())
    change = store.rules.add(*form.call, mode=form.mode or None, reason=form.reason, project=project)
    return attrs.evolve(saved(change, "saved" if change and change.steps[0].before else "added"), next="./rules")


@attrs.frozen
class ModeForm:
    id: str
    seen: str
    mode: Literal["", "warn", "deny"]


def set_mode(store: Store, form: ModeForm) -> Done:
    with unchanged(store, Rule, form.id, form.seen):
        return saved(store.rules.set_mode(form.id, form.mode or None))
