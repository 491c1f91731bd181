"""lorelog's compaction as a Hermes context engine, chosen with `context.engine: lorelog`."""

import time
from typing import Any

import attrs
from agent.auxiliary_client import call_llm
from agent.context_compressor import ContextCompressor, _fresh_compaction_message_copy
from agent.context_engine import ContextEngine

from lorelog.adapters.hermes import host
from lorelog.adapters.hermes.link import NAME
from lorelog.agent.compaction import Chat, Compactor
from lorelog.agent.session import Session
from lorelog.core.settings.compaction import CompactionSettings
from lorelog.review.model import Request
from lorelog_eventlog.error import Error
from lorelog_eventlog.events.compactions import Trigger

_REST = 60  # seconds without another try, after one that shortened nothing


def register(ctx: Any) -> None:
    """Hermes takes only the first engine that any plugin offers, so ours is offered only if it was chosen."""
    if host.setting("context", "engine") == NAME:
        ctx.register_context_engine(Engine())


@attrs.frozen
class Route:
    """A model reached with Hermes's own clients and credentials."""

    model: str = ""
    provider: str = ""
    base_url: str = ""
    api_key: Any = attrs.field(default="", repr=False)
    api_mode: str = ""

    @property
    def name(self) -> str:
        return self.model

    def __call__(self, request: Request) -> str:
        messages = [{"role": "system", "content": request.system}, {"role": "user", "content": request.prompt}]
        where = {key: value for key, value in attrs.asdict(self).items() if value}
        choice = call_llm(messages=messages, max_tokens=request.max_tokens, timeout=request.timeout, **where).choices[0]
        if choice.finish_reason == "length":
            raise Error("bad-reply", "The model's answer was cut off.")
        return str(choice.message.content or "")

    def other(self, provider: str, model: str) -> "Route":
        return attrs.evolve(self, model=model) if provider in ("", self.provider) else Route(model, provider)


class Engine(ContextEngine):  # type: ignore[misc]
    """Hermes deep-copies it for each agent, so it holds no store."""

    name = NAME

    def __init__(self) -> None:
        self._session_id = ""
        self._route = Route()
        self._pressure = 0  # the size that made compaction due
        self._rest_until = 0.0
        # Hermes reads these two to warn the user.
        self._last_compress_aborted = False
        self._last_summary_error = ""

    def on_session_start(self, session_id: str, **_: object) -> None:
        self._session_id = session_id

    def bind_session_state(self, session_db: object = None, session_id: str = "") -> None:
        """All that Hermes calls on /new and /resume."""
        self._session_id = session_id

    def update_model(self, model: str, context_length: int, **where: Any) -> None:
        self._route = Route(model, **{key: where[key] for key in attrs.fields_dict(Route) if where.get(key)})
        self.threshold_percent = _settings().threshold
        super().update_model(model, context_length)

    def update_from_response(self, usage: dict[str, Any]) -> None:
        self.last_prompt_tokens = usage.get("prompt_tokens", 0)
        self.last_completion_tokens = usage.get("completion_tokens", 0)
        self.last_total_tokens = usage.get("total_tokens", 0)

    def should_compress(self, prompt_tokens: int | None = None) -> bool:
        tokens = self.last_prompt_tokens if prompt_tokens is None else prompt_tokens
        due = tokens >= self.threshold_tokens and time.monotonic() >= self._rest_until and _settings().enabled
        self._pressure = tokens if due else 0
        return bool(due)

    def compress(
        self,
        messages: list[Chat],
        current_tokens: int | None = None,
        focus_topic: str | None = None,
        force: bool = False,
    ) -> list[Chat]:
        """Hermes does not say why it asks. If it is neither the user nor the threshold, a request has overflowed."""
        tokens, self._pressure = self._pressure or current_tokens or 0, 0
        trigger: Trigger = "manual" if force else "pressure" if tokens >= self.threshold_tokens else "overflow"
        self._last_summary_error, shorter = "", None
        if session := host.session(self._session_id):
            with session.fail_open("hermes compaction"):
                shorter = self._compact(session, messages, trigger, tokens, focus_topic or "")
        if shorter is None:  # the conversation must go on without the store
            builtin = ContextCompressor(
                **attrs.asdict(self._route),
                config_context_length=self.context_length,
                abort_on_summary_failure=True,
                quiet_mode=True,
            )
            shorter = builtin.compress(messages, tokens, focus_topic, force)
        self._last_compress_aborted = bool(self._last_summary_error)
        if shorter == messages:
            self._rest_until = time.monotonic() + _REST
            return messages
        self.compression_count += 1
        return list(map(_fresh_compaction_message_copy, shorter))

    def _compact(self, session: Session, history: list[Chat], trigger: Trigger, tokens: int, focus: str) -> list[Chat]:
        host.record(session)
        compactor = Compactor(session, self._route, self.context_length, self._route.other, recorded=True)
        try:
            done = compactor.compact(history, trigger, tokens=tokens, focus=focus)
        except Error as failure:
            if failure.code != "compaction-failed":
                raise
            self._last_summary_error, done = failure.message, None
        return done.history if done else history


def _settings() -> CompactionSettings:
    if session := host.session(""):
        with session.fail_open("hermes compaction"):
            return session.writer.settings.compaction
    return CompactionSettings()
