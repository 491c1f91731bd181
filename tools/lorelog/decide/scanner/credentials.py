"""Tells a credential from the stock values that documentation shows."""

import re

from lorelog.decide.secrets import find_secrets

# Redaction removes these too, since that costs nothing. Refusing a whole skill for one would.
_STOCK_VALUE = r"""(?ix)
    (?:(?:my|the|super|some|new|test|dummy|sample|example|dev|local|user|owner|db|app|api|access|auth|client|bearer|secure
        |pass(?:word|wd)?|secret|token|key|value|string|change-?(?:me|it)|postgres|root|admin|guest|not?|needed|empty|sk
        |required|ollama|lm-?studio
       )[-_ ]?){1,4}
  | (?:[a-z]+[-_]){1,4}(?:x{3,20}|your[\w-]*|token|key|secret|password) | .*EXAMPLE(?:KEY)?
"""
# Beside a code block, these are taken for sample data as well.
_SAMPLE_VALUE = (
    r"(?is)(?:[a-z]{0,12}(?:pass(?:word)?|secret|admin|test|token|key|abc|sk)[-_]?)(?:123\d*(?:abc[a-f]*)?)?!?"
    r"|-----BEGIN[A-Z ]+-----(?:\\n|\s|\.\.\.)*(?:-----END[A-Z ]+-----)?"
)
# A link to a picture in Firebase Storage holds a token that opens that one file.
_SHARED_FILE = r"alt(?:=|%3D)media\W[&#\w;]{0,6}token(?:=|%3D)$"


def has_credential(text: str) -> bool:
    values = [
        text[start:end]
        for start, end in find_secrets(text)
        if not re.search(_SHARED_FILE, text[max(0, start - 30) : start])
    ]
    if values and "```" in text:
        values = [value for value in values if not re.fullmatch(_SAMPLE_VALUE, value)]
    return any(not re.fullmatch(_STOCK_VALUE, value) for value in values)
