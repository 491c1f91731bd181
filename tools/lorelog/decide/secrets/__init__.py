"""Finds keys, tokens and passwords in text: by their shape, by their place, or by the name that they are given.

Every message passes through here, so a pattern is compiled and run only after a substring test has found its cue.
"""

from lorelog.decide.secrets import layout, names, notations, places, shapes
from lorelog.decide.secrets.values import REDACTED

__all__ = ["REDACTED", "find_secrets", "redact"]


def redact(text: str) -> str:
    """Replace each secret with `[redacted]`. Idempotent."""
    spans = find_secrets(text)
    if not spans:
        return text
    kept: list[str] = []
    position = 0
    for start, end in sorted(spans):
        if start > position or not kept:
            kept += (text[position:start], REDACTED)
        position = max(position, end)
    return "".join(kept) + text[position:]


def find_secrets(text: str) -> "list[layout.Span]":
    """Where the secrets in a text are, in no order and possibly overlapping."""
    spans = _in_plain(text)
    if "[" in text and ("\x1b" in text or "\\u001b" in text):
        spans += layout.without_colours(text, _in_plain)
    return spans


def _in_plain(text: str) -> "list[layout.Span]":
    if "\\" in text:
        text = layout.with_escapes_as_spaces(text)
    ascii_bytes = text.encode("ascii", "replace")  # one byte a character, so offsets carry over
    folded = ascii_bytes.lower().decode()
    cues = [cue for cue in names.CUES if cue in folded]
    spans = (
        shapes.issued_tokens(text, ascii_bytes)
        + places.placed_secrets(text, folded, cues)
        + notations.named_secrets(text, folded, cues)
    )
    if "K" in text and "PRIVATE KEY" in text:
        spans += shapes.private_keys(text)
    return spans
