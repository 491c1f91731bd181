"""The facts of a reply. One that may only repeat the turn's request or its answer gets a second look.

A small model copies a request as readily as a rule. Asked about that sentence alone, it can tell them apart.
"""

from contextlib import suppress

import attrs

from lorelog.review import prompts, reply
from lorelog.review.calls import Calls, ask
from lorelog.review.grounds import Conversation
from lorelog.review.reply import MOST_ENTRIES, MemoryPart, Sorting
from lorelog.review.sources import spelled
from lorelog.writer import Writer
from lorelog_eventlog.error import Error

_MOST_READ = 20

Fact = MemoryPart | Error  # or why it cannot be one


def read(writer: Writer, conversation: Conversation, parts: list[object]) -> Calls[list[Fact]]:
    facts = [_fact(conversation, data) for data in parts[:_MOST_READ]]
    doubtful = [(place, sentence) for place, fact in enumerate(facts) if (sentence := _doubtful(conversation, fact))]
    for place, sentence in doubtful[:MOST_ENTRIES]:
        if (yield from _is_task(writer, sentence)):
            facts[place] = Error("progress", "")
    return facts


def _fact(conversation: Conversation, data: object) -> Fact:
    try:
        fact = reply.part(data, MemoryPart)
    except Error as error:
        return error
    if not fact.lasts:
        return Error("progress", "")
    # A small model may pick the user's rule rightly and then translate or garble it. Their own words then serve.
    if fact.is_sorted_add and conversation.is_garbled(fact.content, fact.quote):
        return attrs.evolve(fact, content=fact.quote)
    return fact


def _doubtful(conversation: Conversation, fact: Fact) -> str:
    """The sentence to ask about, if any. The quote may hold more of it, such as "from now on"."""
    if isinstance(fact, Error) or not (fact.is_sorted_add and conversation.may_be_the_task(fact.content)):
        return ""
    return fact.quote if spelled(fact.content) in spelled(fact.quote) else fact.content


def _is_task(writer: Writer, sentence: str) -> Calls[bool]:
    with suppress(Exception):  # without an answer, the first opinion stands
        answer = yield from ask(writer, prompts.sort(writer.context(), sentence))
        return reply.parse_as(answer, Sorting).answer == "task"
    return False
