"""`lorelog note`."""

from collections.abc import Sequence
from typing import Annotated

from cyclopts import App, Parameter

from lorelog.cli import render
from lorelog.cli.common import COMMON, At, Common, Full, Reason
from lorelog.cli.output import Part, say, table
from lorelog.core.plain import plain
from lorelog.core.times import ago, day
from lorelog.projects import key_of
from lorelog.store import Store, writer_of
from lorelog_eventlog.events.notes import Note
from lorelog_projections import projects

app = App(help="Facts without a limit on their number, recalled when they bear on the work.")

Project = Annotated[str | None, Parameter(help="A project's folder or name.")]
Expires = Annotated[str | None, Parameter(help="Its last day or time, a span from now such as 2w, or never.")]


@app.command(name="list")
def list_notes(*, project: Project = None, full: Full = False, at: At = None, common: Common = COMMON) -> None:
    """List all notes, or those that apply in one project.

    Example: `lorelog note list --project .`
    """
    with common.open(at) as store:
        notes = store.notes.list(project=_key(store, project))
        shown = notes if full or common.json else notes[-render.LISTED :]
        _print(common, store, shown, "No notes yet: lorelog note add TEXT")
    if more := len(notes) - len(shown):
        say((f"and {more:,} more: add --full, or use `lorelog note search WORDS`", "dim"))


@app.command
def search(*words: str, limit: int = 10, project: Project = None, at: At = None, common: Common = COMMON) -> None:
    """Find the notes that match some words, best first.

    Example: `lorelog note search staging port`
    """
    with common.open(at) as store:
        found = store.notes.search(" ".join(words), limit, project=_key(store, project))
        _print(common, store, found, "No note matches.")


@app.command
def add(
    text: str,
    *,
    project: Project = None,
    expires: Expires = None,
    pin: bool = False,
    reason: Reason = "",
    common: Common = COMMON,
) -> None:
    """Add a note, for one project or else for all.

    Example: `lorelog note add "Staging listens on port 5433." --project . --expires 4w`
    """
    with common.open() as store:
        key = key_of(writer_of(store), project, write=True, strict=True)
        change = store.notes.add(text, project=key, expires=expires, pinned=pin, reason=reason)
        common.emit_change(change, "That note is already there.")


@app.command
def replace(old: str, text: str, *, expires: Expires = None, reason: Reason = "", common: Common = COMMON) -> None:
    """Replace the whole note that OLD picks by id, whole text or unique substring.

    Example: `lorelog note replace 5433 "Staging listens on port 5434."`
    """
    with common.open() as store:
        common.emit_change(store.notes.replace(old, text, expires=expires, reason=reason))


@app.command
def remove(old: str, *, reason: Reason = "", common: Common = COMMON) -> None:
    """Remove the note that OLD picks by id, whole text or unique substring.

    Example: `lorelog note remove 5434`
    """
    with common.open() as store:
        common.emit_change(store.notes.remove(old, reason=reason))


@app.command
def pin(old: str, *, reason: Reason = "", common: Common = COMMON) -> None:
    """Put a note in the system prompt of each session in its project.

    Example: `lorelog note pin 3fa2`
    """
    with common.open() as store:
        common.emit_change(store.notes.pin(old, reason=reason), "That note is already pinned.")


@app.command
def unpin(old: str, *, reason: Reason = "", common: Common = COMMON) -> None:
    """Leave a pinned note to be recalled like the others.

    Example: `lorelog note unpin 3fa2`
    """
    with common.open() as store:
        common.emit_change(store.notes.unpin(old, reason=reason), "That note is not pinned.")


@app.command
def clear(old: str, *, reason: Reason = "", common: Common = COMMON) -> None:
    """Let a note that the scanner holds back into prompts.

    Example: `lorelog note clear 3fa2`
    """
    with common.open() as store:
        common.emit_change(store.notes.clear(old, reason=reason), "That note is not held.")


def _key(store: Store, project: str | None) -> str | None:
    return key_of(writer_of(store), project, strict=True)


def _print(common: Common, store: Store, notes: Sequence[Note], otherwise: str) -> None:
    shown, now = store.notes.last_shown(), writer_of(store).clock()
    with writer_of(store).read() as state:
        names = {key: projects.name(state.db, key) or "everywhere" for key in {note.project for note in notes}}

    def described(note: Note) -> list[Part]:
        marks = ["pinned"] if note.pinned else []
        if note.expires is not None:
            marks.append("expired" if note.has_expired(now) else f"until {day(note.expires - 1)}")
        if note.id in shown:
            marks.append(f"last shown {ago(shown[note.id])}")
        return [*render.held(note), note.text, (f" ({', '.join(marks)})" if marks else "", "dim")]

    def show(_: object) -> None:
        table([[render.short(n.id)], [(day(n.at), "dim")], names[n.project], described(n)] for n in notes)
        if not notes:
            say(otherwise)

    common.emit((plain(note) | {"last_shown": shown.get(note.id)} for note in notes), show)
