"""The stored form of an event, and the two hashes that chain it. docs/internals/storage-format.md has both."""

import os
from hashlib import sha256
from typing import Literal

from msgspec import Struct

from lorelog_eventlog.events import ENDINGS, join, novelty
from lorelog_eventlog.events.base import Body

Actor = Literal["user", "agent", "review", "guard", "external", "import", "sync"]


class Stamp(Struct, frozen=True):
    """What the events of one change share."""

    change: str
    at: int  # milliseconds since 1970; for display, never for order
    actor: str
    session: str = ""
    reason: str = ""
    cause: str = ""


class Event(Struct, gc=False):
    """One row of the log with its erasable text. Hashes and the salt are lower-case hex."""

    pos: int  # local order; not hashed
    id: str
    origin: str
    stream: str
    n: int
    prev: str
    change: str
    cause: str
    at: int
    actor: str
    session: str
    kind: str
    v: int
    subject: str
    facts: str
    text_digest: str
    received: int  # 1 if it came from another store as evidence, which no projection folds; not hashed
    salt: str
    reason: str
    text: str

    def body(self) -> Body | None:
        """What it says; None if it ends an item."""
        return None if self.kind in ENDINGS else join(self.kind, self.v, self.facts, self.text)

    def novelty(self) -> str:
        """What this release does not know in it, or ""."""
        return novelty(self.kind, self.v, self.facts, self.text)

    def hash(self) -> str:
        """What `id` must be."""
        fields = (
            f"lorelog-1\0{self.origin}\0{self.stream}\0{self.n}\0{self.prev}\0{self.change}\0{self.cause}\0{self.at}\0"
            f"{self.actor}\0{self.session}\0{self.kind}\0{self.v}\0{self.subject}\0{self.facts}\0{self.text_digest}"
        )
        return sha256(fields.encode()).hexdigest()[:32]


def text_digest(salt: str, reason: str, text: str) -> str:
    """Salted, so that a short text cannot be guessed from its digest once salt and text are gone."""
    return sha256(f"{salt}\0{reason}\0{text}".encode()).hexdigest()[:32] if salt else ""


def new_id() -> str:
    """An id for a change, an item or an origin."""
    return os.urandom(8).hex()
