"""Where each host looks for skills, and the facts in which hosts differ."""

import sys
from collections.abc import Mapping
from pathlib import Path
from string import Template

import attrs

from lorelog.core.repository import find_top
from lorelog.text.skill_text import MAX_DESCRIPTION
from lorelog_eventlog.error import Error


@attrs.frozen(kw_only=True)
class Host:
    id: str
    title: str
    depth: int | None  # of folders between a root and a SKILL.md; None is any
    shown: int  # characters of a description that the model sees
    needs: tuple[str, ...]  # keys without which the skill is dropped
    on_clash: str  # what happens to the later of two skills with one name


_HOSTS = (
    Host(
        id="dsh",
        title="DSH",
        depth=1,
        shown=MAX_DESCRIPTION,
        needs=("name", "description"),
        on_clash="uses that one instead",
    ),
    Host(id="hermes", title="Hermes", depth=None, shown=60, needs=(), on_clash="opens neither by that name"),
    Host(id="claude-code", title="Claude Code", depth=1, shown=1536, needs=(), on_clash="uses that one instead"),
    Host(id="codex", title="Codex", depth=6, shown=1024, needs=("description",), on_clash="lists both"),
)
HOSTS = tuple(host.id for host in _HOSTS)


def host_named(name: str) -> Host:
    if name not in HOSTS:
        raise Error("unknown-host", f"There is no host called {name!r}.", f"Use one of {', '.join(HOSTS)}.")
    return _HOSTS[HOSTS.index(name)]


def default_roots(host: str, project: Path | None, environ: Mapping[str, str]) -> list[Path]:
    """The roots that the host reads when started in `project`, best first, whether or not they exist."""
    home = Path(environ.get("USERPROFILE" if sys.platform == "win32" else "HOME") or Path.home())

    def setting(variable: str, default: Path) -> Path:
        value = environ.get(variable, "").strip()
        return _expand_home(value, home) if value else default

    folders = _up_to_repository(project) if project else []
    match host_named(host).id:
        case "dsh":
            bases = [folder / name for folder in folders[-1:] for name in (".dsh", ".agents")]
            bases += [setting("DSH_HOME", home / ".dsh"), setting("DSH_AGENTS_HOME", home / ".agents")]
        case "claude-code":
            bases = [setting("CLAUDE_CONFIG_DIR", home / ".claude"), *(folder / ".claude" for folder in folders)]
        case "codex":
            bases = [folder / name for folder in folders for name in (".codex", ".agents")]
            bases += [setting("CODEX_HOME", home / ".codex"), home / ".agents", Path("/etc/codex")]
        case _:
            on_windows = setting("LOCALAPPDATA", home / "AppData" / "Local") / "hermes"
            base = setting("HERMES_HOME", on_windows if sys.platform == "win32" else home / ".hermes")
            external = (Template(entry).safe_substitute(environ) for entry in _hermes_external_dirs(base))
            return [base / "skills", *(base / _expand_home(entry, home) for entry in external)]
    return list(dict.fromkeys(base / "skills" for base in bases))


def _expand_home(path: str, home: Path) -> Path:
    parts = Path(path).parts
    return home.joinpath(*parts[1:]) if parts[:1] == ("~",) else Path(path)


def _up_to_repository(start: Path) -> list[Path]:
    """`start` and its parents as far as the nearest that holds .git; only `start` if none does."""
    start = start.resolve()
    top = Path(find_top(start) or start)
    return [folder for folder in (start, *start.parents) if folder.is_relative_to(top)]


def _hermes_external_dirs(hermes_home: Path) -> list[str]:
    from ruamel.yaml import YAML
    from ruamel.yaml.error import YAMLError

    reader = YAML(typ="safe", pure=True)
    reader.allow_duplicate_keys = True
    try:
        entries = reader.load((hermes_home / "config.yaml").read_bytes())["skills"]["external_dirs"]
    except (OSError, YAMLError, LookupError, TypeError, ValueError):
        return []  # Hermes, too, carries on with its own folder alone
    entries = entries if isinstance(entries, list) else [entries]
    return [entry.strip() for entry in entries if isinstance(entry, str) and entry.strip()]
