"""A model is any callable from a request to text. One is built in: an OpenAI-compatible endpoint."""

import json
import os
import time
from collections.abc import Callable
from typing import Any
from urllib.parse import urlsplit

import attrs

from lorelog.core.boundary import structure
from lorelog.core.extras import missing_extra
from lorelog.core.settings.review import ReviewSettings
from lorelog.text.checks import brief
from lorelog_eventlog.error import Error

MAX_RESPONSE = 2_000_000  # bytes
_PLAIN_HEADERS = ("Accept", "Content-Type", "User-Agent")
_OPENAI = "https://api.openai.com/v1"


@attrs.frozen
class Request:
    """One call without tools. `str()` gives the whole text, for a model that takes a single prompt."""

    system: str
    prompt: str
    max_tokens: int
    timeout: float  # seconds; keeping to it is the model's job
    purpose: str = "review"  # or "merge"
    session: str = ""  # for a host that routes each session to its own model

    def __str__(self) -> str:
        return f"{self.system}\n\n{self.prompt}"


Model = Callable[[Request], str]  # raises if it has no answer, or only one that was cut off


@attrs.frozen
class _Said:
    content: str | None = None


@attrs.frozen
class _Choice:
    message: _Said
    finish_reason: str | None = None


@attrs.frozen
class _Completion:
    choices: list[_Choice] = attrs.field(validator=attrs.validators.min_len(1))


@attrs.frozen
class OpenAIModel:
    """The key is read from the environment at each call. An endpoint that needs none works without."""

    name: str
    base_url: str = ""
    api_key_env: str = ""

    def __call__(self, request: Request) -> str:
        try:
            data = json.loads(self._post(request))
        except (ValueError, RecursionError):
            raise Error("bad-reply", "The endpoint's answer is not JSON.", "Check base_url under [review].") from None
        choice = structure(data, _Completion, code="bad-reply", what="The endpoint's answer", extra=True).choices[0]
        if choice.finish_reason in ("length", "content_filter"):
            message = f"The reply was cut off ({choice.finish_reason})."
            raise Error("bad-reply", message, "Raise max_tokens under [review].")
        return choice.message.content or ""

    def _post(self, request: Request) -> bytes:
        openai = require_sdk()
        # The OPENAI_ variables belong together: to OPENAI_BASE_URL if that is set, and else to OpenAI.
        usual = os.environ.get("OPENAI_BASE_URL", "").strip() or _OPENAI
        url = self.base_url or usual
        is_usual = urlsplit(url.lower())[:2] == urlsplit(usual.lower())[:2]
        variable = self.api_key_env or ("OPENAI_API_KEY" if is_usual else "")
        key = os.environ.get(variable, "").strip()
        if not key and url == _OPENAI:
            raise Error("no-key", f"{variable or 'api_key_env'} is not set.", "Set it, or set base_url under [review].")
        deadline = time.monotonic() + request.timeout
        messages = [{"role": "system", "content": request.system}, {"role": "user", "content": request.prompt}]
        try:
            with openai.OpenAI(api_key=key or "none", base_url=url, timeout=request.timeout, max_retries=0) as client:
                # OpenAI's newer models refuse the old name, and many other servers ignore the new one.
                cap = "max_completion_tokens" if client.base_url.host == "api.openai.com" else "max_tokens"
                create = client.chat.completions.with_streaming_response.create
                # The SDK makes further headers, such as the account's, from those variables.
                headers = {name: openai.Omit() for name in client.default_headers if name not in _PLAIN_HEADERS}
                options = {cap: request.max_tokens, "extra_headers": {} if is_usual else headers | client.auth_headers}
                with create(model=self.name, messages=messages, **options) as response:
                    return _read(response.iter_bytes(), deadline)
        except Error:
            raise
        except Exception as failure:  # while the body is read, the SDK lets its HTTP library's errors through
            cause = str(failure).replace(key, "[redacted]") if key else str(failure)
            hint = "Check model, base_url and timeout under [review], and the key that api_key_env names."
            raise Error("model-failed", f"{type(failure).__name__}: {brief(cause, 200)}", hint) from None


def configured(settings: ReviewSettings) -> OpenAIModel | None:
    return OpenAIModel(settings.model, settings.base_url, settings.api_key_env) if settings.model else None


def require_sdk() -> Any:
    try:
        import openai
    except ImportError:
        raise missing_extra("openai", "A configured model") from None
    return openai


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


def name_of(model: Model) -> str:
    return brief(str(getattr(model, "name", "") or getattr(model, "__name__", type(model).__name__)))
