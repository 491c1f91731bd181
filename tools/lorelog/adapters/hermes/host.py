"""The running Hermes, as one of its plugin's requests shows it."""

from functools import cached_property
from hashlib import sha256
from pathlib import Path
from typing import Any

import attrs

from lorelog.adapters.hermes.history import KINDS, Translator, follow
from lorelog.adapters.shared.wire import CallBack
from lorelog.agent.session import Session
from lorelog.store import Store
from lorelog_eventlog.error import Error


@attrs.frozen
class Turn:
    session: str = ""
    id: str = ""
    review: bool = False  # Hermes's review runs under its parent's session id, but as a turn of its own
    platform: str = ""
    cwd: str | None = None
    home: str = ""  # of the profile


@attrs.frozen
class Host:
    store: Store
    turn: Turn
    _call_back: CallBack

    @cached_property
    def session(self) -> Session:
        return self.writing(staged=False)

    def writing(self, staged: bool) -> Session:
        turn = self.turn
        return self.store.session(
            turn.session,
            turn.cwd,
            source=Translator.SOURCE,
            kind=KINDS.get(turn.platform, "human"),
            one_skill_root=True,
            staged=staged,
            review_id=sha256(turn.id.encode(errors="replace")).hexdigest()[:16] if turn.review else "",
        )

    def ask(self, service: str, *args: object) -> Any:
        """Call a function of plugin/services.py inside Hermes."""
        answer = self._call_back({"service": service, "args": args})
        if "error" in answer:
            raise Error("hermes-failed", f"Hermes's {service} failed with {answer['error']}")
        return answer["value"]

    def record(self) -> None:
        """Record what Hermes has saved of the conversation since last time."""
        follow(self.session.writer, Path(self.turn.home, "state.db"), self.session.id)
