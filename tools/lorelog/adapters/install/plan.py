"""What installing or uninstalling would change. Nothing here writes."""

import os
import shlex
import shutil
import sys
import time
from collections.abc import Mapping, Sequence
from operator import attrgetter
from pathlib import Path
from typing import cast

import attrs

from lorelog.adapters.install import records
from lorelog.adapters.install.records import Record
from lorelog.adapters.shared.harness import Harness, Place, Setup
from lorelog.adapters.shared.rewrites import Rewrite, planned, restoring
from lorelog.agent.doctor.hosts import host_named
from lorelog.core.harnesses import HarnessName, has, part
from lorelog.core.settings import CONFIG_FILE, Settings
from lorelog.core.settings.files import SkillRoot
from lorelog.core.settings.review import ReviewClient
from lorelog.store import Store, writer_of
from lorelog_eventlog.error import Error


@attrs.frozen
class Plan:
    harness: Harness
    place: Place
    rewrites: list[Rewrite]
    records: list[Record]  # all that the store will have afterwards
    notes: Sequence[str] = ()
    folders: Sequence[str] = ()  # that will from now on hold the store's memory or skills


def harness_named(name: str) -> Harness:
    return cast(Harness, part(name, "install").HARNESS)


def place_of(store: Store, record: Record) -> Place:
    return Place(store.home, Path(record.home), record.profile, Path(record.python))


def install_command(record: Record) -> str:
    words = ["lorelog", "install", record.harness]
    if not _among(record.home, [str(host_named(record.harness).home(os.environ))]):
        words += ["--home", record.home]
    return shlex.join([*words, "--profile", record.profile] if record.profile else words)


def plan_install(store: Store, name: str, home: Path | None = None, profile: str = "", review_with: str = "") -> Plan:
    harness, everyone = harness_named(name), records.load(store.home)
    record = _wanted(name, home, profile)
    place = place_of(store, record)
    setup = harness.setup(place)
    folders, roots = store.settings.memory.folders, store.settings.skills.roots
    new_folders = [folder for folder in setup.memory_folders if not _among(folder, folders)]
    new_roots = [root for root in setup.skill_roots if not _among(root.path, [known.path for known in roots])]
    added_folders = {*new_folders, *(folder for other in everyone for folder in other.memory_folders)}
    added_roots = {*(root.path for root in new_roots), *(root for other in everyone for root in other.skill_roots)}
    edits = [*filter(None, (planned(edit.path, edit.add) for edit in setup.edits))]
    earlier = next((other for other in everyone if _same(other, record)), None)
    record = attrs.evolve(
        record,
        settings=dict(setup.settings),
        since=earlier.since if earlier and not edits else time.time(),
        memory_folders=tuple(folder for folder in setup.memory_folders if folder in added_folders),
        skill_roots=tuple(root.path for root in setup.skill_roots if root.path in added_roots),
    )
    settings, kept = _settings_from(store, setup, earlier)
    if review_with:
        settings |= _reviewers(store, name, _reviewer(store, name, review_with))
    rewrites = [_configure(store, [*folders, *new_folders], [*roots, *new_roots], settings), *edits]
    others = [other for other in everyone if not _same(other, record)]
    filled = [*new_folders, *(root.path for root in new_roots)]
    return Plan(harness, place, [*filter(None, rewrites)], [*others, record], [*setup.notes, *kept], filled)


def plan_uninstall(store: Store, name: str, home: Path | None = None, profile: str = "") -> Plan:
    harness, everyone = harness_named(name), records.load(store.home)
    record = _installed(everyone, _wanted(name, home, profile), loosely=not (home or profile))
    others = [other for other in everyone if other is not record]
    place = place_of(store, record)
    spare_folders = set(record.memory_folders).difference(*(other.memory_folders for other in others))
    spare_roots = set(record.skill_roots).difference(*(other.skill_roots for other in others))
    removals = _removals(harness.setup(place))
    settings = store.settings
    if problems := writer_of(store).settings_problems:
        shared = ", ".join(sorted(spare_folders | spare_roots))
        notes = [f"{problems[0].message} When you mend it, take these out of it too: {shared}"] if shared else []
        return Plan(harness, place, removals, others, notes)
    folders = [folder for folder in settings.memory.folders if folder not in spare_folders]
    roots = [root for root in settings.skills.roots if root.path not in spare_roots]
    reviewers = {} if any(other.harness == name for other in others) else _reviewers(store, name, None)
    rewrites = [*removals, _configure(store, folders, roots, reviewers)]
    return Plan(harness, place, [*filter(None, rewrites)], others)


def _removals(setup: Setup) -> list[Rewrite]:
    removals = [(planned(edit.path, edit.remove), edit) for edit in setup.edits]
    return [restoring(removal, edit.add, edit.remove) for removal, edit in removals if removal]


def _wanted(name: str, home: Path | None, profile: str) -> Record:
    harness = harness_named(name)
    if profile and not harness.profiles:
        raise Error("bad-argument", f"{harness.title} takes no --profile.", "Give its folder with --home instead.")
    home = home or host_named(name).home(os.environ)
    return Record(name, os.path.abspath(home.expanduser()), profile, sys.executable)


def _installed(everyone: list[Record], wanted: Record, loosely: bool) -> Record:
    """With no option given, a harness's only installation is the one meant."""
    of_harness = [record for record in everyone if record.harness == wanted.harness]
    if exact := [record for record in of_harness if _same(record, wanted)]:
        return exact[0]
    if loosely and len(of_harness) > 1:
        places = ", ".join(f"{record.home} {record.profile}".strip() for record in of_harness)
        raise Error("ambiguous", f"It is installed in several places: {places}.", "Name one with --home or --profile.")
    return of_harness[0] if loosely and of_harness else wanted


def _same(one: Record, other: Record) -> bool:
    return (one.harness, one.profile) == (other.harness, other.profile) and _among(one.home, [other.home])


def _among(path: str, paths: Sequence[str]) -> bool:
    return Path(path).expanduser().resolve() in [Path(other).expanduser().resolve() for other in paths]


def _settings_from(store: Store, setup: Setup, earlier: Record | None) -> tuple[dict[str, object], list[str]]:
    """Those to take from the harness, and a note on each that the user has set otherwise."""
    taken, notes = {}, []
    for name, value in setup.settings.items():
        if (ours := attrgetter(name)(store.settings)) == value:
            continue
        if ours in (attrgetter(name)(Settings()), earlier and earlier.settings.get(name)):
            taken[name] = value
        else:
            notes.append(f"{name} stays {ours}, as {store.home / CONFIG_FILE} has it. The harness's own is {value}.")
    return taken, notes


def _reviewer(store: Store, name: str, program: str) -> ReviewClient:
    """A link is not followed, since a client's updater moves it to each new version."""
    if not has(name, "reviewer"):
        raise Error("bad-argument", f"{harness_named(name).title} takes no --review-with.", "It lends its own model.")
    if not (found := shutil.which(os.path.expanduser(program))):
        raise Error("not-found", f"There is no program {program!r}.", "Give its full path with --review-with.")
    earlier = store.settings.review.client_of(name)
    return ReviewClient(cast(HarnessName, name), os.path.abspath(found), earlier.options if earlier else ())


def _reviewers(store: Store, name: str, client: ReviewClient | None) -> dict[str, object]:
    """The change of settings that makes this the harness's reviewer."""
    if client == store.settings.review.client_of(name):
        return {}
    clients = [*(other for other in store.settings.review.clients if other.harness != name), *filter(None, [client])]
    return {"review.clients": [*map(_as_table, clients)] or None}


def _as_table(setting: SkillRoot | ReviewClient) -> dict[str, object]:
    return attrs.asdict(setting, filter=lambda _, value: value)


def _configure(
    store: Store, folders: list[str], roots: list[SkillRoot], settings: Mapping[str, object]
) -> Rewrite | None:
    from lorelog.core.settings.editing import edited  # `lorelog status` has no time for tomlkit

    changes = dict(settings)
    if tuple(folders) != store.settings.memory.folders:
        changes["memory.folders"] = folders or None
    if tuple(roots) != store.settings.skills.roots:
        changes["skills.roots"] = [*map(_as_table, roots)] or None
    path = store.home / CONFIG_FILE
    return planned(path, lambda text: edited(text, changes, path)) if changes else None
