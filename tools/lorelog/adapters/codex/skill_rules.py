"""Where Codex looks for skills, and how it reads them."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from lorelog.agent.doctor import quoting
from lorelog.agent.doctor.hosts import Environment, Host, Values, expand_home, folder_from
from lorelog.agent.doctor.report import Finding
from lorelog.text.frontmatter import Parts

_QUOTED_BY_CODEX = re.compile(r"[\[{@`].*|.*:[ \t].*")


class _Codex(Host):
    id, title = "codex", "Codex"
    shown = 1024
    depth = 6
    needs = ("description",)
    on_clash = "lists both"
    long_name = "error"

    def home(self, environ: Environment) -> Path:
        return folder_from("CODEX_HOME", "~/.codex", environ)

    def roots(self, folders: Sequence[Path], environ: Environment) -> list[Path]:
        bases = [folder / name for folder in folders for name in (".codex", ".agents")]
        bases += [self.home(environ), expand_home("~/.agents", environ), Path("/etc/codex")]
        return [base / "skills" for base in bases]

    def guess(self, parts: Parts) -> Parts:
        return quoting.quote_where(
            parts, lambda k, v: bool(_QUOTED_BY_CODEX.fullmatch(v)) and quoting.breaks_yaml(k, v)
        )

    def reads_as_text(self, written: str, value: object) -> bool:
        return isinstance(value, str | int | float)

    def check_fences(self, parts: Parts) -> Iterator[Finding]:
        if parts.opening.startswith("\ufeff"):
            yield self.unusable("bom", "a byte order mark comes before the first ---", "Save the file without one.")

    def check_values(self, parts: Parts, values: Values) -> Iterator[Finding]:
        if not isinstance(values.get("metadata"), dict | None):
            yield Finding("error", "bad-metadata", "metadata is not a mapping.", "Indent `key: value` lines below it.")


HOST = _Codex()
