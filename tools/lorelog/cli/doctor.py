"""`lorelog skill doctor`."""

import os
from collections import defaultdict
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from lorelog.agent.doctor import HOSTS, Finding, Report, examine, examine_defaults
from lorelog.cli.common import COMMON, Common
from lorelog.cli.output import Line, say, table
from lorelog.core.harnesses import HarnessName
from lorelog.core.home import find_home
from lorelog_eventlog.error import Error


def doctor(
    root: Annotated[
        Path | None, Parameter(help="A folder of skills, or one skill; by default the store's and each host's own.")
    ] = None,
    *,
    host: Annotated[HarnessName | None, Parameter(help="Whose rules to apply; by default every host's.")] = None,
    fix: Annotated[bool, Parameter(help="Repair what has only one reading, keeping a backup.")] = False,
    common: Common = COMMON,
) -> int:
    """Say which skills a host will not load, and why. Exits 1 if there is one.

    Example: `lorelog skill doctor --host dsh --fix`
    """
    hosts = [host] if host else HOSTS
    if root is None:
        report = examine_defaults(hosts, Path.cwd(), os.environ, also=[find_home(common.store) / "skills"], fix=fix)
    elif os.path.exists(root.expanduser()):
        report = examine([root.expanduser()], hosts, fix=fix)
    else:
        raise Error("not-found", f"{root} does not exist.", "Check the path, or leave it out to scan the usual roots.")
    common.emit(report, _show)
    return 0 if report.ok else 1


def _show(report: Report) -> None:
    for repair in report.repairs:
        say(("repaired ", "green"), f"{repair.path} ({', '.join(repair.codes)}); the old file is {repair.backup}")
    hosts_by_path: dict[str, dict[Finding, list[str]]] = defaultdict(lambda: defaultdict(list))
    for skill in report.skills:
        for finding in skill.findings:
            hosts_by_path[skill.path][finding].append(skill.host)
    for path, found in sorted(hosts_by_path.items()):
        say((path, "bold"))
        table(_row(finding, found[finding]) for finding in sorted(found, key=lambda finding: finding.severity))
    paths = {skill.path for skill in report.skills}
    broken = {skill.path for skill in report.skills if not skill.loads}
    if paths:
        warned = len(hosts_by_path.keys() - broken)
        say(f"Skills examined: {len(paths)}. Will not load: {len(broken)}. With warnings only: {warned}.")
    else:
        say(f"No skills found in {', '.join(report.roots) or 'the usual roots'}.")


def _row(finding: Finding, hosts: list[str]) -> list[Line]:
    verdict = ("  will not load", "red") if finding.severity == "error" else ("  warning", "yellow")
    return [verdict, ", ".join(hosts), [finding.message, (f"\n{finding.hint}", "dim")]]
