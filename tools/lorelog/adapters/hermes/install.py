"""Hermes: the plugin in config.yaml, the store in lorelog.json, and memory and skills in its own folders."""

import os
import re
import shlex
import shutil
import sys
from importlib.util import find_spec
from pathlib import Path

from lorelog.adapters.hermes import config_yaml, link
from lorelog.adapters.hermes.history import import_history
from lorelog.adapters.shared.harness import (
    FileEdit,
    Harness,
    Place,
    Setup,
    no_handshake,
    require_sole_store,
    run,
    same_path,
)
from lorelog.adapters.shared.rewrites import MAX_BYTES
from lorelog.core.settings.files import SkillRoot
from lorelog.core.textfile import read_text
from lorelog.importers.report import Report
from lorelog.store import Store, writer_of
from lorelog_eventlog.error import Error

_PYTHON = "python.exe" if os.name == "nt" else "python"
_SCRIPTS = "Scripts" if os.name == "nt" else "bin"
_HAS = "from importlib.util import find_spec; print(*filter(find_spec, ['hermes_cli', 'lorelog']))"


def _home(place: Place) -> Path:
    profile = place.profile.strip().lower()
    if profile in ("", "default"):
        return place.home
    if not re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,63}", profile):
        raise Error("bad-argument", "That is not the name of a Hermes profile.", "`hermes profile list` shows them.")
    return place.home / "profiles" / profile


def _setup(place: Place) -> Setup:
    home = _home(place)
    config = home / "config.yaml"
    notes = ["Restart Hermes, and its gateway if one runs, to load the plugin."]
    if home != place.home:
        notes.append("Profiles on one store share their memory, skills and history. Another --store keeps them apart.")
    return Setup(
        edits=[
            FileEdit(config, lambda t: config_yaml.enable(t, config), lambda t: config_yaml.disable(t, config)),
            _link(home, place),
        ],
        memory_folders=[str(home / "memories")],
        skill_roots=[SkillRoot(str(home / "skills"), "hermes", adopt=True)],
        settings=_limits(config),
        notes=notes,
    )


def _limits(config: Path) -> dict[str, int]:
    text = read_text(config, MAX_BYTES) if config.exists() else ""
    limits = {key: config_yaml.number(text, config, "memory", key) for key in ("memory_char_limit", "user_char_limit")}
    return {f"memory.{key}": limit for key, limit in limits.items() if limit}


def _link(home: Path, place: Place) -> FileEdit:
    path, ours = home / link.LINK_FILE, link.Link(str(place.store), str(home))

    def add(text: str) -> str:
        if text and same_path((old := link.parse(text, path)).home, ours.home):
            require_sole_store(place, "hermes", old.store)
        return ours.text

    return FileEdit(
        path, add, lambda text: "" if text and same_path(link.parse(text, path).store, ours.store) else text
    )


def _python(place: Place) -> Path:
    """Hermes's: the one that runs `hermes`, the one that its installer makes, or ours. It must have lorelog too."""
    command = shutil.which("hermes")
    candidates = [Path(command).resolve().with_name(_PYTHON)] if command else []
    candidates += [place.home / "hermes-agent" / venv / _SCRIPTS / _PYTHON for venv in ("venv", ".venv")]
    candidates += [Path(sys.executable)] if find_spec("hermes_cli") else []
    for python in filter(Path.exists, candidates):
        found = run([str(python), "-P", "-c", _HAS]).split()
        if "hermes_cli" in found and "lorelog" in found:
            return python
        if "hermes_cli" in found:
            quoted = shlex.quote(str(python))
            raise Error(
                "not-installed",
                f"lorelog runs inside Hermes, but is not installed in Hermes's Python, {python}. Nothing was changed.",
                f"Install it there with `{quoted} -m pip install SOURCE` or `uv pip install --python {quoted} SOURCE`, "
                "where SOURCE is the folder or URL that this lorelog came from. Then run this command again.",
            )
    hint = "Put `hermes` on PATH, or install lorelog in Hermes's Python and run that one's `lorelog install hermes`."
    raise Error("not-found", "Hermes's Python was not found. Nothing was changed.", hint)


def _adopt(store: Store, place: Place) -> Report:
    _python(place)
    report = store.import_hermes(_home(place))
    report.include(import_history(writer_of(store), _home(place)))
    return report


def _handshake(place: Place) -> None:
    command = [str(_python(place)), "-P", "-m", "lorelog.adapters.hermes.handshake"]
    answer = run(command, env=os.environ | {"HERMES_HOME": str(_home(place)), "PYTHONIOENCODING": "utf-8"}, timeout=120)
    if str(place.store) not in answer.splitlines():
        raise no_handshake("The plugin answered from another store.")


HARNESS = Harness(
    title="Hermes",
    setup=_setup,
    adopt=_adopt,
    handshake=_handshake,
    own_model=True,
    profiles=True,
)
