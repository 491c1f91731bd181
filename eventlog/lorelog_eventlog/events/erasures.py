"""Erasures of text. None of these has any text of its own."""

from typing import Annotated, ClassVar

from msgspec import Meta

from lorelog_eventlog.events.base import LOCAL, SHARED, Body, NewEvent


class Erasure(Body, frozen=True, kw_only=True):
    """Vouches for the texts that were rewritten, since their envelopes still hold the old digests."""

    FACTS: ClassVar[tuple[str, ...]] = ("digests", "shared")
    ROUTINE: ClassVar[bool] = False

    digests: dict[str, str]  # the new digest of each event's text, by the event's id
    shared: bool = False  # the events are on the shared stream, so this must travel with them

    @property
    def stream(self) -> str:
        return SHARED if self.shared else LOCAL


class ErasedFingerprint(Body, frozen=True, kw_only=True):
    """Knows an erased text again. Each store adds it to its own chain once it has erased the text.

    lorelog 0.1 made them another way, with `gaps` and no `anchor`, and never sent them anywhere.
    """

    FACTS: ClassVar[tuple[str, ...]] = ("length", "gaps", "salt", "sieve", "seal", "glued", "anchor", "edges", "at")

    length: Annotated[int, Meta(gt=0)]
    salt: str
    sieve: int  # ten bits of a quick checksum, which spare most candidates the slow test
    seal: str  # scrypt
    glued: bool = False  # it is looked for inside longer words too
    gaps: int = -1  # between its words
    anchor: Annotated[int, Meta(ge=0, lt=1 << 15)] | None = None  # fifteen bits of a checksum of its first letters
    edges: tuple[int, int] = (0, 0)  # how much punctuation stands before and after the letters of a short text
    at: int = 0  # when it was erased

    @property
    def stream(self) -> str:
        return LOCAL if self.anchor is None else SHARED

    @property
    def event(self) -> NewEvent:
        return NewEvent(BARRED if self.anchor is None else FINGERPRINTED, self)


REWRITTEN, BARRED, FINGERPRINTED = "text.erased", "text.barred", "text.fingerprinted"
KINDS: dict[str, type[Body]] = {REWRITTEN: Erasure, BARRED: ErasedFingerprint, FINGERPRINTED: ErasedFingerprint}
