"""The ways in which hosts differ about skills. Each harness's `skill_rules` module overrides what applies to it."""

import sys
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path, PurePosixPath
from typing import Any, cast

from lorelog.agent.doctor.report import Finding, Severity
from lorelog.core.harnesses import HARNESSES, part
from lorelog.core.repository import find_top
from lorelog.text.frontmatter import Parts
from lorelog.text.skill_text import one_line
from lorelog_eventlog.error import phrase

HOSTS = HARNESSES

Environment = Mapping[str, str]
Values = dict[Any, Any]  # of a skill's frontmatter


class Host:
    id: str
    title: str
    shown: int  # characters of a description that the model sees
    depth: int | None = 1  # of folders between a root and a SKILL.md; None is any
    needs: tuple[str, ...] = ()  # keys without which the skill is dropped
    on_clash = "uses that one instead"  # what happens to the later of two skills with one name
    lists_flat_files = False  # a skill that has no folder of its own
    names_by_folder = False
    takes_blanks_for_text = False
    not_utf8: Severity = "error"
    long_name: Severity | None = "warning"

    def home(self, environ: Environment) -> Path:
        raise NotImplementedError

    def roots(self, folders: Sequence[Path], environ: Environment) -> list[Path]:
        """Best first. `folders` run from where it was started up to the top of the repository."""
        raise NotImplementedError

    def manages(self, relative: PurePosixPath) -> bool:
        """Whether the file is the host's own business."""
        return False

    def as_parsed(self, text: str) -> str:
        """The file's text, changed so that our YAML parser reads it as the host's does."""
        return text

    def guess(self, parts: Parts) -> Parts:
        """What the host tries next when the frontmatter is not valid YAML."""
        return parts

    def reads_as_text(self, written: str, value: object) -> bool:
        """`written` is the value as it stands in the file if it is bare, and otherwise empty."""
        return isinstance(value, str)

    def trips_on(self, key: str, written: str, value: object) -> bool:
        """Whether a value that is not text stops it from loading the skill, although it does not need the key."""
        return False

    def description_length(self, values: Values) -> int:
        return len(one_line(values.get("description")))

    def check_text(self, text: str) -> Iterable[Finding]:
        return ()

    def check_fences(self, parts: Parts) -> Iterable[Finding]:
        return ()

    def check_values(self, parts: Parts, values: Values) -> Iterable[Finding]:
        return ()

    def unusable(self, code: str, cause: str, hint: str) -> Finding:
        if self.needs:
            return Finding("error", code, phrase("The frontmatter cannot be used: {cause}.", cause=cause), hint)
        return Finding(
            "warning", code, phrase("The frontmatter may be ignored or misread: {cause}.", cause=cause), hint
        )


def host_named(name: str) -> Host:
    return cast(Host, part(name, "skill_rules").HOST)


def default_roots(host: str, project: Path | None, environ: Environment) -> list[Path]:
    """The roots that the host reads when started in `project`, best first, whether or not they exist."""
    return list(dict.fromkeys(host_named(host).roots(_up_to_repository(project) if project else [], environ)))


def folder_from(variable: str, default: str, environ: Environment) -> Path:
    return expand_home(environ.get(variable, "").strip() or default, environ)


def expand_home(path: str, environ: Environment) -> Path:
    home = Path(environ.get("USERPROFILE" if sys.platform == "win32" else "HOME") or Path.home())
    parts = Path(path).parts
    return home.joinpath(*parts[1:]) if parts[:1] == ("~",) else Path(path)


def _up_to_repository(start: Path) -> list[Path]:
    """`start` and its parents as far as the nearest that holds .git; only `start` if none does."""
    start = start.resolve()
    top = Path(find_top(start) or start)
    return [folder for folder in (start, *start.parents) if folder.is_relative_to(top)]
