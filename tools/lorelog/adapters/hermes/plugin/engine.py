"""lorelog's compaction as a Hermes context engine, chosen with `context.engine: lorelog`."""

import time
from typing import Any

from agent.context_engine import ContextEngine

from . import private
from .asking import ask
from .link import NAME
from .relay import Json
from .services import setting

_REST = 60  # seconds without another try, after one that shortened nothing
_ROUTE = ("provider", "base_url", "api_key", "api_mode")

_llm: list[Any] = []  # Hermes's `ctx.llm`, which must not be copied along with the engine


def register(ctx: Any) -> None:
    """Hermes takes only the first engine that any plugin offers, so ours is offered only if it was chosen."""
    if setting("context", "engine") == NAME:
        _llm[:] = [ctx.llm]
        ctx.register_context_engine(Engine())


class Engine(ContextEngine):  # type: ignore[misc]
    """Hermes deep-copies it for each agent."""

    name = NAME

    def __init__(self) -> None:
        self._session_id = ""
        self._route: Json = {"model": ""}  # it holds the key, so it never goes to the child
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
        self._route = {"model": model} | {key: where[key] for key in _ROUTE if where.get(key)}
        if settings := ask("compaction"):
            self.threshold_percent = settings["threshold"]
        super().update_model(model, context_length)

    def update_from_response(self, usage: Json) -> None:
        self.last_prompt_tokens = usage.get("prompt_tokens", 0)
        self.last_completion_tokens = usage.get("completion_tokens", 0)
        self.last_total_tokens = usage.get("total_tokens", 0)

    def should_compress(self, prompt_tokens: int | None = None) -> bool:
        tokens = self.last_prompt_tokens if prompt_tokens is None else prompt_tokens
        due = tokens >= self.threshold_tokens and time.monotonic() >= self._rest_until
        due = due and (ask("compaction") or {}).get("enabled", True)
        self._pressure = tokens if due else 0
        return bool(due)

    def compress(
        self,
        messages: list[Json],
        current_tokens: int | None = None,
        focus_topic: str | None = None,
        force: bool = False,
    ) -> list[Json]:
        """Hermes does not say why it asks. If it is neither the user nor the threshold, a request has overflowed."""
        tokens, self._pressure = self._pressure or current_tokens or 0, 0
        answer = ask(
            "compact",
            self._session_id,
            services={"complete": self._complete},
            history=messages,
            trigger="manual" if force else "pressure" if tokens >= self.threshold_tokens else "overflow",
            tokens=tokens,
            focus=focus_topic or "",
            model=self._route["model"],
            window=self.context_length,
        )
        if answer:  # a message that is kept comes back as its index
            shorter = [messages[kept] if isinstance(kept, int) else kept for kept in answer["history"]]
        else:  # the conversation must go on without the store
            options = {"config_context_length": self.context_length, "abort_on_summary_failure": True}
            builtin = private.compressor(**self._route, **options, quiet_mode=True)
            shorter = builtin.compress(messages, tokens, focus_topic, force) if builtin else messages
        self._last_summary_error = answer["failure"] if answer else ""
        self._last_compress_aborted = bool(self._last_summary_error)
        if shorter == messages:
            self._rest_until = time.monotonic() + _REST
            return messages
        self.compression_count += 1
        # Hermes would not save again a message that is marked as saved.
        return [{key: value for key, value in each.items() if key != "_db_persisted"} for each in shorter]

    def _complete(self, provider: str, model: str, request: Json) -> Json:
        """The public `ctx.llm` reaches only the default model, and does not say if its answer was cut off."""
        own = provider in ("", self._route.get("provider"))
        route = (self._route if own else {"provider": provider}) | {"model": model}
        if response := private.call_llm(**request, **route):
            choice = response.choices[0]
            return {"text": choice.message.content or "", "cut_off": choice.finish_reason == "length"}
        return {"text": _llm[0].complete(**request).text, "cut_off": False}
