"""What an export writes and an import proposes. Both compare a file, its item, and the file as it was last seen."""

import re
from collections.abc import Mapping
from contextlib import suppress
from typing import cast

import msgspec

from lorelog.decide import shared_text
from lorelog.decide.admission import admit, threat
from lorelog.decide.context import Context
from lorelog.decide.proposals import stale
from lorelog.decide.scanner import scan
from lorelog.decide.shared_text import FOLDERS, Shared
from lorelog.text.checks import brief
from lorelog_eventlog.error import Error
from lorelog_eventlog.events.base import Item, NewEvent
from lorelog_eventlog.events.notes import Note
from lorelog_eventlog.events.proposals import SHARED_FILE, Edit, Proposal
from lorelog_eventlog.events.rules import Rule
from lorelog_eventlog.events.sharing import FileSeen
from lorelog_eventlog.reasons import because
from lorelog_projections import history, projects, sharing, versions
from lorelog_projections.changes import is_undo
from lorelog_projections.refusals import refused_by
from lorelog_projections.state import State


class Exchange:
    """One checkout's files against the store. `files` has each by name, or None for one that cannot be read."""

    def __init__(
        self, state: State, context: Context, files: Mapping[str, Shared | None], paths: Mapping[str, str]
    ) -> None:
        self.events: list[NewEvent] = []
        self.skipped: list[str] = []
        self._state, self._context, self._files, self._paths = state, context, files, paths
        self._keys = projects.keys(state.db, context.project)
        checkouts = {context.checkout, *(seen.folder for seen in projects.checkouts(state.db, context.project))}
        seen = sharing.seen_in(state.db, checkouts)
        self._seen = {each.name: each for each in seen if each.checkout == context.checkout}
        self._items = {item.id: item for kind in FOLDERS.values() for item in self._of_project(kind)}
        self._waiting = {
            proposal.edits[0].item.id: proposal
            for proposal in state.all(Proposal)
            if getattr(proposal.why, "code", "") == SHARED_FILE
        }
        self._item_of = self._paired({each.name: each.item for each in [*seen, *self._seen.values()]})

    def export(self, afresh: bool) -> dict[str, str]:
        """The text of each file to write; "" deletes it. A teammate's change is never overwritten unseen.

        `afresh` says that the whole folder is missing, which is no such change.
        """
        name_of = {item: name for name, item in self._item_of.items()}
        shareable = {item.id: item for item in self._items.values() if self._may_share(item)}
        for item in shareable.values():
            name_of.setdefault(item.id, shared_text.file_name(item, self._paths))
        writes = {}
        for item_id, name in sorted(name_of.items()):
            if (item_id not in shareable and not self._was_removed(item_id)) or self._is_unreadable(name):
                continue
            mine, theirs = self._text(shareable.get(item_id)), self._text(self._files.get(name))
            if mine != theirs:
                if not afresh and (item_id in self._waiting or self._is_news(name, item_id, theirs)):
                    then = "decide on it in `lorelog pending`" if item_id in self._waiting else "import it"
                    self.skipped.append(f"{name} has a change that you have not taken in; {then} first.")
                    continue
                writes[name] = mine
            self._note(name, item_id, mine)
        return writes

    def propose(self) -> None:
        """One proposal for each file that has changed. It replaces an earlier one from the same file."""
        for name, item_id in sorted(self._item_of.items()):
            if self._is_unreadable(name):
                continue
            theirs = self._text(self._files.get(name))
            is_outdated = item_id in self._waiting and stale(self._state, self._waiting[item_id])
            try:
                if is_outdated or self._is_news(name, item_id, theirs):
                    self.events += self._proposals(name, item_id)
            except Error as refusal:
                self.skipped.append(f"{name}: {refusal.message}")
            else:
                self._note(name, item_id, theirs)

    def _proposals(self, name: str, item_id: str) -> list[NewEvent]:
        mine, earlier = self._items.get(item_id), self._waiting.get(item_id)
        wanted = self._merged(name, mine, self._files.get(name), earlier)
        if earlier and not stale(self._state, earlier) and self._text(earlier.edits[0].after) == self._text(wanted):
            return []
        events = [NewEvent("proposal.withdrawn", earlier)] if earlier else []
        if self._text(wanted) == self._text(mine):
            return events
        edit = Edit(before=mine, after=wanted and self._admitted(wanted.with_fields(id=item_id), mine))
        if not mine and (change := refused_by(self._state.db, edit)):
            self.skipped.append(f"{name}: you turned it down in change {change[:8]}.")
            return events
        proposal = Proposal(id=self._context.new_id(), edits=(edit,), why=because(SHARED_FILE, file=name))
        return [*events, NewEvent("proposal.queued", proposal)]

    def _admitted(self, item: Shared, before: Shared | None) -> Shared:
        """A rule acts even while it is held, and its call may well be a dangerous one. So only its reason counts."""
        admitted = admit(self._context, item, before)
        if not isinstance(admitted, Rule):
            return admitted
        if flag := scan(admitted.reason):
            raise Error("unsafe", f"Its reason is refused by the scanner ({flag}).")
        return admitted.with_fields(flag="", cleared=False)

    def _merged(self, name: str, mine: Shared | None, theirs: Shared | None, earlier: Proposal | None) -> Shared | None:
        """Keeps what is only this store's, such as a pin, and an edit made here to a field that the file left alone."""
        if not (mine and theirs):
            return theirs
        fields = shared_text.shared_fields(theirs)
        with suppress(Error, KeyError):  # it was not seen, or was gone, or has been erased
            before = shared_text.parse(type(mine), self._seen[name].text, theirs.project, self._context.now)
            changes = [(before, theirs), *((edit.before, edit.after) for edit in (earlier.edits if earlier else ()))]
            fields = tuple(f for f in fields if any(getattr(old, f, 0) != getattr(new, f, 0) for old, new in changes))
        return mine.with_fields(**{field: getattr(theirs, field) for field in fields})

    def _was_removed(self, item_id: str) -> bool:
        """Undoing an import only declines it, so the team keeps its file."""
        db, pos = self._state.db, self._state.pos
        if self._state.get(item_id) or not (changes := history.touching(db, item_id, 0, pos)):
            return False
        proposed_by = is_undo(db, changes[0]) and history.load(db, changes[-1], pos).proposed_by(item_id)
        return not (proposed_by and history.load(db, proposed_by, pos).actor == "import")

    def _is_news(self, name: str, item_id: str, text: str) -> bool:
        """In a checkout that has not been seen, a version that the store has held is no news."""
        if name in self._seen:
            return text != self._seen[name].text
        return bool(text) and text not in map(self._text, self._versions(item_id))

    def _paired(self, known: Mapping[str, str]) -> dict[str, str]:
        """The item of each file that is or was here: the one it had, else one that says the same, else a new id."""
        paired: dict[str, str] = {}
        taken: set[str] = set()

        def pair(name: str, item: str | None) -> None:
            if item and name not in paired and item not in taken:
                paired[name] = item
                taken.add(item)

        # An item that came by sync has the id that its file was named with.
        by_ending = {shared_text.name_ending(item): item.id for item in self._items.values()}
        for name in self._files:
            if (item := known.get(name) or by_ending.get(re.split("[-/]", name)[-1])) and not self._is_elsewhere(item):
                pair(name, item)
        proposed = [cast(Shared, p.edits[0].item) for p in self._waiting.values()]
        by_key = {self._key(item): item.id for item in [*proposed, *self._items.values()] if item.project in self._keys}
        for name, found in self._files.items():
            twin = by_key.get(self._key(found)) if found else None
            if twin and paired.get(name) not in self._items and twin not in taken:
                paired.pop(name, None)
                pair(name, twin)
            elif twin and name not in paired:
                self.skipped.append(f"{name} repeats another file; remove one of them.")
            elif found and name not in paired:
                pair(name, self._context.new_id())
                by_key[self._key(found)] = paired[name]
        for name, item in known.items():
            if name not in self._files and not self._is_elsewhere(item):
                pair(name, item)
        return paired

    def _is_elsewhere(self, item_id: str) -> bool:
        """As when another repository has taken the checkout's place."""
        if waiting := self._waiting.get(item_id):
            return cast(Shared, waiting.edits[0].item).project not in self._keys
        return item_id not in self._items and self._state.get(item_id) is not None

    def _key(self, item: Shared) -> str:
        return f"{item.NOUN} {shared_text.portable(item.label, self._paths).casefold()}"

    def _may_share(self, item: Shared) -> bool:
        if not getattr(item, "enabled", True) or getattr(item, "automatic", False):
            return False
        if isinstance(item, Note) and item.has_expired(self._context.now):
            return False
        why = ""
        if item.held or threat(item) == "credential":
            why = "the scanner holds it"
        elif isinstance(item, Rule) and (
            item.call.check or shared_text.portable(item.label, self._paths) != item.label
        ):
            why = "its call is too long, or holds a secret or a path of this machine"
        if why:
            self.skipped.append(f"{item.NOUN} {item.id[:8]} {brief(item.label, 40)!r}: {why}.")
        return not why

    def _note(self, name: str, item_id: str, text: str) -> None:
        seen = FileSeen(checkout=self._context.checkout, name=name, item=item_id, text=text)
        if seen != self._seen.get(name) and (text or name in self._seen):
            self.events.append(NewEvent("share.seen", seen))

    def _is_unreadable(self, name: str) -> bool:
        return name in self._files and self._files[name] is None

    def _text(self, item: Item | None) -> str:
        return shared_text.render(cast(Shared, item), self._paths) if item else ""

    def _versions(self, item_id: str) -> list[Item]:
        return versions.select(self._state.db, "v.item = ?", item_id)

    def _of_project(self, kind: type[Shared]) -> list[Shared]:
        marks = [f'"project":{msgspec.json.encode(key).decode()}' for key in self._keys]
        where = f"v.noun = ? AND ({' OR '.join(['instr(t.text, ?)'] * len(marks))})"
        return [item for item in self._state.among(kind, where, kind.NOUN, *marks) if item.project in self._keys]
