"""`lorelog show`: what a change did, where it came from, and how far it spread."""

import shlex
from contextlib import suppress

import attrs

import lorelog
from lorelog.cli import render
from lorelog.cli.common import COMMON, At, Common, Full
from lorelog.cli.output import say, table
from lorelog.cli.search import print_messages
from lorelog.core.plain import plain
from lorelog.core.times import ago
from lorelog.decide import undo
from lorelog.decide.references import require_item
from lorelog.review import reports
from lorelog.review.origins import Origins
from lorelog.review.reports import Evidence, Exposure
from lorelog.store import writer_of
from lorelog.sync.sources import Source, source_of
from lorelog.text.checks import brief
from lorelog_eventlog.error import Error
from lorelog_projections.history import Change
from lorelog_projections.search.sessions import StoredMessage

_MOST = 12  # messages or sessions on the screen; --json has them all
_LATEST = 5  # changes of an item's history
_AROUND = 2  # messages on each side of a change that was made in a conversation


def show(id: str, *, full: Full = False, at: At = None, common: Common = COMMON) -> None:
    """Show a change, or the history of an entry, skill or proposal, with its sources and the sessions that saw it.

    ID is the start of an id, a skill's name or a piece of an entry. Example: `lorelog show 3fa2`
    """
    with common.open(at) as store:
        change = _change(store, id)
        changes = [change] if change else _history(store, id)
        with writer_of(store).read() as state:
            item = "" if change else require_item(state, id)
            approvals = [each for each in changes if each.proposed_by(item)][:1]
            written = [s.after for each in approvals for s in each.steps if s.after and item in ("", s.after.id)]
            credits = list({origin.change: origin for origin in map(Origins(state).of, written)}.values())
        evidence = next(filter(None, (reports.evidence(writer_of(store), each, item) for each in changes)), None)
        merged = [step.after for c in changes if c.actor == "sync" for step in c.steps if step.after]
        sources = list(dict.fromkeys(filter(None, (source_of(writer_of(store), item) for item in merged))))
        spread = store.reviews.spread(change or id)
        quotes = change.quotes if change else list(filter(None, [store.reviews.quote(id)]))
        messages = _learned_from(store, changes[0], evidence)

        def print_all(_: object) -> None:
            shown = changes if full else changes[:_LATEST]
            for each in shown:
                render.print_change(_about(each, item) if item else each, full, render.ROWS // len(shown))
            if earlier := len(changes) - len(shown):
                say((f"and {render.count(earlier, 'earlier changes')}: lorelog show {item[:8]} --full", "dim"))
            for origin in credits[: None if full else _LATEST]:
                say(*render.credit(origin))
            for quote in quotes:
                if not any(quote in each.quotes for each in changes):  # it was approved, and the proposal has it
                    say(*render.quoted(quote))
            for source in sources:
                _print_source(source)
            if evidence:
                _print_evidence(evidence, messages)
            elif session := changes[0].session:
                _print_conversation("Its conversation", session, messages)
            _print_spread(spread)

        subject = plain(change) if change else {"history": changes}
        origins = {"evidence": evidence, "messages": messages, "sources": sources, "quotes": quotes, "origins": credits}
        common.emit(subject | origins | {"spread": spread}, print_all)


def _about(change: Change, item: str) -> Change:
    """Without what it did to other items."""
    notes = tuple(note for note in change.notes if note.kind != "source.quoted" or note.body.subject == item)
    return attrs.evolve(change, steps=undo.steps_about(change, {item}), notes=notes)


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


def _learned_from(store: lorelog.Store, change: Change, evidence: Evidence | None) -> list[StoredMessage]:
    """What a review read, or else what was said when the change was made."""
    if evidence:
        return store.reviews.messages(evidence)
    with suppress(Error):  # the session may never have been recorded, or have been forgotten
        messages = store.transcripts.read(change.session)
        then = next((place for place, said in enumerate(messages) if said.time >= change.time), len(messages))
        return messages[max(0, then - _AROUND) : then + _AROUND + 1]
    return []


def _print_source(source: Source) -> None:
    session = f" in session {source.session}" if source.session else ""
    reason = f": {source.reason}" if source.reason else ""
    say(
        (f"From machine {source.origin[:8]}: ", "bold"),
        render.actor(source.actor),
        f" {ago(source.time)}{session}{reason}",
    )


def _print_conversation(title: str, session: str, messages: list[StoredMessage]) -> None:
    place = f" --seq {messages[len(messages) // 2].seq}" if messages else ""
    say((f"{title}: ", "bold"), f"lorelog read {shlex.quote(session)}{place}")
    print_messages(messages[:_MOST], width=110)


def _print_evidence(evidence: Evidence, messages: list[StoredMessage]) -> None:
    _print_conversation(f"Learned by {evidence.model} from", evidence.session, messages)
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
            ", which went on to learn" if exposure.learned else "",
        )
        table(
            [["    ", render.short(c.id)], brief("; ".join(s.item.label for s in c.steps), 100)]
            for c in exposure.learned
        )
    if learned := [change.id[:8] for exposure in spread for change in exposure.learned]:
        say(f"To take that back too: lorelog undo {' '.join(learned)}")
