"""The built-in model: an OpenAI-compatible endpoint. It learns from refusals what the endpoint accepts."""

import json
import re
import time
from typing import Any

import attrs

from lorelog.core.boundary import structure
from lorelog.core.openai_client import connect, require_sdk
from lorelog.core.settings.review import ReviewSettings
from lorelog.review.model import Answer, Request
from lorelog.text.reasoning import answer_of
from lorelog_eventlog.error import Error

MAX_RESPONSE = 2_000_000  # bytes
ROOM_TO_THINK = 12_000  # tokens on top of the reply's, since one cap covers both

_BUSY = (429, 503, 529)
_PAUSES = (1.0, 4.0)  # seconds before each new try, unless the endpoint names its own


@attrs.frozen
class _Said:
    content: Any = None  # text, or a list of parts
    reasoning: Any = None
    reasoning_content: Any = None

    @property
    def text(self) -> str:
        parts = self.content if isinstance(self.content, list) else [self.content]
        texts = (
            p.get("text") if isinstance(p, dict) and p.get("type") in ("text", "output_text") else p for p in parts
        )
        return "".join(text for text in texts if isinstance(text, str))


@attrs.frozen
class _Choice:
    message: _Said
    finish_reason: str | None = None


@attrs.frozen
class _Completion:
    choices: list[_Choice] = attrs.field(validator=attrs.validators.min_len(1))
    usage: Any = None

    @property
    def tokens(self) -> int:
        counts = map(self.usage.get, ("prompt_tokens", "completion_tokens")) if isinstance(self.usage, dict) else ()
        return sum(count for count in counts if isinstance(count, int) and 0 < count < 1 << 31)

    @property
    def was_thinking(self) -> bool:
        said = self.choices[0].message
        counted = re.search(r"'reasoning_tokens': [1-9]", str(self.usage))
        thought = not said.text.strip() or answer_of(said.text) != said.text.strip()
        return bool(said.reasoning or said.reasoning_content or counted or thought)


@attrs.define
class _Dialect:
    """What the endpoint is known to take."""

    cap: str = ""  # its name for the limit on tokens
    formats: list[str] = attrs.Factory(lambda: ["json_schema", "json_object"])
    refused: set[str] = attrs.Factory(set)
    thinks: bool = False

    def give_way(self, sent: dict[str, Any], status: int, complaint: str) -> bool:
        """Drop what a refusal names, or else the format. False if nothing is left to drop."""
        named = next((name for name in ("temperature", "reasoning_effort") if name in sent and name in complaint), "")
        is_refusal = status in (400, 422)
        if is_refusal and "max_tokens" in sent and "max_completion_tokens" in complaint:
            self.cap, self.thinks = "max_completion_tokens", True
        elif is_refusal and named:
            self.refused.add(named)
        elif "response_format" in sent and (is_refusal or re.search("response_format|schema|grammar", complaint)):
            self.formats = self.formats[1:]
        else:
            return False
        return True


@attrs.frozen
class OpenAIModel:
    """The key is read from the environment at each call. An endpoint that needs none works without."""

    name: str
    base_url: str = ""
    api_key_env: str = ""
    reasoning_effort: str = ""
    _dialect: _Dialect = attrs.field(factory=_Dialect, init=False, eq=False, repr=False)

    def __call__(self, request: Request) -> str:
        completion = self._complete(request)
        tokens = completion.tokens
        if completion.choices[0].finish_reason == "length" and completion.was_thinking and not self._dialect.thinks:
            self._dialect.thinks = True
            completion = self._complete(request)
            tokens += completion.tokens
        choice = completion.choices[0]
        if choice.finish_reason in ("length", "content_filter"):
            hint = "Raise max_tokens under [review], or lower reasoning_effort."
            raise Error("bad-reply", f"The reply was cut off ({choice.finish_reason}).", hint, tokens=tokens)
        return Answer(choice.message.text, tokens)

    def _complete(self, request: Request) -> _Completion:
        try:
            data = json.loads(self._post(request))
        except (ValueError, RecursionError):
            raise Error("bad-reply", "The endpoint's answer is not JSON.", "Check base_url under [review].") from None
        return structure(data, _Completion, code="bad-reply", what="The endpoint's answer", extra=True)

    def _post(self, request: Request) -> bytes:
        with connect(self.base_url, self.api_key_env, "review") as (client, headers):
            return self._insist(client, request, headers)

    def _insist(self, client: Any, request: Request, headers: dict[str, Any]) -> bytes:
        """Ask again after a refusal that can be met, or a pause, for as long as the request's time lasts."""
        deadline, pauses = time.monotonic() + request.timeout, list(_PAUSES)
        create = client.chat.completions.with_streaming_response.create
        while True:
            options = self._options(request, client.base_url.host)
            try:
                with create(
                    **options, extra_headers=headers, timeout=max(0.1, deadline - time.monotonic())
                ) as response:
                    return _read(response.iter_bytes(), deadline)
            except require_sdk().APIStatusError as refusal:
                if refusal.status_code in _BUSY and pauses:
                    usual, named = pauses.pop(0), refusal.response.headers.get("retry-after", "")
                    pause = float(named) if re.fullmatch(r"\d+(?:\.\d+)?", named) else usual
                    if time.monotonic() + pause >= deadline:
                        raise
                    time.sleep(pause)
                elif not self._dialect.give_way(options, refusal.status_code, str(refusal)):
                    raise

    def _options(self, request: Request, host: str) -> dict[str, Any]:
        dialect = self._dialect
        # OpenAI's newer models refuse the old name, and many other servers ignore the new one.
        cap = dialect.cap or ("max_completion_tokens" if host == "api.openai.com" else "max_tokens")
        options: dict[str, Any] = {
            "model": self.name,
            "messages": _messages(request),
            cap: request.max_tokens + (ROOM_TO_THINK if dialect.thinks else 0),
        }
        if self.reasoning_effort:
            options["reasoning_effort"] = self.reasoning_effort
        if request.schema:
            options["temperature"] = 0.2  # a quote must be copied, not invented
        if request.schema and dialect.formats:
            kind, schema = dialect.formats[0], {"name": request.purpose, "strict": True, "schema": request.schema}
            options["response_format"] = {"type": kind} | ({kind: schema} if kind == "json_schema" else {})
        return {name: value for name, value in options.items() if name not in dialect.refused}


def configured(settings: ReviewSettings) -> OpenAIModel | None:
    if not settings.model:
        return None
    return OpenAIModel(settings.model, settings.base_url, settings.api_key_env, settings.reasoning_effort)


def _messages(request: Request) -> list[dict[str, str]]:
    shown = (said for example in request.examples for said in zip(("user", "assistant"), example, strict=True))
    turns = [("system", request.system), *shown, ("user", request.prompt)]
    return [{"role": role, "content": text} for role, text in turns]


def _read(chunks: Any, deadline: float) -> bytes:
    """The SDK's timeout is for each read, so by itself it would never stop an answer that trickles or has no end."""
    body = bytearray()
    for chunk in chunks:
        body += chunk
        if len(body) > MAX_RESPONSE:
            raise Error("bad-reply", f"The endpoint's answer is over {MAX_RESPONSE:,} bytes.")
        if time.monotonic() > deadline:
            raise TimeoutError("The answer took too long.")
    return bytes(body)
