"""Where Claude Code looks for skills, and how it reads them."""

from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from lorelog.agent.doctor.hosts import Environment, Host, Values, folder_from
from lorelog.text.skill_text import one_line, utf16_length

HOME_VARIABLE = "CLAUDE_CONFIG_DIR"


class _ClaudeCode(Host):
    id, title = "claude-code", "Claude Code"
    shown = 1536
    names_by_folder = True
    not_utf8 = "warning"
    long_name = None

    def home(self, environ: Environment) -> Path:
        return folder_from(HOME_VARIABLE, "~/.claude", environ)

    def roots(self, folders: Sequence[Path], environ: Environment) -> list[Path]:
        return [self.home(environ) / "skills", *(folder / ".claude/skills" for folder in folders)]

    def manages(self, relative: PurePosixPath) -> bool:
        return relative.parts[0] == "synced" and len(relative.parts) > 2

    def description_length(self, values: Values) -> int:
        return utf16_length(one_line(values.get("description")) + one_line(values.get("when_to_use")))


HOST = _ClaudeCode()
