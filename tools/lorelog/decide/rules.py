"""Counting errors, and making, applying and ending rules."""

import json
from typing import get_args

from lorelog.decide import admission, calls
from lorelog.decide.context import Context
from lorelog.text.checks import brief, checked
from lorelog_eventlog.error import Error
from lorelog_eventlog.events import transition
from lorelog_eventlog.events.base import NewEvent, same
from lorelog_eventlog.events.lessons import Mention
from lorelog_eventlog.events.rules import Call, Ceased, Mode, Occurred, Progressed, Rule, Stopped
from lorelog_projections import rules as tables
from lorelog_projections.calls import (
    ANY_ARGUMENTS,
    EDITS,
    Attempt,
    advice_followed,
    candidate_rules,
    is_shell,
    may_have_failed,
    progress_made,
)
from lorelog_projections.rules import DAY
from lorelog_projections.shell_match import named
from lorelog_projections.state import State

MAX_TOOL = 200
MAX_REASON = 2000


def add(
    state: State,
    context: Context,
    tool: str,
    arguments: object,
    mode: Mode | None,
    reason: str,
    project: str,
    exact: bool,
) -> list[NewEvent]:
    """A person's rule. If the call has one already, it keeps the mode and the reason that are not given."""
    context.require_person("add a rule")
    rule = Rule(call=Call(tool="", arguments=""), reason=checked(reason, "reason", MAX_REASON).strip())
    rule = admission.admit(context, rule)  # only the reason reaches a prompt, and the call may well be a dangerous one
    rule = aimed(rule, tool, arguments, exact).with_fields(
        mode=_checked(mode), project=checked(project, "project", 4096), everywhere=not project
    )
    if not (before := _holding(state, rule)):
        return [transition(None, rule.with_fields(id=context.new_id()))]
    rule = rule.with_fields(id=before.id, mode=rule.mode or before.mode, reason=rule.reason or before.reason)
    return [] if same(before, rule) else [transition(before, rule)]


def aimed(rule: Rule, tool: str, arguments: object, exact: bool) -> Rule:
    """The rule with the call that it stops. No `arguments` means any; a shell's may be just the command."""
    attempt = Attempt(checked(tool, "tool name", MAX_TOOL), arguments)
    if not attempt.tool:
        raise Error("empty", "A rule needs the name of a tool.", "Give it as the harness does, such as bash.")
    if arguments is None:
        return rule.with_fields(call=Call(tool=attempt.tool, arguments=ANY_ARGUMENTS))
    if is_shell(attempt.tool) and isinstance(line := json.loads(attempt.arguments), str):
        attempt = Attempt(tool, {"command": line})
    if not exact and named(attempt.script) and len(json.loads(attempt.arguments)) == 1:
        call = calls.stored(Attempt("bash", {"command": attempt.script}))
        if not call.check:  # else a secret or its end was left out, and its words would match nothing
            return rule.with_fields(call=call, by_words=True)
    return rule.with_fields(call=calls.stored(attempt))


def set_mode(context: Context, rule: Rule, mode: Mode | None) -> list[NewEvent]:
    """Choosing a mode makes the rule the person's own, so it no longer ends by itself."""
    context.require_person("change a rule")
    after = rule.with_fields(mode=_checked(mode), automatic=False)
    return [] if same(rule, after) else [transition(rule, after)]


def mode_of(context: Context, rule: Rule) -> Mode:
    return rule.mode or context.settings.rules.default_mode


def matching(state: State, attempt: Attempt, project: str) -> list[Rule]:
    found = map(state.get, candidate_rules(state.db, attempt, project))
    return [rule for rule in found if isinstance(rule, Rule) and calls.matches(rule, attempt)]


def stop(state: State, context: Context, attempt: Attempt) -> list[NewEvent]:
    """The events that stop a call: one denial, or a warning from each rule that has one to give."""
    rules = [rule for rule in matching(state, attempt, context.project) if not is_expired(state, context, rule)]
    rules.sort(key=lambda rule: (rule.automatic, rule.call.arguments == ANY_ARGUMENTS))
    denials = [NewEvent("call.denied", Stopped(rule=rule.id)) for rule in rules if mode_of(context, rule) == "deny"]
    return denials[:1] or [
        NewEvent("call.warned", Stopped(rule=r.id)) for r in rules if _should_warn(state, context, r)
    ]


def _should_warn(state: State, context: Context, rule: Rule) -> bool:
    warned = tables.warned_at(state.db, rule.id, context.session)
    if warned is not None and context.now - warned < context.settings.rules.warn_cooldown_ms:
        return False
    # A session that saw the error itself and has edited a file since is testing its fix.
    progress = tables.progress_since(state.db, context.session, rule.call, context.project, rule.cause)
    return not (rule.automatic and progress == EDITS)


def count(state: State, context: Context, failure: "calls.Failure", call_id: str) -> list[NewEvent]:
    if call_id and tables.is_counted(state.db, context.session, call_id):
        return []
    error = failure.call, context.project, failure.cause
    tally = tables.tally(state.db, *error)
    so_far = tally.count if tally and tally.at > horizon(context) else 0
    retest = bool(so_far and tables.progress_since(state.db, context.session, *error))
    occurred = Occurred(
        call=failure.call,
        project=context.project,
        cause=failure.cause,
        sample=failure.sample,
        call_id=call_id,
        count=so_far + (not retest),
        retest=retest,
    )
    return [NewEvent("error.occurred", occurred)]


def promote(state: State, context: Context, failure: "calls.Failure", lesson: str) -> list[NewEvent]:
    """Make a rule for a failure that has come often enough, or bring the call's automatic rule up to date."""
    tally = tables.tally(state.db, failure.call, context.project, failure.cause)
    if not tally or tally.count < context.settings.rules.threshold:
        return []
    rule = Rule(call=failure.call, project=context.project, automatic=True, cause=failure.cause, blamed=failure.blamed)
    before = _holding(state, rule) or _holding(state, rule.with_fields(everywhere=True))
    if before and (not is_mortal(before) or (before.cause, before.blamed) == (rule.cause, rule.blamed)):
        return []
    rule = (before or rule.with_fields(id=context.new_id())).with_fields(
        cause=rule.cause,
        blamed=rule.blamed,
        lesson=lesson,
        evidence=tally.evidence,
        flag=failure.threat,
    )
    return [transition(before, rule), *_make_room(state, context, rule)]


def _make_room(state: State, context: Context, newcomer: Rule) -> list[NewEvent]:
    ended = [event for event in expire(state, context) if event.body.subject != newcomer.id]
    others = [rule for rule in state.after(ended).all(Rule) if is_mortal(rule) and rule.id != newcomer.id]
    others.sort(key=lambda rule: -tables.usage(state.db, rule.id).used)
    return ended + [NewEvent("rule.evicted", rule) for rule in others[context.settings.rules.max_rules - 1 :]]


def succeed(state: State, context: Context, attempt: Attempt) -> list[NewEvent]:
    """What a success changes: it retires the call's rule, ends its counts, and is a hit for advice it followed."""
    events = [NewEvent("rule.retired", rule) for rule in matching(state, attempt, context.project) if rule.automatic]
    if may_have_failed(state.db, attempt, context.project):
        events.append(NewEvent("error.ceased", Ceased(call=calls.stored(attempt), project=context.project)))
    if progress := progress_made(state.db, attempt, context.session):
        events.append(NewEvent("work.progressed", Progressed(edited=progress == EDITS)))
    return events + [
        NewEvent("advice.used", Mention(item=i)) for i in advice_followed(state.db, attempt, context.session)
    ]


def expire(state: State, context: Context) -> list[NewEvent]:
    return [NewEvent("rule.expired", rule) for rule in state.all(Rule) if is_expired(state, context, rule)]


def is_expired(state: State, context: Context, rule: Rule) -> bool:
    return is_mortal(rule) and tables.usage(state.db, rule.id).renewed <= horizon(context)


def horizon(context: Context) -> int:
    """The time before which errors no longer count."""
    return context.now - context.settings.rules.expire_days * DAY


def is_mortal(rule: Rule) -> bool:
    """A rule that a person switched off stays, or the guard would make it again."""
    return rule.automatic and rule.enabled


def _holding(state: State, rule: Rule) -> Rule | None:
    return next(iter(state.keyed(Rule, rule.key)), None)


def _checked(mode: Mode | None) -> Mode | None:
    if mode is not None and mode not in get_args(Mode):
        raise Error("bad-argument", f"There is no mode {brief(str(mode))!r}.", "Use warn or deny.")
    return mode
