"""The reasons that lorelog itself gives. They are stored as a code with values, and read as sentences."""

import re
from functools import cache
from typing import Self

_MERGE = "{{actor}} wrote this on machine {{machine}}, but {}; your answer holds on every machine".format

# Codes and the names of their values are a storage format. `recognised` needs the wording that format 1 stored.
SENTENCES = {
    # Why a proposal waits.
    "approve-all": "every write needs approval",
    "review-edits": "a review may not replace or remove an entry on its own",
    "memory-full": "memory is full: {shortfall} characters short",
    "draft": "a person must confirm a drafted {noun}",
    "others-skill": "a review may not change a skill that it or the agent did not write",
    "others-note": "a review may not change a note that a person wrote or pinned",
    "note-unreplaced": "a review may not remove a note without writing another",
    "skill-shrinks": "it would drop much of the skill, leaving {share} of its length",
    "skill-removed-before": "a skill of this name was removed before",
    "passing-failure": "it says that something does not work, which may have been a passing failure",
    "outside-content": "it rests on outside content, from {source}",
    "from-tool-output": "it rests on a tool's output, and would change what holds in every project",
    "files-missing": "files are missing on disk; rejecting this restores them",
    "rival-edit": "the skill was edited in two places at once; approving this keeps the other edit instead",
    "recipe-in-use": "the recipe {recipe} keeps being used, so it could be a skill",
    "tidy": "tidying removes or moves what was learned",
    "import-differs": "the imported {noun} differs from what was done to it here",
    "shared-file": "it comes from {file} in the repository's .lorelog folder",
    "dsh-unconfirmed": "nobody had confirmed this {noun} in DSH",
    "merge-collides": _MERGE("it was changed elsewhere at the same time"),
    "merge-turned-down": _MERGE("a person had turned it down"),
    "merge-name-taken": _MERGE("a different {noun} here has that name"),
    "merge-full": _MERGE("{file} is too full for it"),
    # Why a change was made.
    "merged": "merged from {source}",
    "imported": "imported from {source}",
    "imported-with-origin": "imported from {source}, {origin}",
    "import-project": "imported from the project's shared files",
    "import-scanned": "scanned what came from {source}",
    "edited": "{path} was edited",
    "found": "{path} was found",
    "kept-as-note": "it waited only for room, so it was kept as a note",
    "files-restored": "the missing files were restored",
    "keeps-failing": "the same call keeps failing in the same way",
    "call-succeeded": "the call succeeded",
    "looked-back": "learned from recorded sessions",
    "rule-unused": "unused for too long",
    "graduation": "graduation of the recipe {title}",
    "doctor": "skill doctor: {findings}",
    "hermes-command": "with /lorelog in Hermes",
    "hermes-staged": "staged in Hermes ({origin}): {summary}",
    "dsh-pending": "pending in self-evolution: {summary}",
}

_MARK = "\x1f"  # begins a stored code, and each of its values
_LONGEST = 600  # characters of one value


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
    return Reason(code, {name: str(value).replace(_MARK, " ")[-_LONGEST:] for name, value in values.items()})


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


def recognised(sentence: str) -> str:
    """Format 1 stored the sentences themselves. Returns the reason that this one was, or else the sentence."""
    for code, pattern in _patterns().items() if type(sentence) is str and len(sentence) <= _LONGEST else ():
        if found := pattern.fullmatch(sentence):
            return Reason(code, found.groupdict())
    return sentence


@cache
def _patterns() -> dict[str, re.Pattern[str]]:
    blank = re.compile(r"\\{(\w+)\\}")
    return {code: re.compile(blank.sub(r"(?P<\1>[^\\x1f]+?)", re.escape(text))) for code, text in SENTENCES.items()}
