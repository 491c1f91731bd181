"""What an unattended writer must not learn, over and above what the deciders refuse."""

import re

from lorelog.decide.context import Context
from lorelog.decide.proposals import edits, propose
from lorelog.decide.scanner import scan
from lorelog.decide.secrets import redact
from lorelog.text.checks import brief, well_formed
from lorelog_eventlog.error import Error
from lorelog_eventlog.events.base import NewEvent
from lorelog_eventlog.events.memory import Entry
from lorelog_eventlog.events.proposals import Edit, Proposal
from lorelog_eventlog.events.skills import Skill
from lorelog_eventlog.reasons import Reason, because
from lorelog_projections.state import State

# A heading, a label or an unfilled slot; a bare answer; a piece of a transcript.
_FRAGMENT = re.compile(
    r"""(?x)
    \A (?: \#{1,6}\s[^\n]* | [^\n]{0,40}[:：] | \*\*[^*\n]*\*\*:? | <[^<>]*> | [\W\d_]* ) \Z
  | \A (?i: ok(?:ay)? | yes | no | none | null | n/a | done | thanks | todo | 好的? | 无 ) \W* \Z
  | \A (?i: string | content | user | memory ) \Z
  | \A (?i: assistant | tool\ output ) \ ?: | \A (?: USER | user ): | </?lorelog-
    """
)
_SCORE = re.compile(r"(?i)\b(?:rank|score|hits|confidence|relevance|recalls?|similarity|importance) ?[=:] ?\d")
_GIVES_UP = re.compile(
    r"(?i)\bnever works?\b|\balways (?:fails?|crash(?:es)?|errors?)\b|\b(?:does ?|do ?|will |wo)n[o'’]t work\b"
    r"|\b(?:is|are) (?:\w+ly )?(?:broken|unusable|unavailable|not (?:working|available|installed))\b"
    r"|\bcan(?:no|['’])t be used\b|不能用|无法使用|不可用|用不了|总是失败|坏了"
)
_CONDITION = re.compile(r"(?i)\b(?:if|when|whenever|unless|until|without)\b|如果|若|除非|时")


def vet(state: State, context: Context, events: list[NewEvent]) -> list[NewEvent]:
    """A review's events as they are, or as a proposal; or a refusal. Anyone else's pass."""
    if context.actor != "review":
        return events
    proposed = [edit for kind, body in events if isinstance(body, Proposal) for edit in body.edits if "queued" in kind]
    applied = edits(state, events)
    for edit in (*proposed, *applied):
        if isinstance(edit.after, Entry):
            _check_entry(context, edit.after)
        elif edit.after:
            _check_whole(edit.after.substance)
    wait = next(filter(None, (_why_wait(state, edit) for edit in applied)), "")
    return propose(state, context, events, wait) if wait else events


def safe_reason(reason: str) -> str:
    """A reason is shown to models later, so it is scanned like all else; but it is not worth a refusal."""
    if isinstance(reason, Reason):  # lorelog's own
        return reason
    line = brief(redact(well_formed(reason[:3000]).replace("\0", "")), 300)
    return "" if scan(line) else line


def _check_entry(context: Context, entry: Entry) -> None:
    if len(entry.text) > context.settings.memory.limit(entry.target):
        raise Error("too-large", "The entry is longer than the whole file may be.", "Keep to one short fact.")
    _check_whole(entry.text)


def _check_whole(text: str) -> None:
    if _FRAGMENT.search(text) or len(_SCORE.findall(text)) > 1:
        message = "It is a heading, a fragment or scoring data, not a lasting fact."
        raise Error("junk", message, "Write a whole sentence that will make sense on its own.")


def _why_wait(state: State, edit: Edit) -> str:
    if not edit.after:
        return ""
    if isinstance(new := edit.after, Skill) and not edit.before and any(map(new.clashes, state.ever(Skill, new.key))):
        return because("skill-removed-before")
    if any(_GIVES_UP.search(line) and not _CONDITION.search(line) for line in _new_sentences(edit)):
        return because("passing-failure")
    return ""


def _new_sentences(edit: Edit) -> set[str]:
    old, new = (
        {sentence for text in item.words() for sentence in re.split(r"\n|[.!?] |。", text)} if item else set()
        for item in (edit.before, edit.after)
    )
    return new - old
