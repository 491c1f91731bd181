"""`/lorelog`. It acts as the user, so in a gateway's chats it answers only the admins that Hermes's settings name."""

import sys
from collections.abc import Iterator
from contextvars import ContextVar
from itertools import islice
from typing import Any

from lorelog.adapters.hermes import host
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

VERBS = "log [N] | pending | approve ID | reject ID | undo ID"
_NOT_AN_ADMIN = (
    "In a chat, /lorelog is only for admins: the ids under allow_admin_from (in a group, group_allow_admin_from) in "
    "this platform's Hermes settings. The lorelog command does the same on the machine itself."
)
_REASON = because("hermes-command")
_MOST_CHANGES = 50
_MOST_PHRASES = 8

_from_admin: ContextVar[str | None] = ContextVar("from_admin", default=None)  # the arguments that an admin sent


def note_sender(*, event: Any, gateway: Any, **_: object) -> None:
    """A command's handler is not told who typed it, but runs in the same task as this hook."""
    from gateway.slash_access import policy_for_source

    _from_admin.set(None)
    policy = policy_for_source(gateway.config, event.source)
    if policy.enabled and policy.is_admin(event.source.user_id):  # with no list, Hermes takes everyone for an admin
        _from_admin.set(event.get_command_args().strip())


def run(raw: str) -> str:
    gateway = sys.modules.get("gateway.run")
    if not (gateway and gateway._gateway_runner_ref()):
        return _answer(raw)
    if _from_admin.get() != raw:
        return _NOT_AN_ADMIN
    # As a code block, so that stored text mentions nobody, and Hermes attaches no file that it names.
    return "```\n" + _answer(raw).replace("```", "'''").replace("MEDIA:", "MEDIA :") + "\n```"


def _answer(raw: str) -> str:
    if (store := host.store()) is None:
        return "lorelog is not attached to this profile. Run `lorelog install hermes`."
    try:
        return visible("\n".join(_lines(store, raw.lower().split())))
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
