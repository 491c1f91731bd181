"""`lorelog cause` and `lorelog learn`."""

from collections.abc import Sequence
from functools import cache
from typing import Annotated

from cyclopts import App, Parameter, validators

from lorelog.adapters.install.rereading import learn_by_rereading
from lorelog.cli import render
from lorelog.cli.common import COMMON, Common, Reason
from lorelog.cli.output import Line, progress, say, table
from lorelog.cli.review import history
from lorelog.core.plain import plain
from lorelog.core.times import ago
from lorelog.decide.cause_blocks import worked
from lorelog.projects import name_of, require_project
from lorelog.store import Store, writer_of
from lorelog.text.checks import brief
from lorelog_projections.causes import KnownCause

Project = Annotated[str | None, Parameter(help="Only this project: its name, or a folder in it.")]
Id = Annotated[str, Parameter(name="id", help="The start of its id, or a piece of its error.")]

_SHOWN = 20  # causes that `learn` prints

app = App(help="The errors that each project has met, and what then worked.")


@app.command(name="list")
def list_causes(*, project: Project = None, common: Common = COMMON) -> None:
    """List the causes, those most likely to come again first.

    Example: `lorelog cause list --project .`
    """
    with common.open() as store:
        causes = store.causes.list(_checked(store, project))
        nothing = "No causes yet. `lorelog learn` finds them in recorded sessions."
        common.emit(causes, lambda _: _print(store, causes) if causes else say(nothing))


@app.command
def show(reference: Id, *, project: Project = None, common: Common = COMMON) -> None:
    """Print a cause, with the sessions that met it.

    Example: `lorelog cause show xxd`
    """
    with common.open() as store:
        cause = store.causes.get(reference, _checked(store, project))
        lines = {
            "error": cause.signature,
            "project": name_of(writer_of(store), cause.project) or "none",
            "missing": cause.missing,
            "met": f"{render.count(cause.failures, 'times')}, last {ago(cause.last)}",
            "last call": f"{cause.tool} {cause.call}",
            "worked after" if cause.worked_first else "worked instead": cause.worked,
            "sessions": "\n".join(cause.session_ids),
        }
    common.emit(cause, lambda _: table([(name, "dim"), text] for name, text in lines.items() if text))


@app.command
def dismiss(reference: Id, *, project: Project = None, reason: Reason = "", common: Common = COMMON) -> None:
    """Keep a cause out of its project's prompts and checks, until you undo that.

    Example: `lorelog cause dismiss 3fa2`
    """
    with common.open() as store:
        common.emit_change(store.causes.dismiss(reference, _checked(store, project), reason=reason))


def learn(
    *,
    project: Project = None,
    dry_run: Annotated[bool, Parameter(help="Show what would be learned, and change nothing.")] = False,
    reread: Annotated[bool, Parameter(help="Take each session's calls from its harness's own history.")] = False,
    review: Annotated[bool, Parameter(help="Also say what it costs to have the review's model read them.")] = False,
    yes: Annotated[bool, Parameter(help="With --review, go ahead and spend that.")] = False,
    calls: Annotated[int | None, Parameter(help="At most so many calls.", validator=validators.Number(gte=1))] = None,
    common: Common = COMMON,
) -> int:
    """Find causes, and what worked, in the sessions that were recorded or imported.

    Example: `lorelog learn --dry-run`
    """
    with common.open() as store:
        with progress("Reading sessions") as advance:
            if reread:
                found = learn_by_rereading(store, _checked(store, project), dry_run, advance)
            else:
                found = store.causes.learn(_checked(store, project), dry_run=dry_run, progress=advance)

        def report(_: object) -> None:
            _print(store, found.causes[:_SHOWN])
            outcome = "Nothing new"
            if found.causes:
                outcome = f"{'Would learn' if dry_run else 'Learned'} {render.count(len(found.causes), 'causes')}"
            say(f"{outcome} from {render.count(found.calls, 'calls')} in {render.count(found.sessions, 'sessions')}.")
            if found.unreadable:
                say(f"Left out: {render.count(found.unreadable, 'calls')} recorded without arguments.")
            if found.unreadable and not reread:
                say("To take those from your agents' own history: lorelog learn --reread")
            if found.change:
                say(f"To take it back: lorelog undo {found.change.id[:8]}")
            elif not (found.calls or found.unreadable):
                say("`lorelog import` brings in a harness's sessions.")

        if not review:
            common.emit(found, report)
            return 0
        if not common.json:
            report(found)
        reviewed = history(store, _checked(store, project), calls, yes and not dry_run, common.json)
        common.emit(plain(found) | {"review": reviewed}, lambda _: None)
        return int(bool(reviewed["failures"]))


def _checked(store: Store, project: str | None) -> str | None:
    return project and require_project(writer_of(store), project)


def _print(store: Store, causes: Sequence[KnownCause]) -> None:
    name = cache(lambda key: name_of(writer_of(store), key) or "none")
    rows: list[list[Line]] = [
        [
            render.short(cause.id),
            brief(name(cause.project), 24),
            str(cause.sessions),
            [
                brief(cause.signature, 100),
                (cause.worked and f"\n{worked(cause, 100)}", "dim"),
            ],
        ]
        for cause in causes
    ]
    table(rows, ("id", "project", "sessions", "error"))
