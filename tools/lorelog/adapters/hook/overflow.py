"""A memory that is too long for one answer goes on with each prompt, until all of it has been given."""

from bisect import bisect

from lorelog.adapters.hook import handoff
from lorelog.adapters.hook.conversation import Conversation
from lorelog.agent import prompt


def next_part(conversation: Conversation, given: str, room: int) -> str:
    """Of the entries that the prompt `given` left out, the next that fit."""
    if prompt.DID_NOT_FIT not in given:
        return ""
    writer = conversation.session.writer
    start = handoff.read(conversation.home, _slip(conversation)) or 0
    left_out = prompt.entries_left_out(writer, room)
    rest = [entry for entry in left_out if len(prompt.continuation([entry])) <= room][start:]
    if not (count := bisect(range(1, len(rest) + 1), room, key=lambda count: len(prompt.continuation(rest[:count])))):
        return ""
    handoff.leave(conversation.home, _slip(conversation), start + count)
    prompt.note_listed(writer, rest[:count], "overflow")
    return prompt.continuation(rest[:count])


def start_again(conversation: Conversation) -> None:
    handoff.take(conversation.home, _slip(conversation))


def _slip(conversation: Conversation) -> str:
    return f"{conversation.id} rest"
