"""`lorelog rule`."""

from typing import Annotated, Any, Literal

from cyclopts import App, Parameter, validators

from lorelog.cli import render
from lorelog.cli.common import COMMON, At, Common, Reason
from lorelog.cli.lessons import Id, Project, add_verbs
from lorelog.cli.output import Line, say, table
from lorelog.core.plain import plain
from lorelog.core.times import ago
from lorelog.projects import name_of, require_project
from lorelog.store import writer_of
from lorelog.subjects.rules import RuleStatus, parse_call
from lorelog.text.checks import brief
from lorelog_eventlog.events.messages import as_text
from lorelog_eventlog.events.rules import Mode
from lorelog_projections.history import moment
from lorelog_projections.search.sessions import StoredMessage

_SHOWN = 50  # the latest calls that a dry run prints

app = App(help="Checks made before a tool call that keeps failing.")

add_verbs(
    app,
    "rule",
    {
        "enable": "Switch a rule back on.",
        "disable": "Switch a rule off. The guard makes no new one for its call.",
        "remove": "Remove a rule, and count its call's errors from zero.",
    },
)


@app.command(name="list")
def list_rules(*, at: At = None, common: Common = COMMON) -> None:
    """List the rules, and how many calls each has stopped.

    Example: `lorelog rule list`
    """
    with common.open(at) as store:
        standings = store.rules.standings()
    rows: list[list[Line]] = [
        [render.short(s.rule.id), render.actor(s.rule.actor), _mode(s), str(s.stops), _summary(s)] for s in standings
    ]
    common.emit(
        [_plain(standing) for standing in standings],
        lambda _: table(rows, ("id", "by", "mode", "stops", "call")) if rows else say("No rules yet."),
    )


@app.command
def show(reference: Id, *, common: Common = COMMON) -> None:
    """Print a whole rule, with the errors that it came from.

    Example: `lorelog rule show 3fa2`
    """
    with common.open() as store:
        standing = store.rules.standing(reference)
        project = name_of(writer_of(store), standing.rule.project)
    rule = standing.rule
    lines = {
        "call": rule.label,
        "project": "all" if rule.everywhere else project or "none",
        "mode": _mode(standing),
        "reason": rule.reason,
        "cause": rule.cause,
        "lesson": rule.lesson[:8],
        "evidence": " ".join(change[:8] for change in rule.evidence),
        "stops": str(standing.stops),
        "expires": f"{standing.expires.astimezone():%Y-%m-%d %H:%M}" if standing.expires else "never",
    }
    common.emit(_plain(standing), lambda _: table([(name, "dim"), text] for name, text in lines.items() if text))


@app.command
def add(
    tool: Annotated[str, Parameter(help="A shell command of several words, or the name of a tool.")],
    arguments: Annotated[str | None, Parameter(help="A JSON object, or a shell's command; by default, any.")] = None,
    *,
    mode: Annotated[Mode | None, Parameter(help="By default, as in the settings.")] = None,
    reason: Annotated[str, Parameter(help="What the agent is told.")] = "",
    project: Project = "",
    exact: Annotated[bool, Parameter(help="Stop only this very call, not every line that runs the command.")] = False,
    dry_run: Annotated[bool, Parameter(help="Only show the recorded calls that it would have stopped.")] = False,
    common: Common = COMMON,
) -> None:
    """Add a rule of your own, which never expires.

    Example: `lorelog rule add "git push --force" --mode deny --reason "Open a pull request."`
    """
    tool, call = parse_call(tool, arguments)
    with common.open() as store:
        project = require_project(writer_of(store), project)
        if dry_run:
            common.emit(store.rules.would_stop(tool, call, project=project, exact=exact), _print_calls)
        else:
            change = store.rules.add(tool, call, mode=mode, reason=reason, project=project, exact=exact)
            common.emit_change(change, "That rule is already there.")


def _print_calls(calls: list[StoredMessage]) -> None:
    endings = {True: "failed", False: "worked", None: "unknown"}
    rows = [
        [ago(call.time), call.session, endings[call.failed], brief(f"{call.tool} {as_text(call.arguments)}", 120)]
        for call in calls[-_SHOWN:]
    ]
    table(rows, ("when", "session", "outcome", "call"))
    worked = sum(call.failed is False for call in calls)
    stopped = render.count(len(calls), "recorded calls")
    say(f"It would have stopped {stopped}, of which {worked:,} worked. Nothing was added.")


@app.command
def mode(
    reference: Id, mode: Literal["warn", "deny", "default"], *, reason: Reason = "", common: Common = COMMON
) -> None:
    """Switch a rule's mode. That makes it your own, so it no longer ends by itself.

    Example: `lorelog rule mode 3fa2 deny`
    """
    with common.open() as store:
        common.emit_change(store.rules.set_mode(reference, None if mode == "default" else mode, reason=reason))


@app.command
def errors(
    *, limit: Annotated[int, Parameter(validator=validators.Number(gte=1, lte=100_000))] = 50, common: Common = COMMON
) -> None:
    """List the errors that count towards a rule, newest first.

    Example: `lorelog rule errors`
    """
    with common.open() as store:
        tallies = store.rules.errors(limit)
    rows = [[str(t.count), ago(moment(t.at)), f"{brief(f'{t.tool} {t.arguments}')}\n{t.cause}"] for t in tallies]
    common.emit(tallies, lambda _: table(rows, ("count", "last", "call and cause")) if rows else say("No errors."))


def _mode(standing: RuleStatus) -> str:
    return standing.mode if standing.rule.enabled else "off"


def _summary(standing: RuleStatus) -> Line:
    rule = standing.rule
    return [brief(rule.label, 100), (f"\n{brief(rule.reason or rule.cause, 100)}".rstrip(), "dim")]


def _plain(standing: RuleStatus) -> Any:
    return plain(standing.rule) | plain({"mode": standing.mode, "stops": standing.stops, "expires": standing.expires})
