"""The reasons that lorelog itself gives. They are stored as a code with values, and read as sentences."""

from typing import Self

# Codes and the names of their values are a storage format. The sentences may be reworded freely.
SENTENCES = {
    "merged": "merged from {source}",
}

_MARK = "\x1f"  # begins a stored code, and each of its values


class Reason(str):
    """The English sentence, with what a translation needs."""

    code: str
    values: dict[str, str]

    def __new__(cls, code: str, values: dict[str, str]) -> Self:
        try:
            sentence = SENTENCES[code].format_map(values)
        except KeyError:  # a later release gave it, or an erasure has rewritten it
            sentence = ": ".join((code.replace("-", " "), *values.values()))
        reason = super().__new__(cls, sentence)
        reason.code, reason.values = code, values
        return reason

    def __getnewargs__(self) -> tuple[str, dict[str, str]]:  # type: ignore[override]
        return self.code, self.values


def because(code: str, /, **values: object) -> Reason:
    """Pass the result wherever a reason is taken."""
    assert code in SENTENCES, code
    return Reason(code, {name: str(value).replace(_MARK, " ") for name, value in values.items()})


def stored(reason: str) -> str:
    """Values are not escaped, so that an erasure finds its text in them. Free text never passes for a code."""
    if isinstance(reason, Reason):
        return _MARK.join(("", reason.code, *(f"{name}={value}" for name, value in reason.values.items())))
    return reason.lstrip(_MARK)


def read(text: str) -> str:
    """What `stored` was given."""
    if not text.startswith(_MARK):
        return text
    code, *values = text[1:].split(_MARK)
    return Reason(code, {name: value for name, _, value in (pair.partition("=") for pair in values)})
