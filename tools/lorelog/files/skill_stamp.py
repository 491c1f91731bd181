"""Tells which skills may have changed, on disk or in the log, since all were last in order. It reads no other."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import msgspec

from lorelog.core.settings.files import SkillRoot
from lorelog.files import git, skill_copies
from lorelog.files.bases import Bases
from lorelog.files.folder_digests import UNSETTLED, FolderDigests
from lorelog.files.skill_folders import top_folder
from lorelog.files.survey import digest
from lorelog_eventlog.events.base import Item
from lorelog_eventlog.events.proposals import Proposal
from lorelog_eventlog.events.skills import SKILL_FILE, Skill
from lorelog_projections import history
from lorelog_projections.changes import latest
from lorelog_projections.state import State

FILE = "skills.stamp"
_NOUNS = ("skill", "proposal")  # of the changes that bear only on the skills that they name
_MOST_CHANGES = 100


class Stamp(msgspec.Struct, frozen=True):
    setting: str  # a digest of all that bears on every skill
    pos: int  # of the last change to a skill or a proposal
    event: str  # the id at that position, which tells this log from a restored one
    folders: dict[str, str]


class Stamps:
    def __init__(self, home: Path, bases: Bases) -> None:
        self._home, self._bases = home, bases
        self._folders = FolderDigests()
        self._in_order: Stamp | None = None

    def take(self, state: State, roots: tuple[SkillRoot, ...]) -> Stamp | None:
        """The stamp of things as they are, if they can have one."""
        db = state.db
        if not (last_skill := latest(db, "skill")):
            return None
        checkouts = skill_copies.all_checkouts(state) if any(root.project_path for root in roots) else []
        places = ((root, checkout) for root in (skill_copies.OWN_ROOT, *roots) for checkout in ("", *checkouts))
        found = {str(top) for root, checkout in places if (top := top_folder(root, self._home, checkout))}
        tops = {top: inode for top in sorted(found) if (inode := _inode(top)) is not None}
        if (folders := self._folders.look(tops)) is None:
            return None
        far_reaching = _id_at(state, max(latest(db, kind) for kind in ("text.erased", "checkout", "project")))
        setting = ascii((roots, far_reaching, tops, [*map(git.birth, checkouts)]))
        pos = max(last_skill, latest(db, "proposal"))
        return Stamp(digest(setting.encode()), pos, _id_at(state, pos), folders)

    def changed(self, state: State, stamp: Stamp) -> set[str] | None:
        """The names of the skills to look at, given the stamp that was just taken. None is all, and any new ones."""
        old = self._in_order = self._in_order or saved(self._home)
        if stamp == old:
            return set()
        if not old or (old.setting, old.event) != (stamp.setting, _id_at(state, old.pos)):
            return None
        if not old.folders.keys() <= stamp.folders.keys():
            return None
        edited = self._folders.paths({key for key, now in stamp.folders.items() if now != old.folders.get(key)})
        skills = [*(self._skill_in(state, folder) for folder in edited), *_written_since(state, old.pos)]
        return {skill.key for skill in skills if skill} if all(skills) else None

    def keep(self, stamp: Stamp) -> None:
        """Note that the skills agreed with the log when they had this stamp. Losing that only costs time."""
        if stamp == self._in_order:
            return
        self._in_order = stamp
        with suppress(OSError):
            if all(each.startswith(UNSETTLED) for each in stamp.folders.values()):
                (self._home / FILE).unlink()
                return
            with open(self._home / FILE, "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
                file.write(msgspec.json.encode(stamp))

    def _skill_in(self, state: State, folder: str) -> Item | None:
        """The live skill with a copy that holds this folder."""
        for each in (Path(folder), *Path(folder).parents):
            if owner := self._bases.owner_of(state.db, each / SKILL_FILE):
                return state.get(owner) if (each / SKILL_FILE).is_file() else None
        return None


def saved(home: Path) -> Stamp | None:
    with suppress(OSError, ValueError):
        return msgspec.json.decode((home / FILE).read_bytes(), type=Stamp)
    return None


def _written_since(state: State, pos: int) -> Iterator[Item | None]:
    """The skills that were changed or proposed past a position. None stands for one that is gone, or for too many."""
    for noun in _NOUNS:
        newest = history.find(state.db, history.Filter(kind=noun), state.pos, _MOST_CHANGES)
        found = [change for first, change in newest if first > pos]
        if len(found) == _MOST_CHANGES:
            yield None
            return
        for step in (step for change in found for step in history.load(state.db, change, state.pos).steps):
            if isinstance(step.item, Skill):
                yield step.after
            elif isinstance(step.item, Proposal):
                yield from (edit.item for edit in step.item.edits if isinstance(edit.item, Skill))


def _id_at(state: State, pos: int) -> str:
    return state.db.execute("SELECT hex(id) FROM events WHERE pos = ?", (pos,)).get or ""


def _inode(path: str) -> int | None:
    with suppress(OSError):
        return os.stat(path).st_ino
    return None
