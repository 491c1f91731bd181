"""Codex: hooks in hooks.json, the MCP server in config.toml, and skills in ~/.agents/skills."""

import os
import re
import tomllib
from difflib import SequenceMatcher
from pathlib import Path
from typing import Any

from lorelog.adapters.hook.conversation import MCP_SERVER
from lorelog.adapters.hook.events import MAX_CONTEXT
from lorelog.adapters.shared import hooked
from lorelog.adapters.shared.harness import FileEdit, Harness, Place, Setup, no_handshake
from lorelog.adapters.shared.rewrites import MAX_BYTES
from lorelog.core.settings.files import SkillRoot
from lorelog.core.textfile import read_text
from lorelog_eventlog.error import Error

_SKILLS = ".agents/skills"
_SERVERS = "mcp_servers"
_OMIT = "omit_tools_from"  # left among the deferred tools, ours would have to be searched for
# Codex gives a server one second, and then starts without its tools. With `required`, a broken one would stop Codex.
_GRACE = "mcp_optional_startup_grace_ms"
_GRACE_LINE = f"{_GRACE} = 10000  # so that lorelog's tools are in the first request\n"
_TRUST = "Codex skips a hook until you trust it: start Codex, run /hooks, and trust lorelog's."


def _setup(place: Place) -> Setup:
    return Setup(
        edits=[_hook(place).edit(place.home / "hooks.json", hooked.EVENTS), _server(place)],
        skill_roots=[SkillRoot(str(Path.home() / _SKILLS), "codex", _SKILLS, adopt=True)],
        notes=[_TRUST, *hooked.history_note("codex", place.home / "sessions")],
    )


def _hook(place: Place) -> hooked.Hook:
    # Codex counts a token for every four bytes, and its default of 2,500 is too few for memory in Chinese.
    options = {"additionalContextLimit": MAX_CONTEXT}
    return hooked.Hook(place, "codex", powershell=os.name == "nt", context_options=options)


def _server(place: Place) -> FileEdit:
    path = place.home / "config.toml"

    def add(text: str) -> str:
        old = _table(text, path, _SERVERS).get(MCP_SERVER)
        wanted = hooked.server(place) | ({} if isinstance(old, dict) and _OMIT in old else {_OMIT: ["deferred"]})
        if isinstance(old, dict) and old | wanted == old:
            return text
        import tomlkit  # only now, as `lorelog status` comes this far

        document: Any = tomlkit.parse(text)
        if old is None and not isinstance(document.get(_SERVERS), tomlkit.items.InlineTable):
            gap = "" if not text else "\n" if text.endswith("\n") else "\n\n"
            return _same_but_for_us(text, text + gap + tomlkit.dumps({_SERVERS: {MCP_SERVER: wanted}}), path)
        if isinstance(old, dict):
            document[_SERVERS][MCP_SERVER].update(wanted)
        else:
            document[_SERVERS][MCP_SERVER] = wanted
        return _same_but_for_us(text, tomlkit.dumps(document), path)

    def remove(text: str) -> str:
        if not hooked.serves(_table(text, path, _SERVERS).get(MCP_SERVER), place):
            return text
        import tomlkit

        text = text.replace(_GRACE_LINE, "", 1)
        document: Any = tomlkit.parse(text)
        del document[_SERVERS][MCP_SERVER]
        result = _with_comments_of(text, tomlkit.dumps(document))
        return _same_but_for_us(text, result if result.strip() else "", path)

    def add_with_grace(text: str) -> str:
        text = add(text)
        if _GRACE in _parsed(text, path):
            return text
        return re.sub(r"\A(?:#.*\n)*", lambda heading: heading[0] + _GRACE_LINE, text)  # it must precede every table

    return FileEdit(path, add_with_grace, remove)


def _with_comments_of(old: str, new: str) -> str:
    """tomlkit takes the comments above a table for part of the one before, and deletes them with that."""
    before, after = old.splitlines(keepends=True), new.splitlines(keepends=True)
    lines = []
    for change, start, stop, new_start, new_stop in SequenceMatcher(None, before, after).get_opcodes():
        lines += [line for line in before[start:stop] if change != "equal" and line.lstrip().startswith("#")]
        lines += after[new_start:new_stop]
    return "".join(lines)


def _parsed(text: str, path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as failure:
        raise Error("bad-config", f"{path} is not valid TOML: {failure}.", "Correct it, then try again.") from None


def _table(text: str, path: Path, name: str) -> dict[str, Any]:
    if not isinstance(table := _parsed(text, path).get(name, {}), dict):
        raise Error("bad-config", f"In {path}, {name} is not a table.", "Correct it, then try again.")
    return table


def _same_but_for_us(old: str, new: str, path: Path) -> str:
    def rest(text: str) -> dict[str, Any]:
        return _parsed(text, path) | {_SERVERS: _table(text, path, _SERVERS) | {MCP_SERVER: None}}

    if rest(old) != rest(new):
        hint = f"Write each server as a table of its own, such as [{_SERVERS}.name]."
        raise Error("bad-config", f"{path} cannot be edited without changing other settings.", hint)
    return new


def _check(place: Place) -> None:
    path = place.home / "config.toml"
    features = _table(read_text(path, MAX_BYTES), path, "features")
    if features.get("hooks", features.get("codex_hooks")) is False:
        raise no_handshake(f"Hooks are switched off under [features] in {path}.", "Remove that setting.")
    hooked.check_server(place)


HARNESS = Harness(
    title="Codex",
    setup=_setup,
    adopt=lambda store, place: hooked.adopt_skills(store, Path.home() / _SKILLS),
    handshake=lambda place: _hook(place).handshake(),
    check=_check,
)
