"""Run each host's rules over its roots, repairing first if asked."""

import os
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from lorelog.agent.doctor.discovery import SkillFile, discover
from lorelog.agent.doctor.hosts import Host, default_roots, host_named
from lorelog.agent.doctor.repair import mend, replace_with_backup
from lorelog.agent.doctor.report import Checkup, Finding, Repair, Report
from lorelog.agent.doctor.rules import diagnose, folder_name, not_examined
from lorelog.core.textfile import read_bytes
from lorelog_eventlog.error import Error

MAX_BYTES = 4 * 2**20

# A host and roots that it reads together, best first.
_Search = tuple[Host, Sequence[Path]]


def examine(roots: Sequence[Path], hosts: Sequence[str], *, fix: bool = False) -> Report:
    """Check the skills under `roots` (best first; missing ones are passed over) by the rules of each host."""
    return _examine([(host_named(host), roots) for host in dict.fromkeys(hosts)], fix)


def examine_defaults(
    hosts: Sequence[str],
    project: Path | None,
    environ: Mapping[str, str],
    *,
    also: Sequence[Path] = (),
    fix: bool = False,
) -> Report:
    """Check each host's own roots by its rules, and each root in `also` by the rules of them all."""
    searches: list[_Search] = []
    for host in map(host_named, dict.fromkeys(hosts)):
        roots = default_roots(host.id, project, environ)
        own = set(map(os.path.realpath, roots))
        # A root that the host does not read can shadow nothing in those that it does.
        searches += [(host, roots), *((host, [root]) for root in also if os.path.realpath(root) not in own)]
    return _examine(searches, fix)


def _examine(searches: Sequence[_Search], fix: bool) -> Report:
    searches = [(host, [Path(os.path.abspath(r)) for r in roots if os.path.exists(r)]) for host, roots in searches]
    found = {root: discover(root) for root in dict.fromkeys(root for _, roots in searches for root in roots)}
    visits = [(host, _files_for(host, [file for root in roots for file in found[root]])) for host, roots in searches]
    repairs, failures = _repair(visits) if fix else ([], {})
    skills = [checkup for host, files in visits for checkup in _check(host, files, failures)]
    return Report(tuple(map(_shown, found)), tuple(skills), tuple(repairs))


def _files_for(host: Host, files: list[SkillFile]) -> dict[str, SkillFile]:
    """The files by real path, so that one reached through a link is not its own rival."""
    chosen: dict[str, SkillFile] = {}
    for file in files:
        is_example = file.within_skill and host.depth == 1
        if not (is_example or host.manages(file.relative)):
            real = os.path.realpath(file.path)
            if real not in chosen or len(file.relative.parts) == 2 != len(chosen[real].relative.parts):
                chosen[real] = file
    return chosen


def _repair(visits: list[tuple[Host, dict[str, SkillFile]]]) -> tuple[list[Repair], dict[str, Finding]]:
    readers: dict[str, list[Host]] = defaultdict(list)
    for host, files in visits:
        for real in files:
            readers[real].append(host)
    repairs, failures = [], {}
    for real, hosts in readers.items():
        if isinstance(data := _read(Path(real)), Finding):
            continue
        mended, cured = mend(data, hosts)
        if cured:
            try:
                backup = replace_with_backup(Path(real), data, mended)
            except OSError as error:
                message = f"The repair could not be written: {error.strerror or error}."
                failures[real] = Finding("warning", "not-repaired", message, "Check its permissions and try again.")
            else:
                repairs.append(Repair(_shown(real), _shown(backup), tuple(sorted(cured))))
    return repairs, failures


def _check(host: Host, files: dict[str, SkillFile], failures: dict[str, Finding]) -> Iterator[Checkup]:
    holders: dict[str, str] = {}
    for real, file in files.items():
        data = _read(file.path)
        if isinstance(data, Finding):
            name, findings = folder_name(file.relative), [data]
        else:
            name, findings = diagnose(data, file.relative, host)
        if real in failures:
            findings.append(failures[real])
        path = _shown(file.path)
        if Checkup(path, host.id, name, tuple(findings)).loads and holders.setdefault(name, path) != path:
            message = f"{holders[name]} has the same name, and {host.title} {host.on_clash}."
            findings.append(Finding("warning", "shadowed", message, "Rename or remove one of them."))
        yield Checkup(path, host.id, name, tuple(findings))


def _read(path: Path) -> bytes | Finding:
    try:
        data = read_bytes(path, MAX_BYTES)
    except Error as error:
        if error.code == "too-large":
            return not_examined(f"it is over {MAX_BYTES:,} bytes")
        return Finding("error", "unreadable", _shown(error.message), error.hint)
    if data is None:
        return Finding("error", "unreadable", "A link on the way to the file leads nowhere.", "Mend or remove it.")
    return data


def _shown(path: str | Path) -> str:
    return os.fsencode(path).decode(errors="backslashreplace")
