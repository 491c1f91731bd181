"""What installing has in common for the clients that lorelog reaches through command hooks and MCP."""

import json
import os
import re
import shlex
import shutil
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import attrs

from lorelog.adapters.hook import PATIENCE
from lorelog.adapters.hook.events import HANDSHAKE
from lorelog.adapters.shared import json_text
from lorelog.adapters.shared.harness import FileEdit, Place, no_handshake, require_sole_store, run
from lorelog.adapters.shared.json_text import Members
from lorelog.core.extras import missing_extra
from lorelog.importers.report import Report
from lorelog.store import Store, writer_of
from lorelog_eventlog.error import Error
from lorelog_eventlog.reasons import because

_WITH_CONTEXT = ("SessionStart", "SubagentStart", "UserPromptSubmit", "PreToolUse", "PostToolUse")
EVENTS = (*_WITH_CONTEXT, "Stop", "SubagentStop", "SessionEnd")

_SESSION_END_TIMEOUT = 3  # seconds; a client that is closing should not be held up
_OURS = re.compile(r"(?s).*(?:lorelog-hook(?:\.exe)?|lorelog\.adapters\.hook)['\"]? '?[\w-]+'?(?: .*)?")
_HELLO = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "lorelog", "version": "0"}}


@attrs.frozen
class Hook:
    """The hook's command line, which a client hands to a shell unless it is `direct`."""

    place: Place
    client: str
    powershell: bool = False
    direct: bool = False
    context_options: Mapping[str, object] = attrs.Factory(dict)  # for the handlers that may answer with context

    @property
    def words(self) -> list[str]:
        program = _program(self.place, "lorelog-hook", "lorelog.adapters.hook")
        return [*program, self.client, "--store", str(self.place.store)]

    @property
    def command(self) -> str:
        return ("& " if self.powershell else "") + self._join(self.words)

    def edit(self, path: Path, events: Sequence[str]) -> FileEdit:
        return FileEdit(
            path,
            add=lambda text: json_text.edited(
                text, path, "hooks", lambda old: self._added(_checked(old, path), events)
            ),
            remove=lambda text: json_text.edited(text, path, "hooks", lambda old: self._removed(_checked(old, path))),
        )

    def handshake(self) -> None:
        """Of the hook, as the client runs it, and then of the MCP server."""
        shell = ["powershell", "-NoProfile", "-Command"] if self.powershell else ["sh", "-c"]
        words = self.words if self.direct else [*shell, self.command]
        said = run(words, json.dumps({"hook_event_name": HANDSHAKE, "session_id": "handshake"}))
        if cause := _reply(said).get("error"):
            raise no_handshake(f"The hook cannot use the store. {cause}")
        if _reply(said).get("store") != str(self.place.store):
            raise no_handshake(f"`{self.command}` gave no answer; `lorelog status` may say why.")
        entry, request = server(self.place), {"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": _HELLO}
        if "result" not in _reply(run([entry["command"], *entry["args"]], json.dumps(request) + "\n")):
            raise no_handshake("The hook answers, but the MCP server does not.")

    def _handler(self, event: str) -> Members:
        timeout = _SESSION_END_TIMEOUT if event == "SessionEnd" else PATIENCE + 2
        handler = {"type": "command", "command": self.command, "timeout": timeout}
        if self.direct:
            handler |= {"command": self.words[0], "args": self.words[1:]}
        return handler | dict(self.context_options if event in _WITH_CONTEXT else {})

    def _join(self, words: Sequence[str]) -> str:
        if self.powershell:
            return " ".join("'" + re.sub("['‘’‚‛]", r"\g<0>\g<0>", word) + "'" for word in words)
        return shlex.join(words)

    def _added(self, hooks: Members, events: Sequence[str]) -> Members:
        """A handler that is right stays as and where it is, for Codex asks the user to trust each one that changes."""
        stale = [command for command in _commands(hooks) if _OURS.fullmatch(command) and command != self.command]
        for command in stale:
            self._require_no_other_store(command)
        result = _without(hooks, stale)
        for event in events:
            if self.command not in _commands({event: result.get(event, [])}):
                result[event] = [*result.get(event, []), {"hooks": [self._handler(event)]}]
        return result

    def _require_no_other_store(self, command: str) -> None:
        with suppress(ValueError):  # it was edited by hand
            *_, option, store = shlex.split(command)
            if option == "--store":
                require_sole_store(self.place, self.client, store)

    def _removed(self, hooks: Members) -> Members:
        ending = " " + self._join(["--store", str(self.place.store)])
        return _without(hooks, [one for one in _commands(hooks) if _OURS.fullmatch(one) and one.endswith(ending)])


def server(place: Place) -> Members:
    """The MCP server's entry. No shell is involved."""
    command, *words = _program(place, "lorelog", "lorelog")
    return {"command": command, "args": [*words, "mcp", "--no-memory", "--store", str(place.store)]}


def serves(entry: Any, place: Place) -> bool:
    """Whether an entry is the server of this store."""
    return isinstance(entry, dict) and isinstance(words := entry.get("args"), list) and str(place.store) in words


def check_server(place: Place) -> None:
    """Only this interpreter can be asked without running anything."""
    if place.python == Path(sys.executable) and not find_spec("mcp"):
        raise missing_extra("mcp", "The server of the agent's tools")


def adopt_skills(store: Store, root: Path) -> Report:
    from lorelog.importers.common import bring_in, read_skills

    report = Report()
    if skills := read_skills(root, False, "utf-8", report):
        bring_in(writer_of(store), {}, skills, because("imported", source=root), report)
    return report


def history_note(client: str, folder: Path) -> list[str]:
    command = shlex.join(["lorelog", "import", client, os.fspath(folder)])
    return [f"To search earlier conversations and learn from them, run: {command}"] if folder.is_dir() else []


def _program(place: Place, script: str, module: str) -> list[str]:
    """-P keeps a project's own files from being imported in place of lorelog's."""
    found = shutil.which(script, path=place.python.parent)
    return [found] if found else [str(place.python), "-P", "-m", module]


def _reply(said: str) -> Members:
    try:
        return dict(json.loads(said.partition("\n")[0]))
    except (ValueError, TypeError):
        return {}


def _checked(hooks: Members, path: Path) -> Members:
    for event, groups in hooks.items():
        if event in (*EVENTS, "PostToolUseFailure") and not isinstance(groups, list):
            raise Error("bad-config", f"In {path}, hooks.{event} is not a list.", "Correct it, then try again.")
    return hooks


def _handlers(group: Any) -> list[Any]:
    return group["hooks"] if isinstance(group, dict) and isinstance(group.get("hooks"), list) else []


def _command(handler: Any) -> str:
    if not isinstance(handler, dict):
        return ""
    command, words = str(handler.get("command", "")), handler.get("args")
    return shlex.join([command, *map(str, words)]) if isinstance(words, list) else command


def _commands(hooks: Members) -> Iterator[str]:
    for groups in hooks.values():
        for group in groups if isinstance(groups, list) else ():
            yield from map(_command, _handlers(group))


def _without(hooks: Members, commands: Sequence[str]) -> Members:
    """Groups and events go only if that leaves them empty."""

    def rest(group: Any) -> list[Any]:
        kept = [handler for handler in _handlers(group) if _command(handler) not in commands]
        return [group] if kept == _handlers(group) else [group | {"hooks": kept}] if kept else []

    result = dict(hooks)
    for event, groups in hooks.items():
        if isinstance(groups, list) and groups:
            result[event] = [kept for group in groups for kept in rest(group)]
            if not result[event]:
                del result[event]
    return result
