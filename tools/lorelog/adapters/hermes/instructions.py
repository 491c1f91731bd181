"""The files that Hermes loads into every session."""

from pathlib import Path

from lorelog.adapters.shared.instructions import down_to, first_of, text_of

NAMES = (".hermes.md", "HERMES.md")
_MAX_CHARS = 20_000  # with a small model; of a longer file it keeps the first 70% and the last 20% of this


def loaded(home: Path, cwd: Path) -> list[str]:
    """Of a project, only the first that it finds."""
    text = first_of(reversed(down_to(cwd)), *NAMES) or first_of(
        [cwd], "AGENTS.md", "agents.md", "CLAUDE.md", "claude.md"
    )
    kept = [text] if len(text) <= _MAX_CHARS else [text[: _MAX_CHARS * 7 // 10], text[-_MAX_CHARS // 5 :]]
    return [text_of(home / "SOUL.md"), *kept]
