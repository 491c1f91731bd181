"""When to compact, what to replace, and which model to ask."""

from collections.abc import Callable, Sequence
from typing import TypeVar

import attrs

from lorelog.agent.compaction import record
from lorelog.agent.compaction.history import Chat, divide, estimate, messages, stand_in
from lorelog.agent.compaction.summary import Summarizer, is_overflow, render, tidied
from lorelog.agent.session import Session
from lorelog.decide.secrets import redact
from lorelog.review.endpoint import OpenAIModel
from lorelog.review.model import Model, name_of
from lorelog.text.checks import brief, well_formed
from lorelog_eventlog.error import Error
from lorelog_eventlog.events.compactions import HistoryCompacted, Trigger

T = TypeVar("T")

_SHORTEST = 64  # tokens; the least that a summary is allowed
_WORTHWHILE = 4 * _SHORTEST  # fewer tokens than this would hardly shrink


@attrs.frozen
class Compaction:
    history: list[Chat]  # to use from now on
    event: HistoryCompacted


@attrs.frozen
class Compactor:
    """Compacts one session's history, which it never changes in place.

    `model` is the conversation's own, and `window` its context window in tokens. `route(provider, name)` gives a model
    that the settings name; by default it is at the endpoint of [review]. `recorded` says that the adapter already
    records every message.
    """

    session: Session
    model: Model
    window: int = attrs.field()
    route: Callable[[str, str], Model] | None = None
    recorded: bool = False

    @window.validator
    def _is_a_size(self, _: object, window: int) -> None:
        if not isinstance(window, int) or window < 1:
            raise Error("bad-argument", f"{window!r:.40} is not a context window.", "Pass its size in tokens.")

    def due(self, tokens: int) -> bool:
        """Whether a request of this size has reached the threshold."""
        settings = self.session.writer.settings.compaction
        return settings.enabled and tokens >= settings.threshold * self.window

    def compact(
        self, history: Sequence[Chat], trigger: Trigger = "pressure", *, tokens: int = 0, focus: str = ""
    ) -> Compaction | None:
        """The shorter history, or None if none is due or possible. If it raises, keep the old history.

        `tokens` is the provider's count for the whole request, if known. `focus` is what the summary should favour.
        """
        settings, size = self.session.writer.settings.compaction, estimate(history)
        if trigger != "manual" and not (settings.enabled and (trigger == "overflow" or self.due(max(tokens, size)))):
            return None
        # The provider's count shows how far the estimate is off; after an overflow the window is not to be trusted.
        window = min(self.window, size) if trigger == "overflow" else self.window * size / max(tokens, size, 1)
        limit = int(settings.threshold * window)
        retain = int(settings.retain * min(window, size))
        instructions, old, recent = divide(history, 0 if trigger == "overflow" else retain, limit // 2)
        if trigger == "overflow" and estimate(old) < _WORTHWHILE:
            instructions, old, recent = divide(history, 0, 0)
        if estimate(old) < _WORTHWHILE:
            return None
        event = self.summarize(old, trigger, focus=focus, length=(limit - estimate(instructions + recent)) // 2)
        return Compaction([*instructions, stand_in(event.summary), *recent], event)

    def send(self, history: Sequence[Chat], call: Callable[[list[Chat]], T]) -> tuple[list[Chat], T]:
        """Make a request, compacting first if that is due and once more if it overflows. Returns the history sent."""
        sent = list(history)
        with self.session.fail_open("compaction"):  # the request may well fit as it is
            sent = done.history if (done := self.compact(sent)) else sent
        try:
            return sent, call(sent)
        except Exception as failure:
            if not (is_overflow(failure) and (done := self.compact(sent, "overflow"))):
                raise
        return done.history, call(done.history)

    def summarize(
        self,
        old: Sequence[Chat],
        trigger: Trigger = "host",
        *,
        focus: str = "",
        length: int | None = None,
        whole: Callable[[], str] | None = None,
    ) -> HistoryCompacted:
        """Summarize these messages and commit the event, for a harness that chooses and replaces them itself.

        `whole` is its own way of asking the conversation's model, which may reuse a prompt cache. It is used in that
        model's place unless it overflows.
        """
        settings, size = self.session.writer.settings.compaction, estimate(old)
        record.keep_originals(self.session, messages(old), self.recorded)
        length = max(_SHORTEST, min(settings.max_tokens, size // 2, size if length is None else length))
        summarizer = Summarizer(self.window, length, settings.max_tokens, settings.timeout, self.session.id, focus)
        failures: list[str] = []
        for model in self._models():
            name = name_of(model)
            try:
                own = _unless_too_large(whole, size) if whole and model == self.model else ""
                summary, calls = (own, 1) if own else summarizer.run(model, render(old))
            except Exception as failure:
                if isinstance(failure, Error) and failure.code == "cancelled":
                    raise
                failures.append(f"{name}: {brief(redact(well_formed(str(failure)[:4000])), 200)}")
                continue
            event = HistoryCompacted(
                number=0,
                trigger=trigger,
                replaced=len(old),
                tokens=size,
                calls=calls,
                fallback=bool(failures),
                model=name,
                summary=summary,
            )
            record.commit(self.session, event)
            self.session.compacted()
            return event
        hint = "The history is unchanged. Check the models under [compaction], or set a fallback_model."
        raise Error("compaction-failed", f"No model gave a summary. {'; '.join(failures)}", hint)

    def _models(self) -> list[Model]:
        """The primary route and then the fallback; the conversation's model stands in for either."""
        settings = self.session.writer.settings.compaction
        named = [(settings.provider, settings.model), (settings.fallback_provider, settings.fallback_model)]
        route = self.route or self._at_endpoint
        first, second = (route(provider, name) if name else self.model for provider, name in named)
        return [first] if first == second or named[0] == named[1] else [first, second]

    def _at_endpoint(self, _provider: str, name: str) -> Model:
        review = self.session.writer.settings.review
        return OpenAIModel(name, review.base_url, review.api_key_env)


def _unless_too_large(whole: Callable[[], str], size: int) -> str:
    try:
        return tidied(whole(), size)
    except Exception as failure:
        if is_overflow(failure):
            return ""
        raise
