"""`/lorelog`. It acts as the user; the plugin has checked who typed it."""

from collections.abc import Iterator
from itertools import islice

from lorelog.adapters.hermes.host import Host
from lorelog.adapters.hermes.plugin.link import VERBS
from lorelog.core.times import ago
from lorelog.store import Store
from lorelog.subjects.diffs import diff_lines
from lorelog.subjects.proposals import Pending
from lorelog.text.checks import brief
from lorelog.text.visible import visible
from lorelog.text.wording import edit_phrase, summary, waiting
from lorelog_eventlog.error import Error
from lorelog_eventlog.reasons import because
from lorelog_projections.history import Change

_REASON = because("hermes-command")
_MOST_CHANGES = 50
_MOST_PHRASES = 8


def answer(host: Host, words: str) -> str:
    try:
        return visible("\n".join(_lines(host.store, words.lower().split())))
    except Error as refusal:
        return visible(f"{refusal.message} {refusal.hint}".strip())


def _lines(store: Store, words: list[str]) -> list[str]:
    match words:
        case ["log"]:
            return _log(store, 10)
        case ["log", count] if count.isdecimal() and len(count) < 10:
            return _log(store, min(int(count), _MOST_CHANGES))
        case ["pending"]:
            return [line for each in store.proposals.pending() for line in _proposal(each)] or ["No proposals wait."]
        case ["approve", proposal]:
            return [*_change(store.proposals.approve(proposal, reason=_REASON))]
        case ["reject", proposal]:
            return [*_change(store.proposals.reject(proposal, reason=_REASON))]
        case ["undo", *changes] if changes:
            undone = store.undo(*changes, reason=_REASON)
            return [*_change(undone)] if undone else ["Nothing to undo."]
    return [f"Attached to {store.home}; {waiting(len(store.proposals.pending()))}.", f"/lorelog {VERBS}"]


def _log(store: Store, count: int) -> list[str]:
    return [line for change in islice(store.log(), count) for line in _change(change)] or ["No changes."]


def _change(change: Change) -> Iterator[str]:
    undone = f" (undone by {change.undone_by[:8]})" if change.undone_by else ""
    yield f"{change.id[:8]} {change.actor} {ago(change.time)}{undone}: {brief(change.reason, 100)}".rstrip(": ")
    phrases = summary(change, 100)
    yield from (f"  {phrase}" for phrase in phrases[:_MOST_PHRASES])
    if len(phrases) > _MOST_PHRASES:
        yield f"  and {len(phrases) - _MOST_PHRASES} more"


def _proposal(proposal: Pending) -> Iterator[str]:
    stale = " It is stale, so it can only be rejected." if proposal.stale else ""
    yield f"{proposal.id[:8]} from {proposal.change.actor} waits because {proposal.why}.{stale}"
    for edit in proposal.edits:
        yield f"  {edit_phrase(edit.before, edit.after, 0)}" + (f" (held: {edit.item.flag})" if edit.item.held else "")
        yield from (f"    {sign} {line}" for sign, line in diff_lines(edit.before, edit.after))
