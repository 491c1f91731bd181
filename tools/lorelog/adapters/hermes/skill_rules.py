"""Where Hermes looks for skills, and how it reads them."""

import re
import sys
from collections.abc import Sequence
from pathlib import Path
from string import Template

from lorelog.agent.doctor.hosts import Environment, Host, expand_home, folder_from

# Text in YAML 1.2 that Hermes's YAML 1.1 reads as a boolean, a date or a base-60 number.
_YAML_11_FALSE = {"no", "No", "NO", "off", "Off", "OFF"}
_YAML_11_OTHER = re.compile(r"yes|Yes|YES|on|On|ON|\d{4}-\d\d-\d\d|[1-9]\d*(?::[0-5]?\d)+")


class _Hermes(Host):
    id, title = "hermes", "Hermes"
    shown = 60
    depth = None
    on_clash = "opens neither by that name"

    def home(self, environ: Environment) -> Path:
        on_windows = folder_from("LOCALAPPDATA", "~/AppData/Local", environ) / "hermes"
        return folder_from("HERMES_HOME", str(on_windows) if sys.platform == "win32" else "~/.hermes", environ)

    def roots(self, folders: Sequence[Path], environ: Environment) -> list[Path]:
        home = self.home(environ)
        external = (Template(entry).safe_substitute(environ) for entry in _external_dirs(home))
        return [home / "skills", *(home / expand_home(entry, environ) for entry in external)]

    def reads_as_text(self, written: str, value: object) -> bool:
        return isinstance(value, str) and not (written in _YAML_11_FALSE or _YAML_11_OTHER.fullmatch(written))

    def trips_on(self, key: str, written: str, value: object) -> bool:
        """It passes over a description that is false or a collection."""
        return key == "name" or not (not value or written in _YAML_11_FALSE or isinstance(value, list | dict))


def _external_dirs(home: Path) -> list[str]:
    from ruamel.yaml import YAML
    from ruamel.yaml.error import YAMLError

    reader = YAML(typ="safe", pure=True)
    reader.allow_duplicate_keys = True
    try:
        entries = reader.load((home / "config.yaml").read_bytes())["skills"]["external_dirs"]
    except (OSError, YAMLError, LookupError, TypeError, ValueError):
        return []  # Hermes, too, carries on with its own folder alone
    entries = entries if isinstance(entries, list) else [entries]
    return [entry.strip() for entry in entries if isinstance(entry, str) and entry.strip()]


HOST = _Hermes()
