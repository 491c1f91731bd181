"""What the doctor reports. Every field is plain data, so `attrs.asdict` gives JSON."""

from typing import Literal

import attrs

Severity = Literal["error", "warning"]


@attrs.frozen
class Finding:
    """An error means that the host will not load the skill; a warning, that it loads but not as written."""

    severity: Severity
    code: str
    message: str
    hint: str


@attrs.frozen
class Checkup:
    """One skill file as one host sees it, after any repair."""

    path: str
    host: str
    name: str
    findings: tuple[Finding, ...]
    loads: bool = attrs.field(init=False)

    @loads.default
    def _has_no_error(self) -> bool:
        return all(finding.severity != "error" for finding in self.findings)


@attrs.frozen
class Repair:
    """A file that was rewritten, the copy of its old bytes, and the codes of the findings that went away."""

    path: str
    backup: str
    codes: tuple[str, ...]


@attrs.frozen
class Report:
    """The roots that exist, every skill in them, and the repairs made; `ok` when every skill loads."""

    roots: tuple[str, ...]
    skills: tuple[Checkup, ...]
    repairs: tuple[Repair, ...]
    ok: bool = attrs.field(init=False)

    @ok.default
    def _all_load(self) -> bool:
        return all(skill.loads for skill in self.skills)
