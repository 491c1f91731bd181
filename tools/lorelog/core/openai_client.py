"""A client for an OpenAI-compatible endpoint. A key goes only to the endpoint that it was named for."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import urlsplit

from lorelog.core.extras import missing_extra
from lorelog_eventlog.error import Error

_PLAIN_HEADERS = ("Accept", "Content-Type", "User-Agent")
_OPENAI = "https://api.openai.com/v1"


@contextmanager
def connect(base_url: str, api_key_env: str, table: str) -> Iterator[tuple[Any, dict[str, Any]]]:
    """The client, and the extra headers for each of its calls. `table` is where config.toml has these settings."""
    openai = require_sdk()
    # The OPENAI_ variables belong together: to OPENAI_BASE_URL if that is set, and else to OpenAI.
    usual = os.environ.get("OPENAI_BASE_URL", "").strip() or _OPENAI
    url = base_url or usual
    is_usual = urlsplit(url.lower())[:2] == urlsplit(usual.lower())[:2]
    variable = api_key_env or ("OPENAI_API_KEY" if is_usual else "")
    key = os.environ.get(variable, "").strip()
    if not key and url == _OPENAI:
        raise Error("no-key", f"{variable or 'api_key_env'} is not set.", f"Set it, or set base_url under [{table}].")
    try:
        with openai.OpenAI(api_key=key or "none", base_url=url, max_retries=0) as client:
            # The SDK makes further headers, such as the account's, from those variables.
            omitted = {name: openai.Omit() for name in client.default_headers if name not in _PLAIN_HEADERS}
            yield client, {} if is_usual else omitted | client.auth_headers
    except Error:
        raise
    except Exception as failure:  # while the body is read, the SDK lets its HTTP library's errors through
        cause = " ".join((str(failure).replace(key, "[redacted]") if key else str(failure)).split())
        hint = f"Check the settings under [{table}], and the key that api_key_env names."
        raise Error("model-failed", f"{type(failure).__name__}: {cause[:200]}", hint) from None


def require_sdk() -> Any:
    try:
        import openai
    except ImportError:
        raise missing_extra("openai", "A configured model") from None
    return openai
