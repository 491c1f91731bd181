"""`lorelog show`: what a change did, where it came from, and how far it spread."""

import shlex
from contextlib import suppress

import lorelog
from lorelog.cli import render
from lorelog.cli.common import COMMON, At, Common
from lorelog.cli.output import say, table
from lorelog.decide.text import brief
from lorelog.plain import plain
from lorelog.review.reports import Evidence, Exposure
from lorelog.sync.sources import Source, source_of
from lorelog.times import ago
from lorelog_eventlog.error import Error
from lorelog_projections.history import Change

_MOST = 12  # messages or sessions on the screen; --json has them all


def show(id: str, *, at: At = None, common: Common = COMMON) -> None:
    """Show a change, or the history of an entry, skill or proposal, with its sources and the sessions that saw it.

    ID is the start of an id, a skill's name or a piece of an entry. Example: `lorelog show 3fa2`
    """
    with common.open(at) as store:
        change = _change(store, id)
        changes = [change] if change else _history(store, id)
        evidence = next(filter(None, map(store.reviews.evidence, changes)), None)
        merged = [step.after for c in changes if c.actor == "sync" for step in c.steps if step.after]
        sources = list(dict.fromkeys(filter(None, (source_of(store, item) for item in merged))))
        spread = store.reviews.spread(change or id)

        def print_all(_: object) -> None:
            for each in changes:
                render.print_change(each)
            for source in sources:
                _print_source(source)
            if evidence:
                _print_evidence(store, evidence)
            elif session := changes[0].session:
                say(("Its conversation: ", "bold"), f"lorelog read {shlex.quote(session)}")
            _print_spread(spread)

        subject = plain(change) if change else {"history": changes}
        common.emit(subject | {"evidence": evidence, "sources": sources, "spread": spread}, print_all)


def _change(store: lorelog.Store, reference: str) -> Change | None:
    try:
        return store.change(reference)
    except Error as error:
        if error.code != "not-found":
            raise
        return None


def _history(store: lorelog.Store, reference: str) -> list[Change]:
    try:
        if changes := store.history(reference):
            return changes
    except Error as error:
        if error.code != "not-found":
            raise
    hint = "`lorelog log` and `lorelog blame` list ids; give at least the first four characters of one."
    raise Error("not-found", f"No change, entry or skill matches {brief(reference)!r}.", hint)


def _print_source(source: Source) -> None:
    session = f" in session {source.session}" if source.session else ""
    reason = f": {source.reason}" if source.reason else ""
    say(
        (f"From machine {source.origin[:8]}: ", "bold"),
        render.actor(source.actor),
        f" {ago(source.time)}{session}{reason}",
    )


def _print_evidence(store: lorelog.Store, evidence: Evidence) -> None:
    say((f"Learned by {evidence.model} from: ", "bold"), f"lorelog read {shlex.quote(evidence.session)}")
    with suppress(Error):  # the session may have been forgotten
        said = store.transcripts.read(
            evidence.session, min(evidence.seqs, default=0), max(evidence.seqs, default=-1) + 1
        )
        read = [message for message in said if message.seq in evidence.seqs]
        table([(f"  {message.seq}", "dim"), message.role, brief(message.text, 100)] for message in read[:_MOST])
    if evidence.from_tools:
        items = ", ".join(item[:8] for item in evidence.from_tools)
        say(("From tool output, not from the user: ", "bold red"), items)


def _print_spread(spread: list[Exposure]) -> None:
    if spread:
        say((f"Shown to {render.count(len(spread), 'sessions')}:", "bold"))
    for exposure in sorted(spread, key=lambda exposure: not exposure.learned)[:_MOST]:
        say(
            f"  {exposure.session}",
            (f" {ago(exposure.time)}", "dim"),
            ", which went on to learn" * bool(exposure.learned),
        )
        table(
            [["    ", render.short(c.id)], brief("; ".join(s.item.label for s in c.steps), 100)]
            for c in exposure.learned
        )
    if learned := [change.id[:8] for exposure in spread for change in exposure.learned]:
        say(f"To take that back too: lorelog undo {' '.join(learned)}")
