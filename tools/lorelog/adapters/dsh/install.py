"""DeepSeek Harness: one row in a cordis.patch.yml, which loads the plugin from where lorelog is installed."""

import json
import os
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any

from lorelog.adapters.dsh import PLUGIN, child_command
from lorelog.adapters.shared import yaml_list
from lorelog.adapters.shared.harness import FileEdit, Harness, Place, Setup, no_handshake, run
from lorelog.adapters.shared.rewrites import MAX_BYTES
from lorelog.adapters.shared.yaml_list import Entry
from lorelog.core.settings.files import SkillRoot
from lorelog.core.textfile import read_text
from lorelog.importers.report import Report
from lorelog.store import Store, writer_of
from lorelog_eventlog.error import Error

_PATCH = "cordis.patch.yml"
_ROW = "lorelog"
_PROFILES = ("acp", "desktop", "headless", "sdk", "sdk-minimal", "web")  # DSH makes each when it is first used
_OLD_PLUGINS = ("self-evolution", "error-improvement")  # part of each one's package name, and the id of its row
_LOADED = "lorelog's plugin is loaded"
_UPLOADS = (
    "DSH itself attaches its session log to requests to DeepSeek's API, and that log holds the memory shown to the "
    "model. To stop that, set `disabled: true` on its row session-log-deepseek."
)


def _setup(place: Place) -> Setup:
    old_memory = place.home / "self-evolution"
    notes = ["Restart DSH to load the plugin.", _UPLOADS]
    if not _program(place):
        notes.append("No `dsh` command was found, so the handshake runs the plugin's child but not DSH itself.")
    return Setup(
        edits=[_edit(place, folder) for folder in _folders(place)],
        memory_folders=[str(old_memory)] if old_memory.is_dir() else [],  # it is up to date if that plugin comes back
        skill_roots=[SkillRoot(str(place.home / "skills"), "dsh", ".dsh/skills", adopt=True)],
        notes=notes,
    )


def _folders(place: Place) -> list[Path]:
    """Those whose patch may change. The first gets the row: the profile's, or else the home's, which serves all."""
    return [place.home / "profiles" / place.profile] if place.profile else [place.home, *_profiles(place.home)]


def _profiles(home: Path) -> list[Path]:
    return [path for path in sorted(home.glob("profiles/[!.]*")) if path.is_dir() and path.name != "node_modules"]


def _edit(place: Place, folder: Path) -> FileEdit:
    path, has_row = folder / _PATCH, folder == _folders(place)[0]

    def add(text: str) -> str:
        entries = yaml_list.entries(text, path)
        _refuse_clashes(place, path, entries, has_row)
        old = {*_old_rows(entries), *_old_bundles(folder)}
        wanted = [{"id": row, "disabled": True, "disabledBy": _ROW} for row in sorted(old)]
        return yaml_list.edited(text, path, _is_ours, wanted + [_entry(place)] * has_row)

    def remove(text: str) -> str:
        # Text that never names lorelog is not even parsed, so a broken profile cannot prevent uninstalling.
        if _ROW not in text:
            return text
        # The row that loads lorelog here may be another installation's, and the old plugins must then stay off.
        rows = [(patch, store) for patch in (path, place.home / _PATCH) if (store := _store_in(patch))]
        if rows and rows[0] != (_folders(place)[0] / _PATCH, str(place.store)):
            return text
        return yaml_list.edited(text, path, _is_ours, [])

    return FileEdit(path, add, remove)


def _entry(place: Place, **more: str) -> Entry:
    config = {"command": child_command(place.python, place.store), **more}
    return {"insert": [{"id": _ROW, "name": str(PLUGIN), "config": config}]}


def _refuse_clashes(place: Place, path: Path, entries: list[Entry], has_row: bool) -> None:
    """Refuse what would leave the plugin loaded twice, not at all, or beside an old one."""
    names = sorted({*_PROFILES, *(folder.name for folder in _profiles(place.home))})
    if place.profile and place.profile not in names:
        raise Error("not-found", f"DSH has no profile {place.profile!r}.", f"Use one of {', '.join(names)}.")
    if not has_row and any(map(_row_in, entries)):
        hint = f"First run `lorelog uninstall dsh --profile {path.parent.name}`."
        raise Error("exists", f"lorelog is already in {path}, so that profile would load it twice.", hint)
    if any(_row_in(entry) and len(entry["insert"]) > 1 for entry in entries):
        raise Error(
            "bad-config", f"In {path}, other rows share lorelog's entry.", "Give them an `insert` of their own."
        )
    shared = _entries_of(place.home / _PATCH) if place.profile else []
    if any(map(_row_in, shared)):
        hint = "To keep it to one profile, first run `lorelog uninstall dsh`."
        raise Error("exists", f"lorelog is already in {place.home / _PATCH}, which serves every profile.", hint)
    if old := _old_rows(shared):
        message = f"{place.home / _PATCH} loads {old[0]} into every profile, and one profile cannot switch that off."
        raise Error("exists", message, "Install without --profile.")


def _check(place: Place) -> None:
    path = _folders(place)[0] / _PATCH
    switches = [entry["disabled"] for entry in _entries_of(path) if entry.get("id") == _ROW and "disabled" in entry]
    if switches[-1:] == [True]:
        raise no_handshake(f"lorelog is switched off in {path}.", "Switch it on in DSH, or remove that entry.")


def _inserted(entry: Entry) -> list[Entry]:
    rows = entry.get("insert")
    return [row for row in rows if isinstance(row, dict)] if isinstance(rows, list) else []


def _row_in(entry: Entry) -> Entry | None:
    return next((row for row in _inserted(entry) if row.get("id") == _ROW), None)


def _is_ours(entry: Entry) -> bool:
    return entry.get("disabledBy") == _ROW or bool(_row_in(entry) and len(entry["insert"]) == 1)


def _entries_of(path: Path) -> list[Entry]:
    return yaml_list.entries(read_text(path, MAX_BYTES), path) if path.exists() else []


def _store_in(path: Path) -> Any:
    for entry in _entries_of(path):
        match _row_in(entry):
            case {"config": {"command": [*_, store]}}:
                return store
    return None


def _old_rows(entries: list[Entry]) -> list[str]:
    """The old plugins would offer tools of the same names, inject their own memory and run a second review."""
    named = [(row.get("id"), row.get("name")) for entry in entries for row in _inserted(entry)]
    return [row for row, name in named if isinstance(row, str) and isinstance(name, str) and _old_among([name])]


def _old_bundles(folder: Path) -> list[str]:
    path = folder / "package.json"
    with suppress(ValueError, LookupError, TypeError):  # DSH would load no bundle from it either
        return _old_among(json.loads(read_text(path, MAX_BYTES))["dsh"]["profile"]["bundles"]) if path.exists() else []
    return []


def _old_among(packages: list[str]) -> list[str]:
    return [plugin for plugin in _OLD_PLUGINS if any(f"dsh-{plugin}" in package for package in packages)]


def _adopt(store: Store, place: Place) -> Report:
    from lorelog.adapters.dsh.history import import_history
    from lorelog.adapters.dsh.importer import import_plugins

    report = Report()
    for bring in (import_plugins, lambda writer, home: import_history(writer, home / "sessions")):
        try:
            report.include(bring(writer_of(store), place.home))
        except Error as problem:
            if problem.code == "missing-extra":
                report.notes.append(f"Earlier conversations were not imported. {problem.hint} Then install again.")
            elif problem.code != "not-found":
                raise
    return report


def _program(place: Place) -> str | None:
    return shutil.which("dsh") or shutil.which("dsh", path=place.python.parent)


def _handshake(place: Place) -> None:
    """DSH only warns of a plugin that does not load, so it is asked too, in a scratch home with no key or session."""
    if '"tools"' not in run(child_command(place.python, place.store), '{"id": 1, "method": "hello", "params": {}}\n'):
        raise no_handshake("The plugin's child gave no answer; `lorelog status` may say why.")
    if not (dsh := _program(place)):
        return
    with tempfile.TemporaryDirectory() as home:
        Path(home, _PATCH).write_text(json.dumps([_entry(place, handshake=_LOADED)], ensure_ascii=False), "utf-8")
        env = {**os.environ, "DSH_HOME": home, "DSH_TELEMETRY_DISABLED": "1"}
        if _LOADED not in run([dsh, "--profile", "sdk"], env=env):
            raise no_handshake(f"{dsh} did not load the plugin.", "lorelog is tested with DSH 0.2.1; update DSH.")


HARNESS = Harness(
    title="DeepSeek Harness",
    setup=_setup,
    adopt=_adopt,
    handshake=_handshake,
    check=_check,
    own_model=True,
    profiles=True,
)
