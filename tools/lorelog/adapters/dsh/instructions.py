"""The files that DSH loads into every session."""

from pathlib import Path

from lorelog.adapters.shared.instructions import down_to, text_of

NAMES = ("AGENTS.md", "CLAUDE.md", "AGENTS.local.md", "CLAUDE.local.md")
_MAX_BYTES = 65_536  # past this it leaves some out, so none is counted on


def loaded(home: Path, cwd: Path) -> list[str]:
    files = [home / "AGENTS.md", *(folder / name for folder in down_to(cwd) for name in NAMES)]
    texts = list(dict.fromkeys(map(text_of, files)))
    return texts if len("".join(texts).encode()) <= _MAX_BYTES else []
