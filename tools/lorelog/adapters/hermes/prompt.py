"""Corrects the memory blocks of Hermes's system prompt, which it renders from the files and then never changes."""

import re
from collections.abc import Callable
from typing import Any

from lorelog.agent.session import Session
from lorelog.decide import erased
from lorelog.decide.context import MODELS
from lorelog.decide.scanner import scan
from lorelog_eventlog.events.memory import Entry, Target
from lorelog_projections import history, memory_file
from lorelog_projections.erased import all_fingerprints
from lorelog_projections.state import State

Edit = Callable[[str], str]

_HEADING = re.compile(r"═{46}\n(MEMORY|USER PROFILE) \([^\n]*— ([\d,]{1,12})/[\d,]+ chars\]\n═{46}\n")
_BLOCKED = re.compile(r"\[BLOCKED: \w+\.md entry contained threat pattern\(s\): [\w, ]+\. Removed [\w ;()=,']+\.\]")


def edited(request: dict[str, Any], edit: Edit) -> dict[str, Any]:
    """A request with its system prompt edited, in the chat, Responses, Anthropic or Bedrock format."""
    request = request | {key: _edited(request[key], edit) for key in ("system", "instructions") if key in request}
    messages = request.get("messages")
    if messages and messages[0].get("role") in ("system", "developer"):
        request["messages"] = [_edited(messages[0], edit), *messages[1:]]
    return request


def corrected(session: Session, hidden: Callable[[str], str], given: set[tuple[str, str]], text: str) -> str:
    """Without the entries that are held, or that have since been taken back. Otherwise the very same text.

    The target and the text of each entry that stays are added to `given`.
    """
    parts, done = [], 0
    while heading := _HEADING.search(text, done):
        end = heading.end() + int(heading[2].replace(",", ""))
        block = text[heading.end() : end]
        shown = memory_file.parse(block)
        target: Target = "memory" if heading[1] == "MEMORY" else "user"
        standing = _standing(session, target, shown)
        kept = [entry for entry in standing if entry in shown or not hidden(entry)]
        given.update((target, entry) for entry in kept)
        parts += [text[done : heading.end()], block if kept == shown else memory_file.DELIMITER.join(kept)]
        done = end
    return "".join([*parts, text[done:]])


def _edited(value: Any, edit: Edit) -> Any:
    if isinstance(value, list):
        return [_edited(part, edit) for part in value]
    if isinstance(value, dict):
        return value | {key: _edited(value[key], edit) for key in ("content", "text") if key in value}
    return edit(value) if isinstance(value, str) else value


def _standing(session: Session, target: Target, shown: list[str]) -> list[str]:
    with session.fail_open("hermes request"), session.writer.read() as state:
        live = {entry.text: entry for entry in state.entries(target)}
        entries = [live.get(text) or _in_place_of(state, target, text) for text in shown]
        return [entry.text for entry in entries if entry and not entry.held]
    return [text for text in shown if _passes(text)]  # the scanner needs no store


def _in_place_of(state: State, target: Target, text: str) -> Entry | None:
    """For a text that is not live. What a model has changed stays as it was, so that the prompt's cache holds."""
    unknown = Entry(target=target, text=text)
    versions = [version for version in state.ever(Entry, unknown.key) if version.text == text]
    if not versions:
        return unknown if _passes(text) and not erased.found(all_fingerprints(state.db), text) else None
    old = max(versions, key=lambda version: version.at)
    if history.last_change(state.db, old.id, state.pos).actor in MODELS:
        return old
    now = state.get(old.id)
    return now if isinstance(now, Entry) else None


def _passes(text: str) -> bool:
    return bool(_BLOCKED.fullmatch(text)) or not scan(text)
