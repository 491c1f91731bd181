"""All that a decider knows besides the state and the command."""

from collections.abc import Callable, Sequence

import attrs

from lorelog.core.settings import Settings
from lorelog_eventlog.envelope import Actor
from lorelog_eventlog.error import Error
from lorelog_eventlog.events.erasures import ErasedFingerprint

MODELS = ("agent", "review")


@attrs.frozen
class Context:
    actor: Actor
    session: str
    project: str
    staged: bool  # the harness wants all that its agent writes to be approved first
    now: int
    settings: Settings
    new_id: Callable[[], str]
    fingerprints: Callable[[], Sequence[ErasedFingerprint]]  # what recognises erased text
    checkout: str = ""  # the top folder of the session's checkout
    # What follows from the grounds of a model's write.
    must_wait: str = ""  # why a person must see it first
    from_work: bool = False  # it rests on tool output, so a fact becomes a note of the project
    asked_at: int = 0  # when the user asked for it, which lifts what they had turned down before

    @property
    def is_model(self) -> bool:
        return self.actor in MODELS

    def require_person(self, verb: str) -> None:
        if self.actor != "user":
            raise Error("forbidden", f"Only a person may {verb}.", "Ask the user to do it with the lorelog command.")
