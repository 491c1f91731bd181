"""`lorelog explain`: what a session was shown, what was stopped, and what it learned."""

import shlex
from itertools import groupby
from operator import attrgetter

from lorelog.agent.explanation import Explanation, Showing, ShownItem
from lorelog.cli import render
from lorelog.cli.common import COMMON, Common, Full, session_named
from lorelog.cli.output import Line, Part, say, table
from lorelog.text.checks import brief

_TITLES = {
    "prompt": "In the prompt",
    "entries": "Memory entries",
    "advice": "Recalled",
    "stop": "On stopping a call",
    "learned": "Told what it had learned",
}
_MOST = 8  # items of one text, stopped calls and changes


def explain(session: str, *, full: Full = False, common: Common = COMMON) -> None:
    """Show what lorelog put before the model in each turn of a session, what it stopped, and what was learned.

    `lorelog sessions` lists the sessions. --full prints each text as it was sent. Example: `lorelog explain demo-1`
    """
    with common.open() as store:
        common.emit(store.explain(session_named(store, session)), lambda explanation: _print(explanation, full))


def _print(explanation: Explanation, full: bool) -> None:
    most = None if full else _MOST
    if explanation.expired:
        say(("The session is old, and some records of what it was shown may have expired.", "dim"))
    _print_shown(explanation, full)
    say(("Stopped" if explanation.stopped else "No call was stopped.", "bold"))
    table(
        [
            f"  turn {call.turn}",
            ("denied", "red") if call.denied else "warned",
            call.tool,
            "; ".join(f"{item.type} {item.id[:8]}: {brief(item.text, 80)}" for item in call.by),
        ]
        for call in explanation.stopped[:most]
    )
    say(("Learned" if explanation.learned else "Nothing was learned.", "bold"))
    render.print_summaries(explanation.learned[:most])
    if not full and (explanation.shown or len(explanation.learned) > _MOST):
        say((f"All of it, word for word: lorelog explain {shlex.quote(explanation.session)} --full", "dim"))


def _print_shown(explanation: Explanation, full: bool) -> None:
    if not explanation.shown:
        say(("Nothing was shown.", "bold"))
    requests = {turn.number: turn.request for turn in explanation.turns}
    rows = 0
    for number, showings in groupby(explanation.shown, attrgetter("turn")):
        if rows > render.LISTED and not full:
            later = {showing.turn for showing in explanation.shown if showing.turn >= number}
            say((f"and {render.count(len(later), 'more turns')}", "dim"))
            return
        say((f"Turn {number}", "bold"), f": {brief(requests[number], 100)}" if number in requests else "")
        for showing in showings:
            _print_showing(showing, full)
            rows += 1 + 2 * min(len(showing.items), _MOST)


def _print_showing(showing: Showing, full: bool) -> None:
    cut = f"; {len(showing.left_out):,} did not fit" if showing.left_out else ""
    say(f"  {_TITLES[showing.how]}", (f" ({render.count(len(showing.text), 'characters')}{cut})", "dim"))
    # What a model wrote is the likelier cause of a surprise, so it is the last to be folded.
    items = sorted(showing.items, key=lambda item: not full and bool(item.origin and item.origin.actor == "user"))
    table(map(_row, items[: None if full else _MOST]))
    if full:
        say("\n".join(f"    | {line}" for line in showing.text.splitlines()))
    elif len(items) > _MOST:
        say((f"    and {len(items) - _MOST:,} more", "dim"))


def _row(item: ShownItem) -> list[Line]:
    source: list[Part] = [(f"met in {render.count(len(item.met_in), 'sessions')}", "dim")]
    if origin := item.origin:
        source = render.credit(origin) + (["\n", *render.quoted(origin.quote, 100)] if origin.quote else [])
    return [["    ", render.short(item.id)], (item.type, "bold"), [brief(item.text, 100), "\n", *source]]
