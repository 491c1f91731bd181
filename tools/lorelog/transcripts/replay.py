"""The calls that recorded sessions made, for looking back over them."""

from collections.abc import Callable, Iterator

from lorelog.decide.erased import Screen
from lorelog.writer import Writer
from lorelog_projections.erased import all_fingerprints
from lorelog_projections.search import sessions
from lorelog_projections.search.sessions import StoredMessage, Transcript

_PAGE = 1000


def past_steps(
    writer: Writer,
    projects: frozenset[str] | None,
    progress: Callable[[int, int], None] | None = None,
    originals: Writer | None = None,
) -> Iterator[tuple[Transcript, StoredMessage]]:
    """Session by session, the oldest first. `projects` are the keys to keep to, or None for all.

    `originals` holds a fresh import, whose copy of a session is read instead, less what was forgotten or erased.
    """
    with writer.transcripts.reading() as db:
        listed = sessions.listed(db, -1, 0, project=projects)[::-1]
    listed.sort(key=lambda each: each.started)
    with writer.read() as state:
        erased = Screen(all_fingerprints(state.db) if originals else [])
    for done, transcript in enumerate(listed, 1):
        source = writer
        if originals and _status(originals, transcript).described:
            source = originals if _status(writer, transcript).forgotten_until is None else writer
        yield from ((transcript, step) for step in _steps(source, transcript) if not erased.found(step.text))
        if progress:
            progress(done, len(listed))


def _steps(writer: Writer, transcript: Transcript) -> Iterator[StoredMessage]:
    status = _status(writer, transcript)
    for start in range(0, status.messages, _PAGE):
        with writer.transcripts.reading() as db:
            page = sessions.between(db, status.number, start, min(start + _PAGE, status.messages))
        yield from (message for message in page if message.role == "tool")


def _status(writer: Writer, transcript: Transcript) -> sessions.SessionStatus:
    with writer.transcripts.reading() as db:
        return sessions.status(db, transcript.id)
