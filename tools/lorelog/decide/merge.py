"""Bringing the items into line with their heads. What cannot simply be applied becomes a proposal.

The outcome depends on the heads and the present state, never on which events arrived last. So a merge can be repeated
or resumed, and it takes up whatever an earlier one had to leave waiting.
"""

import re
from collections import defaultdict
from typing import cast

import attrs

from lorelog.decide.admission import admit
from lorelog.decide.capacity import usage
from lorelog.decide.context import Context
from lorelog.decide.emptied import is_empty
from lorelog.decide.skills import check_shape
from lorelog_eventlog.envelope import Event
from lorelog_eventlog.error import Error
from lorelog_eventlog.events import transition
from lorelog_eventlog.events.base import NewEvent, same
from lorelog_eventlog.events.memory import TARGETS, Entry
from lorelog_eventlog.events.merges import Merged
from lorelog_eventlog.events.proposals import Edit, Learned, Proposal
from lorelog_eventlog.events.skills import Skill
from lorelog_eventlog.reasons import because
from lorelog_projections import memory_file
from lorelog_projections.merges import WAITING, Head, heads_of, unmerged, unread_changes, unread_novelties
from lorelog_projections.refusals import refused_by
from lorelog_projections.state import State

_ITEM_ID = re.compile(r"[0-9a-f]{16}")


@attrs.frozen
class Version:
    """One thing that an item could be, with the heads that say so, the latest first. None is absence."""

    item: str
    value: Learned | None
    heads: list[Head]

    @property
    def source(self) -> Event:
        return self.heads[0].event


@attrs.frozen
class MergePlan:
    facts: list[NewEvent]
    skipped: list[str]  # versions that no store could hold, each with its cause


class _Draft:
    """The items as the merge has left them so far, indexed so that each step costs the same however many there are."""

    def __init__(self, state: State, context: Context) -> None:
        self.facts: list[NewEvent] = []
        self._state = state
        self._limit = context.settings.memory.limit
        self.changed: dict[str, Learned | None] = {}
        self._by_key: dict[tuple[str, str], set[str]] = defaultdict(set)
        self._used: dict[str, int] = {target: usage(state, context.settings, target).used for target in TARGETS}

    def get(self, item: str) -> Learned | None:
        return self.changed[item] if item in self.changed else cast(Learned | None, self._state.get(item))

    def put(self, item: str, value: Learned | None) -> None:
        now = self.get(item)
        moved = same(now, value)
        self.facts.append(NewEvent("memory.moved", value) if moved and value else transition(now, value))
        self.changed[item] = value
        if isinstance(entry := value or now, Entry):
            self._used[entry.target] = self._size(entry.target, now, value)
        if value:
            self._by_key[value.NOUN, value.key].add(item)

    def rival(self, value: Learned | None) -> Learned | None:
        """Another item that cannot be live beside this one. If it says the same, it is a twin."""
        if value is None:
            return None
        ids = {other.id for other in self._state.keyed(type(value), value.key)} | self._by_key[value.NOUN, value.key]
        others = filter(None, map(self.get, sorted(ids - {value.id})))
        return next((other for other in others if value.clashes(other)), None)  # type: ignore[arg-type]

    def why_blocked(self, version: Version) -> str:
        """Why a person must see it first, or ""."""
        value, now = version.value, self.get(version.item)
        if now and now.withheld and now.actor != "sync":  # no other machine has seen what this would replace
            return _because("merge-collides", version)
        if value is None:
            return ""
        if not (now and now.dedupe_key == value.dedupe_key) and refused_by(self._state.db, Edit(after=value)):
            return _because("merge-turned-down", version)
        if self.rival(value):
            return _because("merge-name-taken", version, noun=value.NOUN)
        if isinstance(value, Entry):
            size, limit = self._size(value.target, now, value), self._limit(value.target)
            if size > max(limit, self._used[value.target]):
                return _because("merge-full", version, file=memory_file.NAMES[value.target])
        return ""

    def _size(self, target: str, old: Learned | None, new: Learned | None) -> int:
        gap = len(memory_file.DELIMITER)
        was, becomes = (len(entry.label) + gap if entry else 0 for entry in (old, new))
        return max(0, (self._used[target] or -gap) - was + becomes)


def plan(state: State, context: Context) -> MergePlan:
    heads = {item: heads_of(state.db, item) for item in unmerged(state.db)}
    skipped = [
        f"what a newer lorelog wrote, with {novelty}: it is kept and passed on, and merged once you upgrade"
        for novelty in unread_novelties(state.db)
    ]
    choices = {item: _versions(state, context, item, found, skipped) for item, found in heads.items()}
    draft = _Draft(state, context)
    sources = _apply(draft, [versions[0] for versions in choices.values() if versions])

    shown: dict[str, dict[str, str]] = defaultdict(dict)
    wanted: list[Proposal] = []
    for item, versions in choices.items():
        places = {head.event.origin: item for head in heads[item] if _is_overruled(head, heads[item])}
        for version in versions:
            place = _place(draft, version)
            places |= {head.event.origin: place for head in version.heads}
            if place == WAITING:
                wanted.append(_proposal(draft, context, version, collides=len(versions) > 1))
        for head in heads[item]:
            if (place := places.get(head.event.origin, WAITING)) != head.shown or item in draft.changed:
                shown[item][head.event.origin] = place

    facts = [*draft.facts, *_queue(state, wanted)]
    if shown:
        unread = tuple(change for item in shown for change in unread_changes(state.db, item))
        facts.append(NewEvent("merge.made", Merged(shown=dict(shown), sources=sources, unread=unread)))
    return MergePlan(facts, skipped)


def _order(head: Head) -> tuple[int, str]:
    """The same on every machine, which is all that is asked of it."""
    return head.event.at, head.event.change


def _is_overruled(head: Head, heads: list[Head]) -> bool:
    """If a collision was settled in two places, the later choice stands; asking again could go on for ever."""
    return head.settled and any(other.settled and _order(other) > _order(head) for other in heads)


def _versions(state: State, context: Context, item: str, heads: list[Head], skipped: list[str]) -> list[Version]:
    """The distinct values of an item's heads: first the one that it has here, else the one that arrived last."""
    now = state.get(item)
    groups: list[list[Head]] = []
    for head in heads:
        if _is_overruled(head, heads):
            continue
        if head.value and not same(head.value, now) and is_empty(head.value):
            head = head._replace(value=None)
        if group := next((group for group in groups if same(group[0].value, head.value)), None):
            group.append(head)
        else:
            groups.append([head])
    versions = []
    for group in sorted(groups, key=lambda group: not same(group[0].value, now)):
        group.sort(key=_order, reverse=True)
        event, value = group[0].event, group[0].value
        try:
            if now and not event.kind.startswith(f"{now.NOUN}."):
                raise Error("bad-events", f"Its id belongs to a {now.NOUN}.")
            if value and not same(value, now):
                _check(value)
                value = admit(context, value.with_fields(flag="", cleared=False), now)
            versions.append(Version(item, value, group))
        except Error as refusal:
            skipped.append(f"{event.kind} of change {event.change[:8]} on machine {event.origin[:8]}: {refusal}")
    return versions


def _check(value: Learned) -> None:
    if not _ITEM_ID.fullmatch(value.id):
        raise Error("bad-events", "Its id is malformed.")
    if isinstance(value, Skill):
        check_shape(value)
    elif isinstance(value, Entry) and memory_file.parse(value.text.replace("\ufeff", "")) != [value.text]:
        raise Error("delimiter", "The memory file would not read back as this one entry.")


def _apply(draft: _Draft, versions: list[Version]) -> dict[str, str]:
    """Take all that can be taken, in rounds, since one may make room for another. Returns the origin of each."""
    sources = {}
    left = sorted(versions, key=lambda version: version.value is not None)
    steps = None
    while steps != len(draft.facts):
        steps, todo, left = len(draft.facts), left, []
        for version in todo:
            item, value, now = version.item, version.value, draft.get(version.item)
            if same(now, value):
                arrived = version.heads[0].shown == WAITING
                if arrived and isinstance(now, Entry) and isinstance(value, Entry) and now.rank != value.rank:
                    draft.put(item, now.with_fields(rank=value.rank))
            elif value and same(draft.rival(value), value):
                if now:
                    draft.put(item, None)
                left.append(version)
            elif draft.why_blocked(version):
                left.append(version)
            else:
                draft.put(item, value)
                sources[item] = version.source.origin
    return sources


def _place(draft: _Draft, version: Version) -> str:
    """The item that stands for a version, if any does."""
    now = draft.get(version.item)
    if same(now, version.value):
        return version.item
    twin = draft.rival(version.value)
    return twin.id if twin and not now and same(twin, version.value) else WAITING


def _proposal(draft: _Draft, context: Context, version: Version, collides: bool) -> Proposal:
    edits = [Edit(before=draft.get(version.item), after=version.value)]
    if (rival := draft.rival(version.value)) and not same(rival, version.value):
        edits.insert(0, Edit(before=rival))
    why = (not collides and draft.why_blocked(version)) or _because("merge-collides", version)
    return Proposal(id=context.new_id(), edits=tuple(edits), why=why)


def _because(code: str, version: Version, **values: str) -> str:
    return because(code, actor=version.source.actor, machine=version.source.origin[:8], **values)


def _queue(state: State, wanted: list[Proposal]) -> list[NewEvent]:
    """Queue those that are not yet pending, and withdraw what earlier merges proposed that no longer applies."""
    pending: dict[tuple[str, ...], list[Proposal]] = defaultdict(list)
    for proposal in state.all(Proposal):
        pending[_items(proposal)].append(proposal)
    queued = []
    for proposal in wanted:
        others = pending[_items(proposal)]
        if match := next((other for other in others if _same_edits(other, proposal)), None):
            others.remove(match)
        else:
            queued.append(NewEvent("proposal.queued", proposal))
    outdated = [other for others in pending.values() for other in others if other.actor == "sync"]
    return [*(NewEvent("proposal.withdrawn", proposal) for proposal in outdated), *queued]


def _items(proposal: Proposal) -> tuple[str, ...]:
    return tuple(edit.item.id for edit in proposal.edits)


def _same_edits(one: Proposal, other: Proposal) -> bool:
    return all(same(a.before, b.before) and same(a.after, b.after) for a, b in zip(one.edits, other.edits, strict=True))
