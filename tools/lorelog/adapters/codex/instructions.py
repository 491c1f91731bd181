"""The files that Codex loads into every session."""

from pathlib import Path

from lorelog.adapters.shared.instructions import down_to, first_of

NAMES = ("AGENTS.override.md", "AGENTS.md")
_MAX_BYTES = 32 * 1024  # of a project's files together, by default


def loaded(home: Path, cwd: Path) -> list[str]:
    project = "\n".join(first_of([folder], *NAMES) for folder in down_to(cwd))
    return [first_of([home], *NAMES), project.encode()[:_MAX_BYTES].decode(errors="ignore")]
