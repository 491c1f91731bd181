"""A quote within the message that it was taken from."""

import re
from contextlib import suppress

import attrs

from lorelog.review.origins import Origins
from lorelog.store import Store, writer_of
from lorelog_eventlog.error import Error
from lorelog_eventlog.events.base import ERASED, Item
from lorelog_eventlog.events.reviews import Quote
from lorelog_projections.search.sessions import StoredMessage

_AROUND = 160  # characters on each side


@attrs.frozen
class Quoted:
    quote: Quote
    message: StoredMessage | None  # None once the conversation is no longer kept
    before: str = ""
    words: str = ""
    after: str = ""


def of_item(store: Store, item: Item) -> Quoted | None:
    with writer_of(store).read() as state:
        origin = Origins(state).of(item)
    return _in_message(store, origin.quote, origin.session) if origin.quote else None


def _in_message(store: Store, quote: Quote, session: str) -> Quoted:
    message = None
    with suppress(Error):
        message = next(iter(store.transcripts.read(session, quote.seq, quote.seq + 1)), None)
    if quote.text == ERASED:  # with its conversation
        return Quoted(quote, message)
    pattern = r"\s+".join(map(re.escape, quote.text.split()))
    texts = (message.output, message.text) if message and pattern else ()  # the second has a call's arguments too
    if not (found := next(filter(None, (re.search(pattern, text, re.IGNORECASE) for text in texts)), None)):
        return Quoted(quote, message, words=quote.text)
    before, after = found.string[: found.start()], found.string[found.end() :]
    before = f"…{before[-_AROUND:]}" if before[_AROUND:] else before
    return Quoted(quote, message, before, found[0], f"{after[:_AROUND]}…" if after[_AROUND:] else after)
