"""What makes two tool calls the same, and whether a call concerns the log at all.

The hook asks this before and after every call, so the module imports next to nothing.
"""

import json
import re
import zlib
from typing import TYPE_CHECKING

import apsw

from lorelog_eventlog.error import Error
from lorelog_projections import triggers
from lorelog_projections.projects import KEYS, within

if TYPE_CHECKING:
    from lorelog_projections.jobs import Deed

ANY_ARGUMENTS = "*"
CHECK_LENGTH = 4
OTHER_CALLS, EDITS = 1, 2  # how much has succeeded in a session since a call failed

_COMMANDS = ("command", "cmd", "script", "code")
_TARGETS = frozenset((*_COMMANDS, "path", "file_path", "filePath", "url", "query", "sql", "pattern", "prompt"))
_SHELL_FLAGS = (["-c"], ["-lc"])
_SHELL_TOOLS = ("bash", "zsh", "pwsh", "shell", "terminal", "command")
_RUNNERS = ("sh", "cmd", "exec", "execute", "run", "execute_code", "run_code", "console", "container.exec")
_TYPED = ("input", "keystrokes", "commands")  # what else a shell's line is called
_WRITTEN = ("content", "contents", "file_text", "text", "new_string", "new_str")
_PYTHON = r"(?m)^(?:import \w|from [\w.]+ import |def \w+\(|\s*print\(|\w+ = )"
_MAX_FIELDS = 20
_EDITORS = ("edit", "write", "patch", "replace", "create_file")
_DELEGATES = ("task", "agent", "subagent", "delegate_task")
# Names in lower case, without separators.
_PATIENCE = ("timeout", "deadline", "yieldtime", "maxoutput", "runinbackground", "background", "isbackground")
_UNITS = ("", "ms", "s", "sec", "secs", "seconds", "millis", "tokens", "chars")
_TIMING = frozenset(name + unit for name in _PATIENCE for unit in _UNITS)
_REMARKS = frozenset(("description", "justification", "explanation", "rationale", "reason", "thought"))


class Attempt:
    """A call as a harness makes it, secrets and all. It is never stored in this form."""

    def __init__(self, tool: str, arguments: object) -> None:
        self.tool = _encodable(tool.strip().lower())
        self.command = ""
        self.timing: dict[str, object] = {}
        self.remarks: dict[str, object] = {}
        try:
            plain = as_data(arguments)
            self._named = self._essential(plain) if isinstance(plain, dict) else {"input": plain}
            self.arguments = canonical(self._named if isinstance(plain, dict) else plain)
        except (RecursionError, ValueError):
            raise Error("too-large", "The call's arguments are too deep or too large.", "Simplify them.") from None
        self.key = key(self.tool, self.arguments)
        if not self.command and is_shell(self.tool):
            self.command = next((text for name in _TYPED if isinstance(text := self._named.get(name), str)), "")

    @property
    def keys(self) -> tuple[str, str]:
        """What it is filed under: its key if the log holds all of it, and otherwise its check."""
        return self.key, self.key[:CHECK_LENGTH]

    @property
    def script(self) -> str:
        """The line that it gives to a shell; "" if its tool is none."""
        return _encodable(self.command) if is_shell(self.tool) and not self._is_python else ""

    @property
    def _is_python(self) -> bool:
        """Some tools run whatever `code` they are given, be it shell or Python."""
        if "code" not in self._named or any(name in self.tool for name in _SHELL_TOOLS):
            return False
        return bool(re.search("python|jupyter", self.tool) or re.search(_PYTHON, self.command))

    @property
    def _edits(self) -> bool:
        is_editor = any(verb in self.tool for verb in _EDITORS) and not re.search("todo|stdin", self.tool)
        return is_editor and self.command != "view"

    def deed(self) -> "Deed":
        from lorelog_projections.jobs import Deed

        if self.script or self._is_python:
            return Deed(self.tool, self.script, "" if self.script else _encodable(self.command))
        fields = [f"{name}={_short(name, value, self._edits)}" for name, value in self._named.items()][:_MAX_FIELDS]
        patched = re.findall(r"\\n(?:\*\*\* \w+ File:|\+\+\+) ([^\s\\]+)", self.arguments) if self._edits else ()
        fields += [f"path={path}" for path in patched][:_MAX_FIELDS]
        content = "\n".join(str(self._named.get(name, "")) for name in _WRITTEN) if self._edits else None
        return Deed(self.tool, fields=tuple(map(_encodable, fields)), content=content)

    def runs(self, command: str) -> bool:
        """Whether its line of shell runs a command that a person named."""
        from lorelog_projections.shell_match import runs

        return runs(self.script, command)

    def may_fix(self, failed: str) -> bool:
        """Whether its success may have removed the cause of an error. `failed` is the arguments of that call."""
        from lorelog_projections import shell

        if self._edits or self.tool in _DELEGATES:
            return True
        return self.command != "view" and shell.may_fix(self.command[:2000], failed)

    def _essential(self, arguments: dict[str, object]) -> dict[str, object]:
        """A description only accompanies a call that names a target. In `draw(description)` it is the call."""
        essential: dict[str, object] = {}
        targeted = not _TARGETS.isdisjoint(arguments)
        for name, value in arguments.items():
            bare = name.lower().replace("_", "").replace("-", "")
            if bare in _TIMING:
                self.timing[name] = value
            elif bare in _REMARKS and targeted:
                self.remarks[name] = value
            elif name in _COMMANDS and isinstance(value, str):
                essential[name] = self.command = value.strip()
            elif name in _COMMANDS and isinstance(value, list):
                essential[name], self.command = value, _as_line([str(word) for word in value])
            else:
                essential[name] = value
        return essential


def is_shell(tool: str) -> bool:
    """Harnesses call it bash, Bash, pwsh, terminal, shell, execute, exec_command or run_command."""
    return tool in _RUNNERS or any(part in tool for part in _SHELL_TOOLS)


def _encodable(text: str) -> str:
    """Without lone surrogates. Most texts need no copy, which matters for a huge command."""
    return text if text.isascii() else text.encode(errors="replace").decode()


def _short(name: str, value: object, edits: bool) -> str:
    """A long value, or the text of an edit, is known only by 16 bits: enough to notice that it has changed."""
    text = value if isinstance(value, str) else canonical(value)
    is_content = edits and not isinstance(value, int) and not re.search("(?i)path|file$|name|command", name)
    is_short = len(text) <= (60 if " " in text or not isinstance(value, str) else 160) and "\n" not in text
    return text if is_short and not is_content else f"#{key('', text)[:CHECK_LENGTH]}"


def _as_line(words: list[str]) -> str:
    if words[1:2] in _SHELL_FLAGS:
        return " ".join(words[2:])
    import shlex

    return shlex.join(words)


def canonical(value: object) -> str:
    return json.dumps(value, sort_keys=True, ensure_ascii=False, separators=(",", ":"))


def key(tool: str, arguments: str) -> str:
    """Narrows a search; the texts are compared afterwards."""
    return f"{zlib.crc32(f'{tool} {arguments}'.encode(errors='surrogatepass')):08x}"


def may_stop(db: apsw.Connection, tool: str, arguments: object, project: str | None, session: str = "") -> bool:
    """False if no rule, lesson or cause can stop the call. A `project` of None is any."""
    attempt = Attempt(tool, arguments)
    if candidate_rules(db, attempt, project) or triggers.due(db, attempt.script, project, session):
        return True
    if not may_concern_a_cause(db, attempt, session):
        return False
    from lorelog_projections.cause_checks import in_the_way

    return bool(in_the_way(db, attempt.deed(), project, session))


def may_concern_a_cause(db: apsw.Connection, attempt: Attempt, session: str) -> bool:
    words = json.dumps([attempt.tool, *set(re.findall(r"[\w+-]+", attempt.command[:20_000]))])
    query = """
        SELECT 1 FROM json_each(?1) CROSS JOIN meetings ON needle = value AND ended IS NULL
        WHERE instr(?2, verb) AND (job != '' OR worked != '')
        UNION ALL SELECT 1 FROM json_each(?1) CROSS JOIN meetings ON lack = value AND ended IS NULL
        UNION ALL SELECT 1 FROM session_steps WHERE session = ?3 AND imports != '' AND ?2 != '' LIMIT 1
    """
    return bool(db.execute(query, (words, attempt.script, session)).get)


def _bears_on_a_cause(db: apsw.Connection, attempt: Attempt, project: str | None, session: str) -> bool:
    if not db.execute(f"SELECT 1 FROM meetings WHERE {within(project)} LIMIT 1", (project,)).get:
        return False
    from lorelog_projections.cause_checks import findings

    return project is None or any(findings(db, attempt.deed(), project, session))


def success_matters(db: apsw.Connection, tool: str, arguments: object, project: str | None, session: str) -> bool:
    """False if the call's success would change nothing."""
    attempt = Attempt(tool, arguments)
    return bool(
        progress_made(db, attempt, session)
        or may_have_failed(db, attempt, project)
        or candidate_rules(db, attempt, project)
        or advice_followed(db, attempt, session)
        or _bears_on_a_cause(db, attempt, project, session)
    )


def candidate_rules(db: apsw.Connection, attempt: Attempt, project: str | None) -> list[str]:
    """The ids of the enabled rules that may match."""
    query = f"SELECT id FROM rules WHERE key IN (?, ?, ?) AND enabled AND coalesce(project IN {KEYS}, 1)"
    exact = [rule for (rule,) in db.execute(query, (*attempt.keys, key(attempt.tool, ANY_ARGUMENTS), project))]
    query = f"""
        SELECT id, command FROM command_rules JOIN rules USING (id)
        WHERE instr(?, program) AND enabled AND coalesce(project IN {KEYS}, 1)
    """
    named = db.execute(query, (attempt.script, project)) if attempt.script else ()
    return exact + [rule for rule, command in named if rule not in exact and attempt.runs(command)]


def may_have_failed(db: apsw.Connection, attempt: Attempt, project: str | None) -> bool:
    query = f"SELECT 1 FROM tallies WHERE key IN (?, ?) AND coalesce(project IN {KEYS}, 1) AND tool = ? LIMIT 1"
    return bool(db.execute(query, (*attempt.keys, project, attempt.tool)).get)


def progress_made(db: apsw.Connection, attempt: Attempt, session: str) -> int:
    """What the call's success means for those that failed before it in the session; 0 if that is nothing new."""
    query = """
        SELECT progress, arguments FROM session_failures JOIN tallies ON id = tally
        WHERE session = ? AND progress = ? ORDER BY pos DESC LIMIT 1
    """
    if not (failure := db.execute(query, (session, 0)).get or db.execute(query, (session, OTHER_CALLS)).get):
        return 0
    progress = EDITS if attempt.may_fix(failure[1]) else OTHER_CALLS
    return progress if progress > failure[0] else 0


def advice_followed(db: apsw.Connection, attempt: Attempt, session: str) -> list[str]:
    """What was given for this call's failure, or spells out its command, and has no hit from this session yet."""
    command = attempt.command.encode(errors="replace").decode() if " " in attempt.command else None
    query = "SELECT item FROM offers WHERE session = ? AND NOT used AND (failed IN (?, ?) OR instr(remedy, ?))"
    return [item for (item,) in db.execute(query, (session, *attempt.keys, command))]


def as_data(arguments: object) -> object:
    """A call's arguments as JSON could hold them."""
    return _plain(_parsed(arguments))


def _parsed(arguments: object) -> object:
    """Some harnesses pass the model's JSON as it came."""
    if isinstance(arguments, str):
        try:
            return json.loads(arguments or "{}")
        except ValueError:
            return arguments
    return {} if arguments is None else arguments


def _plain(value: object) -> object:
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, float):
        return int(value) if value.is_integer() else value
    if isinstance(value, list | tuple):
        return [_plain(part) for part in value]
    if items := getattr(value, "items", None):
        return {str(name): _plain(part) for name, part in items()}
    return str(value)
