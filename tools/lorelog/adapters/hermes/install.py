"""Hermes: a directory plugin, the store in lorelog.json, and memory and skills in its own folders."""

import json
import os
import re
import shutil
from pathlib import Path

import attrs

from lorelog.adapters import hermes
from lorelog.adapters.hermes import config_yaml
from lorelog.adapters.hermes.history import import_history
from lorelog.adapters.hermes.plugin import link
from lorelog.adapters.shared import child_of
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
from lorelog.core.boundary import structure
from lorelog.core.settings.files import SkillRoot
from lorelog.core.textfile import read_text
from lorelog.importers.report import Report
from lorelog.store import Store, writer_of
from lorelog_eventlog.error import Error

_SCRIPTS = "Scripts" if os.name == "nt" else "bin"
_MANIFEST = f"name: {config_yaml.NAME}\ndescription: Audit and undo what the agent learns\n"
_LOADER = """\
# Written by `lorelog install hermes`. The code stays with lorelog, so that the two are upgraded together.
__path__ = [{folder!a}]

from .hooks import register
"""


@attrs.frozen
class _Link:
    store: str
    home: str  # a copy of the home, such as a cloned profile, is not attached: the store does not write its files
    command: tuple[str, ...] = ()  # 0.1's plugin refuses a file with this key, so it never works beside this one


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
    if not _program(place):
        notes.append("No `hermes` command was found, so the handshake runs the plugin's child but not Hermes itself.")
    folder = home / "plugins" / config_yaml.NAME
    files = {"plugin.yaml": _MANIFEST, "__init__.py": _LOADER.format(folder=str(Path(link.__file__).parent))}
    return Setup(
        edits=[
            FileEdit(config, lambda t: config_yaml.enable(t, config), lambda t: config_yaml.disable(t, config)),
            _link(home, place),
            *(_own_file(folder / name, text) for name, text in files.items()),
        ],
        memory_folders=[str(home / "memories")],
        skill_roots=[SkillRoot(str(home / "skills"), "hermes", adopt=True)],
        settings=_limits(config),
        own_folders=[folder],
        notes=notes,
    )


def _text(config: Path) -> str:
    return read_text(config, MAX_BYTES) if config.exists() else ""


def _limits(config: Path) -> dict[str, int]:
    text = _text(config)
    limits = {key: config_yaml.number(text, config, "memory", key) for key in ("memory_char_limit", "user_char_limit")}
    return {f"memory.{key}": limit for key, limit in limits.items() if limit}


def _own_file(path: Path, text: str) -> FileEdit:
    return FileEdit(path, lambda _: text, lambda _: "")


def _link(home: Path, place: Place) -> FileEdit:
    path, ours = home / link.LINK_FILE, _Link(str(place.store), str(home), tuple(_child(place)))

    def add(text: str) -> str:
        if text and same_path((old := _parsed(text, path)).home, ours.home):
            require_sole_store(place, "hermes", old.store)
        return json.dumps(attrs.asdict(ours), indent=2) + "\n"

    return FileEdit(path, add, lambda text: "" if text and same_path(_parsed(text, path).store, ours.store) else text)


def _parsed(text: str, path: Path) -> _Link:
    hint = "Delete it. Run `lorelog install hermes` again."
    try:
        data = json.loads(text)
    except (ValueError, RecursionError):
        raise Error("bad-config", f"{path} is not JSON.", hint) from None
    return structure(data, _Link, code="bad-config", what=str(path), hint=hint)


def _child(place: Place) -> list[str]:
    return child_of(hermes.__name__, place.python, place.store)


def _program(place: Place) -> str | None:
    """On PATH, where Hermes's installer puts it, or beside lorelog."""
    folders = [place.home / "hermes-agent" / venv / _SCRIPTS for venv in ("venv", ".venv")] + [place.python.parent]
    return shutil.which("hermes") or shutil.which("hermes", path=os.pathsep.join(map(str, folders)))


def _adopt(store: Store, place: Place) -> Report:
    report = store.import_hermes(_home(place))
    try:
        report.include(import_history(writer_of(store), _home(place)))
    except Error as problem:  # its memory is in by now, and the plugin works without the past
        report.skipped.append(problem.message)
    return report


def _check(place: Place) -> None:
    config = _home(place) / "config.yaml"
    if config_yaml.enables_old_plugin(_text(config), config):
        raise no_handshake(
            "Hermes is still set to load lorelog 0.1's plugin, which cannot write to this store.",
            "Run `lorelog install hermes` again to move it over.",
        )


def _handshake(place: Place) -> None:
    """Hermes only logs a plugin that does not load, so the command that ours adds to it is run too."""
    if str(place.store) not in _answer(place):
        raise no_handshake("The plugin's child cannot use the store; `lorelog status` may say why.")
    if program := _program(place):
        env = os.environ | {"HERMES_HOME": str(place.home), "PYTHONIOENCODING": "utf-8"}
        profile = _home(place).name if _home(place).parent.name == "profiles" else "default"
        said = run([program, "--profile", profile, link.NAME], env=env, timeout=120)
        if str(place.store) not in said.splitlines():
            raise no_handshake(f"Hermes loaded the plugin, but it did not reach the store: {said.strip()[-300:]}")


def _answer(place: Place) -> list[object]:
    said = run(_child(place), json.dumps({"id": 1, "method": "handshake", "params": {}}) + "\n")
    return [json.loads(line).get("result") for line in said.splitlines()]


HARNESS = Harness(
    title="Hermes",
    setup=_setup,
    adopt=_adopt,
    handshake=_handshake,
    check=_check,
    home=_home,
    own_model=True,
    profiles=True,
)
