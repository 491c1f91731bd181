"""The `memory` tool. It takes the arguments of the tool of that name in Hermes too."""

from functools import partial
from typing import Literal

import attrs

from lorelog.agent.advice import Adviser, Offer
from lorelog.agent.caller import Caller
from lorelog.agent.prompt import note_listed
from lorelog.agent.tool import Result, Tool, argument, refusal
from lorelog.agent.tools.outcome import outcome
from lorelog.decide import capacity, memory, note_blocks
from lorelog.decide.memory import Operation
from lorelog.files.survey import Scope
from lorelog.subjects.notes import Notes
from lorelog_eventlog.error import Error
from lorelog_eventlog.events.lessons import Offered
from lorelog_eventlog.events.memory import TARGETS, Entry, Target
from lorelog_eventlog.events.notes import Note
from lorelog_projections.history import Change
from lorelog_projections.memory_file import NAMES

_FOUND = 8
_FOUND_CHARS = 12_000


@attrs.frozen
class Step:
    action: Literal["add", "replace", "patch", "remove"] = argument("")
    content: str = argument("", "")
    old_text: str = argument("", "")


@attrs.frozen
class Arguments:
    action: Literal["add", "replace", "patch", "remove", "list", "search"] | None = argument(
        "replace swaps the whole entry", None
    )
    target: Literal["memory", "user", "project"] | None = argument(
        "user: about them; memory: true everywhere; project: only here", None
    )
    content: str = argument("The new text", "")
    old_text: str = argument("Entry id or unique piece", "")
    query: str = argument("To search notes", "")
    expires: str = argument("Last valid day", "")
    operations: tuple[Step, ...] = argument("All or none", ())
    reason: str = argument("Why", "")


def run(session: Caller, arguments: Arguments) -> Result:
    if arguments.operations:
        steps = arguments.operations
        beside = arguments.content, arguments.old_text
        if any(beside) and beside not in [(step.content, step.old_text) for step in steps]:
            raise Error("bad-argument", "Nothing was saved: one step is outside operations.", "Put them all inside it.")
    elif arguments.action == "search":
        return _search(session, arguments.query or arguments.content or arguments.old_text)
    elif arguments.action == "list":
        if arguments.target == "project":
            return _notes(session, Notes(session.writer).list(project=session.project)[::-1])
        return _with_files(session, arguments.target, outcome(session, None, "", ""), listed=True)
    elif arguments.action:
        steps = (Step(arguments.action, arguments.content, arguments.old_text),)
    else:
        raise Error("bad-argument", "Nothing was asked for.", "Give an action, or a list of operations.")
    operations = [Operation(s.action, s.content, s.old_text, arguments.target, arguments.expires) for s in steps]
    file = None if arguments.target == "project" else arguments.target
    try:
        decide = partial(memory.decide, operations=operations, project=session.project)
        change = session.commit(decide, arguments.reason)
    except Error as error:
        if arguments.target == "project" or error.code not in ("full", "ambiguous", "not-found"):
            raise
        if error.code == "not-found":
            error.hint = "Name one of these entries by its id, or search the notes."
        return _with_files(session, error.data.get("target", file), refusal(error), error.code == "not-found")
    written = [step.after for step in change.steps if isinstance(step.after, Note)] if change else []
    said = [_saved(arguments, steps, written), *_warnings(change, operations)]
    result = outcome(session, change, " ".join(said), "It is already so.") | {"notes": list(map(_plain, written))}
    if arguments.target == "project":
        return result | {"target": "project"}
    files = [step.item.target for step in change.steps if isinstance(step.item, Entry)] if change else []
    return _with_files(session, next(iter(files), file or "memory"), result, listed=False)


def _saved(arguments: Arguments, steps: tuple[Step, ...], notes: list[Note]) -> str:
    if not notes:
        return "Saved."
    overflowed = arguments.target != "project" and not arguments.expires and any(s.action == "add" for s in steps)
    named = f"{'note' if len(notes) == 1 else 'notes'} {', '.join(note.id[:8] for note in notes)}"
    saved = f"The file is full, so it was kept as {named}" if overflowed else f"Saved as {named}"
    where = "in this project" if notes[0].project else "in any project"
    said = f"{saved}, to be recalled {where} when it bears on the work."
    return f"{said} Tell the user that {capacity.TIDY}" if overflowed else said


def _search(session: Caller, query: str) -> Result:
    if not query.strip():
        raise Error("bad-argument", "There is no query.", "Give some words to look for.")
    return _notes(session, Notes(session.writer).search(query, _FOUND, project=session.project))


def _notes(session: Caller, notes: list[Note]) -> Result:
    now = session.writer.clock()
    offered = [note for note in notes if not (note.held or note.has_expired(now))]
    with session.writer.read() as state:
        corrections = note_blocks.corrections(state, session.writer.settings)
    shown = note_blocks.fitting(offered[:100], note_blocks.remarks_on(corrections), _FOUND_CHARS)
    offer = Offer(shown, note_blocks.about(corrections, shown))
    text = Adviser(session.writer).record(offer, Offered(items=(), notes=tuple(note.id for note in shown)))
    lines = [text or "No note was found."]
    if rest := len(offered) - len(shown):
        lines.append(f"{rest:,} more did not fit; search for them.")
    return {"message": "\n".join(lines), "target": "project", "notes": list(map(_plain, shown))}


def _plain(note: Note) -> dict[str, str]:
    return {"id": note.id[:8], "text": note.text}


def _warnings(change: Change | None, operations: list[Operation]) -> list[str]:
    steps = [step for step in change.steps if step.before and not step.before.held] if change else []
    pieces = [operation.old_text.strip() for operation in operations if operation.action == "replace"]
    return list(dict.fromkeys(filter(None, (memory.dropped_text(step, piece) for step in steps for piece in pieces))))


def _with_files(session: Caller, target: Target | None, result: Result, listed: bool) -> Result:
    """Add the usage and entries of one file, or of both; `listed` puts the entries into the message too."""
    targets = [target] if target else TARGETS
    with session.writer.read(Scope(TARGETS, TARGETS)) as state:
        files = [(t, capacity.usage(state, session.writer.settings, t), state.entries(t)) for t in targets]
    if listed:
        note_listed(session.writer, [entry for *_, entries in files for entry in entries if not entry.held], "tool")
    lines = [result["message"].strip()]
    for name, usage, entries in files:
        lines += [f"{NAMES[name]} is at {usage}.", capacity.listing(entries) if listed else ""]
    return result | {
        "message": "\n".join(filter(None, lines)),
        "target": targets[0],
        "usage": str(files[0][1]),
        "entries": [
            {"id": entry.id[:8], "target": entry.target, "text": entry.text}
            for _, _, entries in files
            for entry in entries
            if not entry.held
        ],
    }


TOOL = Tool(
    "memory",
    "Keep a short, lasting fact for later sessions.",
    Arguments,
    run,
    lambda settings: settings.agent.memory_tool,
)
