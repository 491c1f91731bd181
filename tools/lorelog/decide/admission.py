"""The scanner's verdict on an item: text written here is refused, text that arrives from outside is kept and held."""

from bisect import bisect_left
from collections.abc import Iterator
from typing import TypeVar

from lorelog.decide.context import MODELS, Context
from lorelog.decide.erased import refuse_erased
from lorelog.decide.scanner import explain, scan
from lorelog.decide.scanner.credentials import has_credential
from lorelog.decide.secrets import redact
from lorelog_eventlog.error import Error, phrase
from lorelog_eventlog.events.base import Item, NewEvent
from lorelog_eventlog.events.skills import SKILL_FILE, Skill

T = TypeVar("T", bound=Item)


def admit(context: Context, item: T, before: Item | None = None) -> T:
    """The item with the flag that it should carry. `before` is the version that it replaces."""
    refuse_erased(context.actor, context.fingerprints, item, before)
    written_here = context.actor in ("user", *MODELS)
    if written_here and not context.settings.agent.scan_on_write:
        return item
    flag = threat(_without_passed_files(item, before))
    if flag and before and before.flag == flag and not scan(_new_lines(before, item)):
        return item.with_fields(flag=flag, cleared=before.cleared)
    if flag and written_here:
        raise Error("unsafe", phrase("Refused by the scanner ({flag}).", flag=flag), explain(flag), category=flag)
    return item.with_fields(flag=flag, cleared=False)


def threat(item: Item) -> str:
    """A credential comes before any other threat, since only that flag keeps an item off other machines."""
    flag = next(filter(None, map(scan, _readable(item))), "")
    return "credential" if flag and any(map(has_credential, _readable(item))) else flag


def flagged_line(item: Item, width: int = 200) -> tuple[str, str] | None:
    """Where the scanner's finding ends, and that line without its secrets. None if it no longer finds it."""
    names = [f"{path}, " for path, file in item.files.items() if not file.binary] if isinstance(item, Skill) else []

    def is_flagged(text: str) -> bool:
        return has_credential(text) if item.flag == "credential" else scan(text) == item.flag

    index, text = next(((i, text) for i, text in enumerate(_readable(item)) if is_flagged(text)), (0, ""))
    if not text:
        return None
    lines = text.split("\n")
    number = bisect_left(range(len(lines) - 1), True, key=lambda last: is_flagged("\n".join(lines[: last + 1])))
    line = redact(lines[number]).strip()
    if len(line) > width:
        end = min(len(line), bisect_left(range(len(line)), True, key=lambda end: is_flagged(line[:end])) + width // 4)
        line = f"…{line[max(0, end - width) : end]}…"
    return f"{names[index] if names else ''}line {number + 1}", line


def clear(context: Context, item: Item) -> list[NewEvent]:
    """A person passes what the scanner flagged."""
    context.require_person("clear a flag")
    return [NewEvent(f"{item.NOUN}.cleared", item.with_fields(cleared=True))] if item.held else []


def _without_passed_files(item: Item, before: Item | None) -> Item:
    """Support files can be large, so an edit does not scan again those that were taken without a flag."""
    if not (isinstance(item, Skill) and isinstance(before, Skill)) or before.flag:
        return item
    files = {path: file for path, file in item.files.items() if path == SKILL_FILE or file != before.files.get(path)}
    return item.with_fields(files=files)


def _readable(item: Item) -> Iterator[str]:
    if isinstance(item, Skill):
        return (file.text.removeprefix("\ufeff") for file in item.files.values() if not file.binary)
    return item.words()


def _new_lines(before: Item, after: Item) -> str:
    old = {line for text in _readable(before) for line in text.split("\n")}
    return "\n".join(line for text in _readable(after) for line in text.split("\n") if line not in old)
