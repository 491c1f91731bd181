"""`lorelog memory`."""

import json
import sys

from cyclopts import App

from lorelog.cli import render
from lorelog.cli.common import COMMON, At, Common, Reason
from lorelog.cli.output import say, table, warn
from lorelog.decide.memory import dropped_text
from lorelog_eventlog.error import Error
from lorelog_eventlog.events.memory import TARGETS, Target
from lorelog_projections.memory_file import NAMES

MAX_BATCH = 5_000_000

app = App(help="The entries of MEMORY.md and USER.md.")


@app.command(name="list")
def list_entries(*, target: Target | None = None, at: At = None, common: Common = COMMON) -> None:
    """List the entries, and how full each file is.

    Example: `lorelog memory list --at yesterday`
    """
    with common.open(at) as store:
        files = {name: (store.memory.usage(name), store.memory.entries(name)) for name in TARGETS}
    chosen = [target] if target else TARGETS

    def show(_: object) -> None:
        for name in chosen:
            usage, entries = files[name]
            say((f"{NAMES[name]:10}", "bold"), *render.usage_bar(usage))
            table([["  ", render.short(e.id)], render.actor(e.actor), [*render.held(e), e.text]] for e in entries)

    common.emit([entry for name in chosen for entry in files[name][1]], show)


@app.command
def add(text: str, *, target: Target = "memory", reason: Reason = "", common: Common = COMMON) -> None:
    """Add an entry.

    Example: `lorelog memory add "Prefers short answers." --target user`
    """
    with common.open() as store:
        common.emit_change(store.memory.add(text, target, reason=reason), "That entry is already there.")


@app.command
def replace(old: str, text: str, *, target: Target | None = None, reason: Reason = "", common: Common = COMMON) -> None:
    """Replace the whole entry that OLD picks by id, whole text or unique substring.

    Example: `lorelog memory replace pnpm "Builds use bun."`
    """
    with common.open() as store:
        change = store.memory.replace(old, text, target, reason=reason)
    common.emit_change(change)
    if change and (warning := dropped_text(change.steps[0], old)):
        warn(("warning: ", "bold yellow"), warning, f"\nTo take it back: lorelog undo {change.id[:8]}")


@app.command
def remove(old: str, *, target: Target | None = None, reason: Reason = "", common: Common = COMMON) -> None:
    """Remove the entry that OLD picks by id, whole text or unique substring.

    Example: `lorelog memory remove bun`
    """
    with common.open() as store:
        common.emit_change(store.memory.remove(old, target, reason=reason))


@app.command
def batch(*, target: Target | None = None, reason: Reason = "", common: Common = COMMON) -> None:
    """Apply a JSON list of operations from standard input, all or none.

    Example: `echo '[{"action": "remove", "old_text": "bun"}, {"action": "add", "content": "Use make."}]' |
    lorelog memory batch`
    """
    try:
        operations = json.loads(sys.stdin.buffer.read(MAX_BATCH))
    except (ValueError, RecursionError) as failure:
        hint = f"Send at most {MAX_BATCH:,} bytes; `lorelog memory batch --help` has an example."
        raise Error("bad-argument", f"The batch is not valid JSON: {failure}.", hint) from None
    with common.open() as store:
        listed = operations if isinstance(operations, list) else [operations]
        common.emit_change(store.memory.batch(listed, target, reason=reason))


@app.command
def clear(old: str, *, target: Target | None = None, reason: Reason = "", common: Common = COMMON) -> None:
    """Let an entry that the scanner holds back into prompts.

    Example: `lorelog memory clear 3fa2`
    """
    with common.open() as store:
        common.emit_change(store.memory.clear(old, target, reason=reason), "That entry is not held.")
