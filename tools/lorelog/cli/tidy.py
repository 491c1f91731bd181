"""`lorelog tidy` and `lorelog embed`."""

from typing import Annotated

from cyclopts import Parameter

from lorelog.cli import render
from lorelog.cli.common import COMMON, Common
from lorelog.cli.output import say, warn
from lorelog.projects import name_of
from lorelog.review.tidying import Tidied
from lorelog.store import writer_of
from lorelog.writer import Writer
from lorelog_eventlog.events.notes import Note

_VERBS = {"expired": "retire", "contradicted": "retire", "duplicate": "merge", "one project": "move", "stale": "move"}


def tidy(
    *,
    no_model: Annotated[bool, Parameter(help="Do not ask the review's model for contradictions.")] = False,
    common: Common = COMMON,
) -> int:
    """Propose to merge near-duplicates, retire what has expired, and move entries out of MEMORY.md into notes.

    Nothing changes until you approve. Exits 1 if the model could not read everything.

    Example: `lorelog tidy`
    """
    with common.open() as store:
        tidied = store.tidy(False if no_model else None)
        common.emit(tidied, lambda tidied: _print(writer_of(store), tidied))
    return int(bool(tidied.problems))


def _print(writer: Writer, tidied: Tidied) -> None:
    for each in tidied.findings:
        say((f"{_VERBS[each.why]} ", "bold"), render.short(each.item.id), (f" ({each.why}) ", "dim"), each.item.text)
        if _VERBS[each.why] == "move" and isinstance(note := each.instead, Note):
            place = name_of(writer, note.project) if note.project else "every project"
            say((f"  becomes a {'pinned note' if note.pinned else 'note'} for {place}", "dim"))
        elif each.instead:
            say(("  this stays: ", "dim"), each.instead.text)
    for problem in tidied.problems:
        warn(("contradictions may have been missed: ", "bold yellow"), f"{problem.message} {problem.hint}")
    if proposal := tidied.proposal:
        say(f"Nothing has changed yet. `lorelog approve {proposal.id[:8]}` does all of this, as one change.")
    else:
        say("Nothing to tidy.")


def embed(*, common: Common = COMMON) -> None:
    """Fetch the model that is set under [meaning] and make the missing vectors now, rather than in the background.

    Example: `lorelog embed`
    """
    with common.open() as store:
        common.emit({"made": store.embed()}, lambda done: say(f"Made {render.count(done['made'], 'vectors')}."))
