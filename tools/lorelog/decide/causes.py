"""What is recorded of causes when a call fails, and when one succeeds."""

import re
from collections.abc import Callable

import apsw

from lorelog.decide.calls import Failure
from lorelog.decide.scanner import scan
from lorelog.decide.secrets import redact
from lorelog.text.checks import well_formed
from lorelog_eventlog.events.base import NewEvent
from lorelog_eventlog.events.causes import Fixed, Meeting, OfMeetings, Stepped
from lorelog_projections import cause_checks, jobs
from lorelog_projections.jobs import Deed

MAX_CALL = 600

_NAME = r"[A-Za-z_][\w.+-]{0,60}"
_NO_PROGRAM = (
    rf"(?m)(?:^|: |\s\s)(?!command not)({_NAME}): (?:command )?not found\s*(?:$|\[|<)|command not found: ({_NAME})\s*$"
    rf"|^Command '({_NAME})' not found"
    rf"|(?:env|xargs|nohup|timeout): (?:failed to run command )?['‘]?({_NAME})['’]?: No such"
    rf"|^make(?:\[\d+\])?: ({_NAME}): (?:No such file|Command not found)|'({_NAME})' is not recognized as"
    rf"|({_NAME}): 未找到命令"
)
_NO_MODULE = {
    "python": r"No module named '?([A-Za-z_][\w.]*\w|\w)",
    "node": r"Cannot find (?:module|package) '((?:@[\w.-]+/)?\w[\w.-]*)",
    "ruby": r"cannot load such file -- (\w[\w/-]*)",
    "perl": r"you may need to install the ([\w:]+) module",
    "Rscript": r"there is no package called ['‘]([\w.]+)",
}
_SAYS_NOTHING = r"(?i)(?:exit code \S+|no output|failed|error)?\W*"
# What a test, a compiler or a linter says about code that is being written.
_ORDINARY = (
    r"(?i)assert|\bexpect\(|expected:|--- FAIL|^\W*FAIL|●|panicked at|^\S+\.\w{1,4}(?::| -) (?:error|warning)\b"
    r"|^error(?:\[[\w-]+\]| TS)|^(?:\S+\.\w{1,4}: )?(?-i:[A-Z]{1,4}\d{3,4}) |<n> (?:failed|failing|deselected)"
)
_CHECKER = r"\b(?:pytest|unittest|jest|vitest|mocha|rspec|tests?|mypy|pyright|tsc|ruff|eslint|lint|clippy)\b"
_OF_THE_CODE = r"^(?:[\w.]+\.)?(?:Type|Name|Attribute|Value|Index|Key|Syntax|Reference|Validation|ZeroDivision)Error\b"


def met(deed: Deed, failure: Failure, error: str, project: str, new_id: Callable[[], str]) -> list[NewEvent]:
    """Nothing is kept of an error that says nothing, or that is unfit for a prompt."""
    signature = failure.cause
    if re.fullmatch(_SAYS_NOTHING, signature) or failure.threat:
        return []
    missing, runner = _missing(deed, signature, error)
    job = deed.culprit(signature, missing, runner)
    is_red = re.search(_ORDINARY, signature) or (
        re.search(_CHECKER, deed.script) and re.search(_OF_THE_CODE, signature)
    )
    meeting = Meeting(
        id=new_id(),
        project=project,
        signature=signature,
        tool=failure.call.tool,
        call=_kept(deed.text),
        job=_kept(jobs.line_of(job)) if job else "",
        missing=missing,
        runner=runner and _kept(runner),
        ordinary=bool(is_red) and not missing,
    )
    return [NewEvent("cause.met", meeting)]


def succeeded(db: apsw.Connection, deed: Deed, project: str, session: str, since: int) -> list[NewEvent]:
    found = cause_checks.findings(db, deed, project, session, since)
    fixes = [Fixed(meetings=fix.meetings, worked=_kept(fix.worked), first=fix.first) for fix in found.fixes]
    events = [NewEvent("cause.fixed", fix) for fix in fixes if not scan(fix.worked)]
    if found.disproved:
        events.append(NewEvent("cause.disproved", OfMeetings(meetings=found.disproved)))
    if found.step:
        events.append(NewEvent("work.stepped", Stepped(effect=found.step[0], call=_kept(found.step[1]))))
    return events


def _missing(deed: Deed, signature: str, error: str) -> tuple[str, str]:
    """The program that the signature finds missing, or the module and its interpreter.

    The name is taken from the error itself, since a signature makes `./build: not found` look like a program.
    """
    if not (deed.script or deed.code):
        return "", ""
    error = error[:20_000] + "\n" + error[-20_000:]
    for found in re.finditer(_NO_PROGRAM, error):
        if (name := next(filter(None, found.groups()))) in signature:
            return name, ""
    for family, pattern in _NO_MODULE.items():
        if (module := re.search(pattern, signature)) and re.search(pattern, error):
            runners = [runner for runner in map(jobs.runner_of, deed.steps) if family in runner]
            # Behind a launcher such as `uv run`, it is not known which interpreter it was.
            return module[1], runners[-1] if runners else family if deed.code else "?"
    return "", ""


def _kept(text: str) -> str:
    text = redact(well_formed(text).replace("\0", ""))
    return text if len(text) <= MAX_CALL else f"{text[:MAX_CALL]}…"
