"""Tells a credential from the stock values that documentation shows."""

import re

from lorelog.decide.secrets import find_secrets

# Redaction removes these too, since that costs nothing. Refusing a whole skill for one would.
_STOCK_VALUE = r"""(?ix)
    (?:(?:my|the|some|new|test|dummy|sample|example|dev|local|user|owner|db|app|api|access|auth|client|bearer|secure
        |pass(?:word|wd)?|secret|token|key|value|string|change-?(?:me|it)|postgres|root|admin|guest|not|needed|empty
       )[-_ ]?){1,4}
  | (?:[a-z]+[-_]){1,3}(?:x{3,20}|your[\w-]*)
"""


def has_credential(text: str) -> bool:
    return any(not re.fullmatch(_STOCK_VALUE, text[start:end]) for start, end in find_secrets(text))
