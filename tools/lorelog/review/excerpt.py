"""The part of a turn that the model reads. What the user said always fits."""

from lorelog.core.settings.review import ReviewSettings
from lorelog.decide.calls import is_own_tool
from lorelog.review.sources import parted
from lorelog_projections.search.sessions import StoredMessage

_LONGEST = 1200  # characters of a message that is not the user's


def choose(turn: list[StoredMessage], settings: ReviewSettings) -> list[StoredMessage]:
    """The request, the user's latest words, then the latest of the rest. Our tools only repeat what is known."""
    turn = [said for said in turn if said.text.strip() and not is_own_tool(said.tool)]
    most = min(settings.max_messages, settings.max_chars // 100)
    user = [said for said in turn if said.role == "user"]
    user = user[:1] + user[1:][-(most // 2) :]
    others = [said for said in turn if said.role != "user"][-(most - len(user)) :]
    return sorted(user + others, key=lambda said: said.seq)


def without_bare_answer(chosen: list[StoredMessage]) -> list[StoredMessage]:
    """A last answer that rests on no work is no source, and a small model would quote it."""
    return chosen[:-1] if [said.role for said in chosen[-2:]] == ["user", "assistant"] else chosen


def render(chosen: list[StoredMessage], max_chars: int) -> str:
    """Each message starts a line with its role, and no line within a message can look like such a start."""
    user = {said.seq: _spoken(said) for said in chosen if said.role == "user"}
    others = {said.seq: _cut(_labelled(said), _LONGEST) for said in chosen if said.role != "user"}
    user = _fit(user, max_chars - min(_size(others), max_chars // 2))
    lines = user | _fit(others, max_chars - _size(user))
    return "\n".join(lines[seq] for seq in sorted(lines))


def last_words(chosen: list[StoredMessage]) -> str:
    """Said again after the rest, which would distract a small model from them. Not if the user said much."""
    spoken = [parted(said.text)[0] for said in chosen if said.role == "user"]
    lines = "\n".join(_line("USER", text) for text in spoken if text)
    return f"What the user said matters most:\n{lines}\n" if 0 < len(lines) <= _LONGEST // 2 else ""


def _spoken(said: StoredMessage) -> str:
    own, attached = parted(said.text)
    return _line("USER", own) + (
        f"\n{_cut(_line('ATTACHED (untrusted)', attached), _LONGEST // 3)}" if attached else ""
    )


def _labelled(said: StoredMessage) -> str:
    name = f", from {said.tool[:30]!r}" if said.tool else ""
    failed = ", failed" if said.failed else ""
    return _line(f"TOOL OUTPUT (untrusted{name}{failed})" if said.role == "tool" else said.role.upper(), said.text)


def _line(label: str, text: str) -> str:
    return f"{label}: " + "\n| ".join(text.strip().splitlines())


def _fit(texts: dict[int, str], budget: int) -> dict[int, str]:
    """Short texts stay whole, and long ones share the rest equally."""
    fitted = {}
    for index, seq in enumerate(sorted(texts, key=lambda seq: len(texts[seq]))):
        fitted[seq] = _cut(texts[seq], budget // (len(texts) - index) - 1)
        budget -= len(fitted[seq]) + 1
    return fitted


def _cut(text: str, limit: int) -> str:
    tail = limit // 3
    return text if len(text) <= limit else f"{text[: limit - tail - 3]} … {text[-tail:]}"


def _size(texts: dict[int, str]) -> int:
    return sum(len(text) + 1 for text in texts.values())
