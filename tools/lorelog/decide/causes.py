"""What is recorded of causes when a call fails, and when one succeeds."""

import re
from collections.abc import Callable, Iterator
from itertools import islice

import apsw

from lorelog.decide.calls import Failure
from lorelog.decide.scanner import scan
from lorelog.decide.secrets import redact
from lorelog.decide.signature import error_signature
from lorelog.text.checks import well_formed
from lorelog_eventlog.events.base import NewEvent
from lorelog_eventlog.events.causes import Fixed, Meeting, OfMeetings, Stepped
from lorelog_projections import cause_checks, jobs
from lorelog_projections.jobs import Deed

MAX_CALL = 600

_MOST_MISSING = 5
_NAME = r"(\w[\w.+-]{0,60})"
_NO_PROGRAM = (
    rf"(?:^|: |\s\s){_NAME}: (?:command not found(?!: \w)|未找到命令)|command not found: {_NAME}\s*$"
    rf"|(?:sh|\d|exec): {_NAME}: not found\b|^Command '{_NAME}' not found|'{_NAME}' is not recognized as"
    rf"|\b(?:env|xargs|nohup|timeout|make(?:\[\d+\])?): (?:failed to run command )?['‘]?{_NAME}['’]?: No such file"
    rf"|^fish: Unknown command:? '?{_NAME}"
)
# In any language, a shell has little else to say of a program that was named without a path, unless it is built in.
_SHELL_SAYS = rf"^(?:\S*/|-)?(?:ba|da|z|k)?sh ?: (?:[^:]{{0,20}}\d[^:]{{0,3}}: ?)?{_NAME} ?: [^:`'/]+$"
_BUILT_IN = """
alias bg break cd continue declare disown echo eval exec exit export fg jobs kill let local popd printf pushd pwd read
return set shift source test trap type ulimit unset wait
"""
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
    """One meeting, and one more for each further program of the call that was missing.

    Nothing is kept of an error that says nothing, or that is unfit for a prompt.
    """
    if failure.threat:
        return []
    found = {failure.cause: _missing_module(deed, failure.cause, error)}
    for name, signature in islice(_missing_programs(deed, error), _MOST_MISSING):
        if deed.runs_elsewhere and not deed.needs(name, ""):
            continue
        if signature == failure.cause or (name in failure.cause and "not found" in failure.cause):
            found[failure.cause] = name, ""
        elif deed.needs(name, "") and not scan(signature):
            found[signature] = name, ""

    def meeting(signature: str, missing: str, runner: str) -> Meeting:
        job = deed.culprit(signature, missing, runner)
        in_a_check = re.search(_CHECKER, deed.script) and re.search(_OF_THE_CODE, signature)
        return Meeting(
            id=new_id(),
            project=project,
            signature=signature,
            tool=failure.call.tool,
            call=_kept(deed.text),
            job=_kept(jobs.line_of(job)) if job else "",
            missing=_kept(missing),
            runner=_kept(runner),
            ordinary=bool(in_a_check or re.search(_ORDINARY, signature)) and not missing,
        )

    telling = (signature for signature in found if not re.fullmatch(_SAYS_NOTHING, signature))
    return [NewEvent("cause.met", meeting(signature, *found[signature])) for signature in telling]


def succeeded(db: apsw.Connection, deed: Deed, project: str, session: str, since: int) -> list[NewEvent]:
    found = cause_checks.findings(db, deed, project, session, since)
    fixes = [Fixed(meetings=fix.meetings, worked=_kept(fix.worked), first=fix.first) for fix in found.fixes]
    events = [NewEvent("cause.fixed", fix) for fix in fixes if not scan(fix.worked)]
    if found.disproved:
        events.append(NewEvent("cause.disproved", OfMeetings(meetings=found.disproved)))
    if step := found.step:
        stepped = Stepped(effect=step.effect, call=_kept(step.call), imports=_kept(step.imports))
        events.append(NewEvent("work.stepped", stepped))
    return events


def _missing_programs(deed: Deed, error: str) -> Iterator[tuple[str, str]]:
    """Each with the signature of its line. That alone would make `./build: not found` look like a program."""
    for line in dict.fromkeys(f"{error[:20_000]}\n{error[-20_000:]}".splitlines()) if deed.script or deed.code else ():
        if found := re.search(_NO_PROGRAM, line[:1000]):
            yield next(filter(None, found.groups())), error_signature(line)
        elif (found := re.search(_SHELL_SAYS, line[:1000])) and _is_a_missing_program(deed, found[1], line):
            yield found[1], error_signature(line)


def _is_a_missing_program(deed: Deed, name: str, line: str) -> bool:
    return name not in _BUILT_IN.split() and "denied" not in line and bool(deed.needs(name, ""))


def _missing_module(deed: Deed, signature: str, error: str) -> tuple[str, str]:
    """With its interpreter, which is "?" behind a launcher such as `uv run`."""
    for family, pattern in _NO_MODULE.items() if deed.script or deed.code else ():
        if (module := re.search(pattern, signature)) and module[0] in error:  # not a path that lost its folders
            runners = [runner for runner in map(jobs.runner_of, deed.steps) if family in runner]
            return module[1], runners[-1] if runners else family if deed.code else "?"
    return "", ""


def _kept(text: str) -> str:
    text = redact(well_formed(text).replace("\0", ""))
    return text if len(text) <= MAX_CALL else f"{text[:MAX_CALL]}…"
