"""A memory that is too long for one answer goes on with each prompt, until all of it has been given."""

from bisect import bisect
from collections.abc import Sequence

from lorelog.adapters.hook import handoff
from lorelog.adapters.hook.conversation import Conversation
from lorelog.text.injected import fence
from lorelog_eventlog.events.memory import TARGETS
from lorelog_projections.memory_file import DELIMITER


def next_part(conversation: Conversation, whole: str, given: str, room: int) -> str:
    """Of the entries that are in `whole` and not in `given`, the next that fit."""
    with conversation.session.writer.read() as state:
        texts = [entry.text for target in TARGETS for entry in state.entries(target) if not entry.held]
    left_out = [text for text in texts if _shown(text) in whole and _shown(text) not in given]
    start = handoff.read(conversation.home, _slip(conversation)) or 0
    rest = [text for text in left_out if len(_block([text])) <= room][start:]
    if not (count := bisect(range(1, len(rest) + 1), room, key=lambda count: len(_block(rest[:count])))):
        return ""
    handoff.leave(conversation.home, _slip(conversation), start + count)
    return _block(rest[:count])


def start_again(conversation: Conversation) -> None:
    handoff.take(conversation.home, _slip(conversation))


def _block(entries: Sequence[str]) -> str:
    return fence("memory", f"## MEMORY (continued)\n{DELIMITER.join(entries)}")


def _shown(text: str) -> str:
    """As it stands inside a fence."""
    return fence("memory", text).partition("\n")[2].rpartition("\n")[0]


def _slip(conversation: Conversation) -> str:
    return f"{conversation.id} rest"
