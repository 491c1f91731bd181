"""The `skill_doctor` tool. Its repairs are ordinary changes, so it mends only skills that the log can hold."""

import os
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import attrs

from lorelog.agent.caller import Caller
from lorelog.agent.tool import Result, Tool, argument
from lorelog.core.repository import find_top
from lorelog.core.textfile import read_bytes
from lorelog.decide import skills
from lorelog.decide.context import Context
from lorelog.decide.scanner import scan
from lorelog.fail_open import STORE_FAILURES
from lorelog.files import skill_folders
from lorelog.files.skill_copies import OWN_ROOT
from lorelog.text.checks import brief
from lorelog_eventlog.error import Error
from lorelog_eventlog.events.base import NewEvent
from lorelog_eventlog.events.skills import SKILL_FILE
from lorelog_eventlog.reasons import because
from lorelog_projections.state import State

if TYPE_CHECKING:
    from lorelog.agent.doctor import Checkup, Report

_MOST_LISTED = 30


@attrs.frozen
class Arguments:
    fix: bool = argument("Repair them", False)


def run(session: Caller, arguments: Arguments) -> Result:
    from lorelog.agent.doctor import HOSTS, examine_defaults

    hosts = [session.source] if session.source in HOSTS else list(HOSTS)
    roots = _roots(session)
    examine = partial(examine_defaults, hosts, Path(session.cwd) if session.cwd else None, os.environ, also=roots)
    report = examine()
    changes: list[str] = []
    if arguments.fix:
        for path in dict.fromkeys(Path(skill.path) for skill in report.skills if skill.findings):
            changes += _repair(session, path, roots, hosts)
        report = examine()
    return _result(report, changes, arguments.fix)


def _roots(session: Caller) -> list[Path]:
    """The folders that the store writes skills to."""
    writer = session.writer
    roots = (OWN_ROOT, *writer.settings.skills.roots)
    checkouts = find_top(session.cwd), ""
    tops = (skill_folders.top_folder(root, writer.home, checkout) for root in roots for checkout in checkouts)
    return list(dict.fromkeys(filter(None, tops)))


def _repair(session: Caller, path: Path, roots: list[Path], hosts: list[str]) -> list[str]:
    """The id of the change that mended the file, if one did."""
    from lorelog.agent.doctor.hosts import host_named
    from lorelog.agent.doctor.repair import mend

    if path.name != SKILL_FILE or not any(path.resolve().is_relative_to(root.resolve()) for root in roots):
        return []
    name = path.parent.name

    def decide(state: State, context: Context) -> list[NewEvent]:
        skill = skills.rival(state, name, context.project)
        if not skill or skill.held or skill.files[SKILL_FILE].data != data:
            return []
        return skills.write(state, context, name, {SKILL_FILE: mended})

    try:
        data = read_bytes(path, skills.MAX_BYTES) or b""
        mended, cured = mend(data, [host_named(host) for host in hosts])
        reason = because("doctor", findings=", ".join(sorted(cured)))
        change = session.commit(decide, reason, [name]) if cured else None
    except Error as error:
        if error.code in STORE_FAILURES:
            raise
        return []  # the file stays in the report
    return [change.id] if change else []


def _result(report: "Report", changes: list[str], fixing: bool) -> Result:
    paths = {skill.path for skill in report.skills}
    broken, warnings = (_findings(report.skills, severity) for severity in ("error", "warning"))
    lines = [f"{len(paths)} skill files examined; {len(broken)} will not load; {len(warnings)} have warnings."]
    if changes:
        lines.append(f"Repairs made, or proposed where approval is needed: {', '.join(c[:8] for c in changes)}.")
    for label, found in (("Will not load", broken), ("Warning", warnings)):
        lines += [f"{label}: {path}: {' '.join(problems)}" for path, problems in list(found.items())[:_MOST_LISTED]]
    if broken:
        ask = "Ask the user to run `lorelog skill doctor --fix`, which also repairs files that lorelog does not keep."
        lines.append(ask if fixing else "Call again with fix to repair what can be repaired safely.")
    return {
        "message": "\n".join(lines),
        "scanned": len(paths),
        "valid": len(paths) - len(broken),
        "broken": [{"path": path, "problems": problems} for path, problems in broken.items()][:_MOST_LISTED],
        "warnings": [{"path": path, "warnings": problems} for path, problems in warnings.items()][:_MOST_LISTED],
        "changes": changes,
    }


def _findings(checkups: "tuple[Checkup, ...]", severity: str) -> dict[str, list[str]]:
    """By path. A finding can quote the file, so one that the scanner flags is given by its code alone."""
    found: dict[str, dict[str, None]] = {}
    for checkup in checkups:
        for finding in checkup.findings:
            if finding.severity == severity:
                text = brief(f"{finding.message} {finding.hint}", 400)
                found.setdefault(checkup.path, {})[finding.code if scan(text) else text] = None
    return {path: list(problems) for path, problems in found.items()}


TOOL = Tool(
    "skill_doctor",
    "Find why skills do not load.",
    Arguments,
    run,
    lambda settings: settings.agent.doctor_tool,
)
