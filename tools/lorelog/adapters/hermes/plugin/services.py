"""What the child may ask of Hermes while it answers a request. A check gives its objection, or nothing."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from hermes_cli.config import load_config
from hermes_constants import get_hermes_home

from . import private

SERVICES: dict[str, Callable[..., object]] = {}

_settings = private.Private("reading Hermes's settings quickly", "load_config_readonly", "hermes_cli.config")


def service(function: Callable[..., Any]) -> Callable[..., Any]:
    SERVICES[function.__name__] = function
    return function


def setting(section: str, key: str) -> Any:
    table = (_settings() or load_config()).get(section)
    return table.get(key) if isinstance(table, dict) else None


@service
def is_on(section: str, key: str) -> bool:
    return str(setting(section, key)).strip().lower() in ("true", "on", "yes", "1", "approve", "enabled")


@service
def memory_is_on() -> bool:
    enabled = is_on("memory", "memory_enabled") or is_on("memory", "user_profile_enabled")
    return enabled and os.environ.get("HERMES_IGNORE_RULES") != "1"


@service
def hidden(texts: list[str]) -> list[str]:
    """What Hermes's scanner holds against each entry as it loads it."""
    return [", ".join(private.threats(text, scope="strict") or ()) for text in texts]


@service
def approval(section: str, summary: str, detail: str) -> dict[str, Any]:
    """What `write_approval` says of a write. It may ask the user."""
    if gate := private.approval(section, inline_summary=summary, inline_detail=detail):
        return {"refusal": gate.blocked and gate.message, "staged": not gate.allow}
    return {"refusal": None, "staged": is_on(section, "write_approval")}


@service
def find_skill(name: str) -> str | None:
    if found := private.find_skill(name):
        return str(found["path"])
    files = () if private.find_skill.function else Path(get_hermes_home(), "skills").glob("[!.]*/**/SKILL.md")
    return next((str(file.parent) for file in files if file.parent.name == name), None)


@service
def check_new_skill(name: str, category: str | None) -> object:
    return private.check_name(name) or private.check_category(category)


@service
def check_deletion(name: str, heir: str | None) -> object:
    return private.check_review("delete", name) or private.check_absorbed(name, heir) or private.check_pinned(name)


@service
def check_change(name: str, folder: str | None, action: str, path: str) -> object:
    """A skill that the same call creates has no folder yet."""
    objection = private.check_review(action, name) or private.check_path(path)
    if not objection and folder and Path(folder, path).exists():
        return private.check_was_read(name, Path(folder, path), action, path)
    return objection


@service
def check_file(path: str, text: str) -> object:
    return private.check_size(text, path) or (path == "SKILL.md" and private.check_frontmatter(text))


@service
def scan_skill(folder: str) -> object:
    return private.scan_skill(Path(folder))


@service
def patch(text: str, old: str, new: str, every: bool) -> object:
    return private.fuzzy_patch(text, old, new, every)


@service
def skill_written(name: str, action: str) -> None:
    """Hermes's curator looks after only the skills that its review made."""
    private.clear_index(clear_snapshot=True)
    if action == "delete":
        private.note_deleted(name)
    elif action != "create":
        private.note_patched(name)
    elif private.is_review():
        private.note_created(name)
