"""Claude Code: hooks in settings.json, the MCP server in .claude.json, and skills in its own root."""

import os
from pathlib import Path

from lorelog.adapters.claude_code.skill_rules import HOME_VARIABLE
from lorelog.adapters.hook.conversation import MCP_SERVER
from lorelog.adapters.shared import hooked, json_text
from lorelog.adapters.shared.harness import FileEdit, Harness, Place, Setup, no_handshake
from lorelog.adapters.shared.json_text import Members
from lorelog.adapters.shared.rewrites import MAX_BYTES
from lorelog.core.settings.files import SkillRoot
from lorelog.core.textfile import read_text
from lorelog.importers.report import Report
from lorelog.store import Store


def _setup(place: Place) -> Setup:
    hooks = _hook(place).edit(place.home / "settings.json", (*hooked.EVENTS, "PostToolUseFailure"))
    return Setup(
        edits=[hooks, _server(place)],
        skill_roots=[SkillRoot(str(place.home / "skills"), "claude-code", ".claude/skills", adopt=True)],
        notes=["Restart Claude Code to load the hooks.", *hooked.history_note("claude-code", place.home / "projects")],
    )


def _hook(place: Place) -> hooked.Hook:
    return hooked.Hook(place, "claude-code", direct=os.name == "nt")  # Windows may have no sh


def _server(place: Place) -> FileEdit:
    beside_home = place.home == Path.home() / ".claude" and not os.environ.get(HOME_VARIABLE, "").strip()
    path = (place.home.parent if beside_home else place.home) / ".claude.json"

    def add(servers: Members) -> Members:
        old = servers.get(MCP_SERVER)
        # Without alwaysLoad, it would not wait for the server, and the model would have to search for our tools.
        entry = {"type": "stdio"} | hooked.server(place)
        return servers | {MCP_SERVER: entry | {"alwaysLoad": True} | (old if isinstance(old, dict) else {}) | entry}

    def remove(servers: Members) -> Members:
        return {name: entry for name, entry in servers.items() if name != MCP_SERVER or not hooked.serves(entry, place)}

    return FileEdit(
        path,
        add=lambda text: json_text.edited(text, path, "mcpServers", add),
        remove=lambda text: json_text.edited(text, path, "mcpServers", remove),
    )


def _adopt(store: Store, place: Place) -> Report:
    report = hooked.adopt_skills(store, place.home / "skills")
    if any(place.home.glob("projects/*/memory/*.md")):
        report.notes.append(
            "Claude Code's auto memory was left alone, and it goes on reading and writing it, outside the log. "
            "`lorelog import notes` makes notes of it for your other agents."
        )
    return report


def _check(place: Place) -> None:
    path = place.home / "settings.json"
    if json_text.parsed(read_text(path, MAX_BYTES), path).get("disableAllHooks"):
        raise no_handshake(f"No hook runs while disableAllHooks is set in {path}.", "Remove that setting.")
    hooked.check_server(place)


HARNESS = Harness(
    title="Claude Code",
    setup=_setup,
    adopt=_adopt,
    handshake=lambda place: _hook(place).handshake(),
    check=_check,
)
