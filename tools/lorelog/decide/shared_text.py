"""A project's notes, lessons, recipes and rules as the Markdown that a team commits, and back."""

import json
import re
from collections.abc import Mapping
from datetime import UTC, datetime

from lorelog.core.times import to_deadline
from lorelog.decide import lessons, notes, rules
from lorelog.text.checks import brief, checked
from lorelog_eventlog.error import Error
from lorelog_eventlog.events.lessons import Lesson, Recipe
from lorelog_eventlog.events.notes import Note
from lorelog_eventlog.events.rules import Call, Rule
from lorelog_projections.calls import ANY_ARGUMENTS

Shared = Note | Lesson | Recipe | Rule

FOLDERS: dict[str, type[Shared]] = {"notes": Note, "lessons": Lesson, "recipes": Recipe, "rules": Rule}
# Only these headings divide a file. What comes before them is a note's text, or the title.
_SECTIONS: dict[type[Shared], tuple[str, ...]] = {
    Note: ("expires",),
    Lesson: ("mistake", "prevention", "scope", "keywords", "trigger"),
    Recipe: ("problem", "solution", "scope", "keywords"),
    Rule: ("tool", "command", "arguments", "mode", "reason"),
}
_CONFLICT = re.compile(r"^(?:<{7}|>{7})(?: |$)")
_HOME = re.compile(r"(?<![\w.~-])(?:/(?:home|Users)/|[A-Za-z]:\\+Users\\+)[\w.-]*\w")


def file_name(item: Shared, paths: Mapping[str, str]) -> str:
    words = re.findall(r"[a-z0-9]+", portable(item.label, paths).lower())
    return f"{item.NOUN}s/{'-'.join([*(word[:12] for word in words[:6]), name_ending(item)])}"


def name_ending(item: Shared) -> str:
    """The piece of the id keeps two teammates from choosing one name."""
    return f"{item.id[:6]}.md"


def portable(text: str, paths: Mapping[str, str]) -> str:
    """With what `paths` gives for each of this machine's folders, and ~ for any home folder."""
    for path in sorted(paths, key=len, reverse=True):
        if path in text:
            text = re.sub(rf"(?<![\w.~-]){re.escape(path)}(?![\w-]|\.\w)", paths[path], text)
    return _HOME.sub("~", text)


def render(item: Shared, paths: Mapping[str, str]) -> str:
    """Holds nothing of who wrote it or when, so equal items give equal bytes in every store."""
    kind, values = type(item), _values(item)
    opening = "" if isinstance(item, Rule) else item.text if isinstance(item, Note) else f"# {item.title}"
    parts = [_escaped(kind, opening)]
    parts += [f"## {name.title()}\n{_escaped(kind, values[name])}" for name in _SECTIONS[kind] if values[name]]
    return portable("\n\n".join(filter(None, parts)), paths) + "\n"


def shared_fields(item: Shared) -> tuple[str, ...]:
    """Those that its file gives."""
    if isinstance(item, Rule):
        return "call", "by_words", "mode", "reason", "automatic"
    return "text" if isinstance(item, Note) else "title", *_SECTIONS[type(item)]


def _values(item: Shared) -> dict[str, str]:
    if isinstance(item, Note):
        return {"expires": "" if item.expires is None else datetime.fromtimestamp(item.expires / 1000, UTC).isoformat()}
    if isinstance(item, Rule):
        is_exact = not item.by_words and item.call.arguments != ANY_ARGUMENTS
        arguments = item.call.arguments if is_exact else ""
        call = {"tool": item.call.tool, "command": item.command, "arguments": arguments}
        return call | {"mode": item.mode or "", "reason": item.reason}
    return item.fields()


def parse(kind: type[Shared], text: str, project: str, now: int) -> Shared:
    """The item that a file describes, within the limits of one that is written here."""
    if any(map(_CONFLICT.match, _lines(text))):
        raise Error("bad-format", "It holds the marks of a merge conflict.", "Resolve the conflict first.")
    found = _divided(kind, text)
    opening = found.pop("")
    if kind is Note:
        expires = to_deadline(found["expires"], now) if found.get("expires") else None
        return Note(text=notes.checked_text(opening), project=project, expires=expires)
    title, _, stray = ("", "", opening) if kind is Rule else opening.partition("\n")
    if stray.strip():
        hint = f"Put it under one of {', '.join(f'## {name.title()}' for name in _SECTIONS[kind])}."
        raise Error("bad-format", f"{brief(stray.strip())!r} is under no heading that a {kind.NOUN} has.", hint)
    if kind is Rule:
        return _rule(found, project)
    blank = Lesson(title="", prevention="") if kind is Lesson else Recipe(title="", solution="")
    return lessons.tidy(blank.with_fields(title=re.sub(r"^#+ ", "", title), project=project, **found))


def _rule(found: dict[str, str], project: str) -> Rule:
    if (mode := found.get("mode", "").lower() or None) not in (None, "warn", "deny"):
        raise Error("bad-format", f"{brief(found['mode'])!r} is not a mode.", "Use warn or deny.")
    try:
        arguments = json.loads(found["arguments"]) if found.get("arguments") else found.get("command") or None
    except (ValueError, RecursionError):
        raise Error("bad-format", "Its arguments are not JSON.", "Give a shell's under ## Command.") from None
    reason = checked(found.get("reason", ""), "reason", rules.MAX_REASON)
    rule = Rule(call=Call(tool="", arguments=""), reason=reason, project=project).with_fields(mode=mode)
    tool = found.get("tool") or ("bash" if found.get("command") else "")
    return rules.aimed(rule, tool, arguments, exact=bool(found.get("arguments")))


def _divided(kind: type[Shared], text: str) -> dict[str, str]:
    lines: dict[str, list[str]] = {(section := ""): []}
    for line in _lines(text):
        if not (heading := _heading(kind, line)):
            lines[section].append(line.removeprefix("\\") if _is_markup(kind, line) else line)
        elif (section := heading) in lines:
            raise Error("bad-format", f"It has the heading {line!r} twice.", "Keep one.")
        else:
            lines[section] = []
    return {name: "\n".join(body).strip() for name, body in lines.items()}


def _heading(kind: type[Shared], line: str) -> str:
    name = line.lstrip("# ").rstrip("#: ").lower()
    return name if line.lstrip(" ").startswith("##") and name in _SECTIONS[kind] else ""


def _is_markup(kind: type[Shared], line: str) -> bool:
    """Such a line of an item's own text is written behind a backslash."""
    bare = line.lstrip("\\")
    return bool(_heading(kind, bare) or _CONFLICT.match(bare))


def _escaped(kind: type[Shared], text: str) -> str:
    return "\n".join(f"\\{line}" if _is_markup(kind, line) else line for line in _lines(text.strip()))


def _lines(text: str) -> list[str]:
    """Without the differences that editors and pasting make."""
    return [line.rstrip() for line in re.split(r"\r\n?|\n", text.replace("\xa0", " "))]
