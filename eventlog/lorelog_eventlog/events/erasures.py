"""Erasures of text. Neither kind has any text of its own."""

from typing import ClassVar

from lorelog_eventlog.events.base import LOCAL, SHARED, Body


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
    """Recognises an erased text if it is offered again. Salted, slow to test, and never sent anywhere."""

    FACTS: ClassVar[tuple[str, ...]] = ("length", "gaps", "salt", "sieve", "seal", "glued")

    length: int
    gaps: int  # between its words
    salt: str
    sieve: int  # a few bits of a quick checksum, which spare most candidates the slow test
    seal: str  # scrypt
    glued: bool = False  # it was found inside a longer word, so it is looked for there too


KINDS: dict[str, type[Body]] = {"text.erased": Erasure, "text.barred": ErasedFingerprint}
