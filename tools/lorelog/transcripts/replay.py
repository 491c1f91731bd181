"""The calls that recorded sessions made, for looking back over them."""

from collections.abc import Callable, Iterator

from lorelog.writer import Writer
from lorelog_projections.search import sessions
from lorelog_projections.search.sessions import StoredMessage, Transcript

_PAGE = 1000


def past_steps(
    writer: Writer, projects: frozenset[str] | None, progress: Callable[[int, int], None] | None = None
) -> Iterator[tuple[Transcript, StoredMessage]]:
    """Session by session, the oldest first. `projects` are the keys to keep to, or None for all."""
    with writer.transcripts.reading() as db:
        listed = sessions.listed(db, -1, 0, project=projects)[::-1]
    listed.sort(key=lambda each: each.started)
    for done, transcript in enumerate(listed, 1):
        for start in range(0, transcript.messages, _PAGE):
            with writer.transcripts.reading() as db:
                number = sessions.status(db, transcript.id).number
                page = sessions.between(db, number, start, min(start + _PAGE, transcript.messages))
            yield from ((transcript, message) for message in page if message.role == "tool")
        if progress:
            progress(done, len(listed))
