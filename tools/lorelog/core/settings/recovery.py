"""Reading what is sound in a config.toml that has mistakes, so that a bad line costs only that line."""

import difflib
import re
import tomllib
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any

import attrs

from lorelog_eventlog.error import phrase

MAX_PROBLEMS = 100  # with more, the file is taken to be unreadable

_NO_ENDPOINT = {
    "review.model": "",
    "compaction.provider": "",
    "compaction.model": "",
    "compaction.fallback_provider": "",
    "compaction.fallback_model": "",
}
_STRICTEST = {
    "agent.memory_tool": False,
    "agent.skill_tool": False,
    "agent.doctor_tool": False,
    "agent.log_tool": False,
    "agent.scan_on_write": True,
    "review.enabled": False,
    "review.approve_edits": True,
    "review.approve_all": True,
    "review.skill_updates": False,
    "lessons.recipe_tool": False,
    "rules.enabled": True,
    "rules.default_mode": "deny",
    "transcripts.search_tool": False,
}
_KEEPS_MOST = {
    "bookkeeping.keep_days": 0,
    "rules.max_rules": 100,
    "rules.expire_days": 365,
    "review.max_queued": 1000,
    "review.max_age_days": 365,
}
# What is set when a line that may have meant this setting is lost. The default might be looser than what it said.
CAUTIOUS: dict[str, dict[str, Any]] = {
    **{name: {name: value} for name, value in (_STRICTEST | _KEEPS_MOST).items()},
    "review.base_url": _NO_ENDPOINT,
    "review.api_key_env": _NO_ENDPOINT,
    "meaning.base_url": {"meaning.model": ""},
    "meaning.api_key_env": {"meaning.model": ""},
}

_ASSIGNS = re.compile(r"""\s*+[\w.'" -]+=""")
_UNKNOWN = object()
_NOT_TOML = "This is not valid TOML in UTF-8"

Tables = dict[str, dict[str, Any]]
Check = Callable[[Tables], str]  # what is wrong with these settings, or ""


@attrs.define
class _Setting:
    line: int
    table: str
    key: str
    value: Any = _UNKNOWN


@attrs.define
class Recovery:
    known: dict[str, list[str]]  # each table's keys
    check: Check
    max_dots: int
    tables: Tables = attrs.Factory(dict)
    problems: list[tuple[int, str]] = attrs.Factory(list)
    _cautious: dict[str, Any] = attrs.Factory(dict)

    def read(self, text: str | None) -> None:
        """None stands for a file that cannot be read at all."""
        waiting = [setting for setting in self._settings(text or "") if not self._take(setting)]
        if text is None or len(self.problems) + len(waiting) > MAX_PROBLEMS:
            for changes in CAUTIOUS.values():
                self._cautious |= changes
        for setting in waiting[:MAX_PROBLEMS]:
            if not self._take(setting):  # some settings are valid only beside a later one
                self._lose_or_trim(setting)
        self.problems.sort()
        for name, value in self._cautious.items():
            table, key = name.split(".")
            self.tables.setdefault(table, {})[key] = value

    @cached_property
    def _header(self) -> re.Pattern[str]:
        """Also a table's name that has lost its bracket, or its settings would count as those of the table above."""
        return re.compile(rf"(?i)\s*+(?:\[|[({{<]?(?:{'|'.join(self.known)})[\])}}>:\s]*+(?:#|$))")

    def _settings(self, text: str) -> Iterator[_Setting]:
        table = ""
        members: dict[str, list[dict[str, Any]]] = {}  # of each [[list.of_tables]]
        lists: list[_Setting] = []
        in_list = False
        for line, lines in _statements(text, self._header):
            if len(self.problems) > MAX_PROBLEMS:
                break
            if is_header := bool(self._header.match(lines[0])):
                table = ".".join(re.findall(r"[\w-]+", re.split(r"[#\]]", lines[0])[0]))
            data = self._parse(line, lines, table)
            if is_header:
                parent, _, key = table.partition(".")
                if in_list := key in self.known.get(parent, ()):
                    if table not in members:
                        lists.append(_Setting(line, parent, key, members.setdefault(table, [])))
                    members[table].append({})
                elif table not in self.known:
                    cause = phrase("There is no table {name!r:.80}, so its settings are not used", name=table)
                    self.problems.append((line, cause))
                elif data is None:
                    self._lose_text(line, table, lines[0].partition("]")[2])
            elif in_list:
                self._add_to_member(line, table, members[table][-1], data, lines[0])
            elif data is None:
                self._lose_text(line, table, lines[0])
            else:
                yield from _flattened(line, table, data)
        yield from lists

    def _parse(self, line: int, lines: list[str], table: str) -> dict[str, Any] | None:
        """One statement, less any of its later lines that is in the way."""
        while len(self.problems) <= MAX_PROBLEMS and all(each.count(".") <= self.max_dots for each in lines):
            try:
                data = tomllib.loads("\n".join(lines) + "\n")
                return None if "\ufffd" in repr(data) else data  # bytes that could not be decoded
            except (ValueError, RecursionError) as failure:
                found = re.search(r"at line (\d+)", str(failure))
                if not found or not 0 < (bad := int(found[1]) - 1) < len(lines) or not lines[bad]:
                    break
                self._lose_text(line + bad, table, lines[bad])
                lines[bad] = ""
        for number, lost in enumerate(lines[1:MAX_PROBLEMS], line + 1):
            if lost.partition("#")[0].strip():
                self._lose_text(number, table, lost)
        return None

    def _add_to_member(self, line: int, name: str, member: dict[str, Any], data: Any, text: str) -> None:
        """A skill root that has lost its host is given up, since its files would be laid out for another."""
        table, key = name.split(".")
        cause = _NOT_TOML if data is None else "It is set twice" if data.keys() & member.keys() else ""
        if cause := cause or self.check({table: {key: [{"path": "."} | data]}}):
            self._lose_text(line, "", text, cause)
            if difflib.get_close_matches(_first_words(text).lower(), ["host"]):
                member["path"] = None
        else:
            member |= data

    def _take(self, setting: _Setting) -> bool:
        if self._fault(setting):
            return False
        self.tables.setdefault(setting.table, {})[setting.key] = setting.value
        return True

    def _fault(self, setting: _Setting) -> str:
        if setting.key not in self.known.get(setting.table, ()):
            return phrase("There is no setting {name!r:.80}", name=f"{setting.table}.{setting.key}".strip("."))
        if setting.key in (present := self.tables.get(setting.table, {})):
            return phrase("{name} is set twice", name=f"{setting.table}.{setting.key}")
        return self.check({setting.table: present | {setting.key: setting.value}})

    def _lose_or_trim(self, setting: _Setting) -> None:
        self._lose(setting, self._fault(setting), str(setting.value))
        if isinstance(setting.value, list):
            sound = [each for each in setting.value if not self._fault(attrs.evolve(setting, value=[each]))]
            self._take(attrs.evolve(setting, value=sound))

    def _lose_text(self, line: int, table: str, text: str, cause: str = _NOT_TOML) -> None:
        self._lose(_Setting(line, table, _first_words(text)), cause, text)

    def _lose(self, setting: _Setting, cause: str, text: str) -> None:
        changes: dict[str, Any] = {}
        for name in self._suspects(setting, text):
            table, key = name.split(".")
            meant_looser = name in _STRICTEST and not self.check({table: {key: setting.value}})
            if not meant_looser or str(setting.value).lower() == str(_STRICTEST[name]).lower():
                changes |= CAUTIOUS.get(name, {})
        if changes:
            name, value = next(iter(changes.items()))
            now = str(value).lower() or phrase("not used")
            cause = phrase("{cause}. To be safe, {name} is {now} meanwhile", cause=cause, name=name, now=now)
        self._cautious |= changes
        self.problems.append((setting.line, cause))

    def _suspects(self, setting: _Setting, text: str) -> list[str]:
        """The settings that a line may have meant: the nearest key, in the nearest table if several have it."""
        table, _, key = f"{setting.table}.{setting.key}".lower().replace("-", "_").rpartition(".")
        keys = difflib.get_close_matches(key[:80], {key for keys in self.known.values() for key in keys}, 1, 0.7)
        tables = [name for name, its in self.known.items() if keys and keys[0] in its]
        tables = difflib.get_close_matches(table.strip(".")[:80], tables, 1) or tables
        names = [f"{name}.{keys[0]}" for name in tables]
        names += [name for name in CAUTIOUS if "{" in text and name.partition(".")[2] in text]  # in an inline table
        return [*names, "review.base_url"] if "://" in text else names


def _statements(text: str, header: re.Pattern[str]) -> Iterator[tuple[int, list[str]]]:
    """Each header or `key = value` with the lines that follow it, and the number of its first line."""
    start, lines = 0, [""]
    for number, line in enumerate(re.split(r"\r\n?|\n", text), 1):
        if header.match(line) or _ASSIGNS.match(line):
            yield start, lines
            start, lines = number, []
        lines.append(line)
    yield start, lines


def _flattened(line: int, table: str, data: dict[str, Any]) -> Iterator[_Setting]:
    for key, value in data.items():
        if not table and isinstance(value, dict):
            yield from _flattened(line, key or '""', value)
        else:
            yield _Setting(line, table, key, value)


def _first_words(line: str) -> str:
    """What stands where a key should."""
    found = re.search(r"[\w.-]+(?: [\w.-]+(?= *[=:]))?", line[:200].replace("\0", ""))
    return found[0].replace(" ", "_") if found else ""
