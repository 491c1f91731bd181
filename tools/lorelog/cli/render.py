"""How changes, differences and usage look in a terminal."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, islice
from operator import itemgetter

from lorelog.cli.output import Part, say, table
from lorelog.core.plain import plain
from lorelog.core.times import ago
from lorelog.decide.admission import flagged_line
from lorelog.decide.capacity import Usage
from lorelog.review.origins import Origin
from lorelog.subjects.diffs import Sign, diff_lines
from lorelog.text.checks import brief
from lorelog_eventlog.events.base import Item, NewEvent
from lorelog_eventlog.events.memory import Entry
from lorelog_eventlog.events.proposals import Proposal
from lorelog_eventlog.events.reviews import Quote
from lorelog_projections.history import Change, Step
from lorelog_projections.memory_file import NAMES

ROWS = 20  # of differences, before the rest is folded
LISTED = 40  # rows of a list, likewise
_WIDTH = 100  # characters that count as a row
_STEPS = 8
_TOLD_BY_STEPS = (
    "change.undone",
    "source.quoted",
    "review.queued",
    "review.finished",
    "merge.followed",
    "merge.made",
    "checkout.seen",
)
_ACTOR_STYLES = {"user": "green", "agent": "cyan", "review": "magenta"}
_SIGN_STYLES = {"-": "red", "+": "green", " ": "dim", "@": "cyan"}


def short(identifier: str) -> tuple[str, str]:
    return identifier[:8], "yellow"


def actor(name: str) -> tuple[str, str]:
    return name, _ACTOR_STYLES.get(name, "blue")


def count(number: int, noun: str) -> str:
    """`noun` is plural: "1 entry", "2 entries"."""
    singular = noun[:-3] + "y" if noun.endswith("ies") else noun.removesuffix("s")
    return f"{number:,} {singular if number == 1 else noun}"


def held(item: Item) -> list[Part]:
    return [(f"[held: {item.flag}] ", "bold red")] if item.held else []


def place(item: Item) -> str:
    return NAMES[item.target] if isinstance(item, Entry) else item.NOUN


def quoted(quote: Quote, width: int = 400) -> list[Part]:
    source = f" ({quote.source})" if quote.source else ""
    whose = {"user": "The user said", "work": "Seen in tool output", "outside": "From outside content"}[quote.origin]
    return [
        (f"{whose}{source}: ", "bold red" if quote.origin == "outside" else "bold"),
        f'"{brief(quote.text, width)}"',
    ]


def credit(origin: Origin) -> list[Part]:
    model = f" ({origin.model})" if origin.model else ""
    session = f" in session {brief(origin.session, 40)}" if origin.session else ""
    approval = f"; approved by user in {origin.approval[:8]}" if origin.approval else ""
    verb = "proposed" if origin.approval else "written"
    where = f"{model} {ago(origin.time)}{session}, change {origin.change[:8]}{approval}"
    return [(f"{verb} by ", "dim"), actor(origin.actor), (where, "dim")]


def usage_bar(usage: Usage) -> list[Part]:
    filled = -(-usage.percent // 5)
    style = "red" if usage.percent >= 95 else "yellow" if usage.percent >= 80 else "green"
    return [("█" * filled, style), ("░" * (20 - filled), "dim"), f" {usage.percent}%  {usage}"]


def heading(change: Change) -> list[Part]:
    parts: list[Part] = [short(change.id), " ", actor(change.actor), (f" {ago(change.time)}", "dim")]
    if change.session:
        parts.append((f" in session {brief(change.session, 40)}", "dim"))
    if change.undoes:
        parts.append((f" undoes {', '.join(undone[:8] for undone in change.undoes[:5])}", "bold"))
    if change.undone_by:
        parts.append((f" (undone by {change.undone_by[:8]})", "red"))
    return [*parts, f": {brief(change.reason, 200)}"] if change.reason else parts


def step_title(step: Step) -> list[Part]:
    item = step.item
    where = " in USER.md" if isinstance(item, Entry) and item.target == "user" else ""
    return [(f"  {step.kind}{where} ", "bold"), *held(item)]


def print_summaries(changes: Iterable[Change]) -> None:
    """For each change its heading, then a line for each thing that it did."""
    table([line] for change in changes for line in (heading(change), *_summary(change)))


def _summary(change: Change, most: int = _STEPS) -> list[list[Part]]:
    lines: list[list[Part]] = [[*step_title(step), brief(step.item.label, 100)] for step in change.steps]
    lines += [[(f"  {kind} ", "bold"), brief(next(body.words(), ""))] for kind, body in _notes(change)]
    if len(lines) > most + 1:
        lines[most:] = [[(f"  and {len(lines) - most:,} more: lorelog show {change.id[:8]} --full", "dim")]]
    return lines


def print_change(change: Change, full: bool = False, rows: int = ROWS) -> None:
    say(*heading(change))
    print_steps(change.steps, "" if full else f"lorelog show {change.id[:8]} --full", rows)
    for quote in change.quotes[: None if full else _STEPS]:
        say("  ", short(quote.item), " ", *quoted(quote))
    for kind, body in _notes(change)[: None if full else _STEPS]:
        fields = {name: value for name, value in plain(body).items() if value}
        say((f"  {kind}", "bold"), *(f"\n    {name}: {brief(str(value), 300)}" for name, value in fields.items()))


def _notes(change: Change) -> list[NewEvent]:
    """Without those that the heading, the steps or `show` put better."""
    told = _TOLD_BY_STEPS if change.steps else ()
    return [note for note in change.notes if note.kind not in told and note.kind != "share.seen"]


def print_steps(steps: Sequence[Step], rest: str = "", rows: int = ROWS) -> None:
    """With `rest`, the command that shows it all, it is folded to about so many rows."""
    if rest and len(steps) > 2:  # what was applied says enough
        steps = [step for step in steps if step.kind != "proposal.approved"]
    shown = steps[:_STEPS] if rest and len(steps) > _STEPS + 1 else steps
    for step in shown:
        say(*step_title(step), short(step.item.id))
        if step.kind in ("proposal.rejected", "proposal.withdrawn"):
            say(("    This was not applied:", "dim"))
        if step.kind != "proposal.approved":  # the steps that follow it say the same
            print_diff(step.before, step.after, rest, max(2, rows // len(shown)))
    if more := len(steps) - len(shown):
        say((f"  and {more:,} more: {rest}", "dim"))


def print_diff(before: Item | None, after: Item | None, rest: str = "", rows: int = ROWS) -> None:
    print_flagged(after)
    every = diff_lines(before, after)
    for sign, lines in groupby(_folded(every, rest, rows) if rest else every, itemgetter(0)):
        while batch := list(islice(lines, 1000)):  # a large file at once would take a hundred times its size
            say(("\n".join(f"    {sign} {line}" for _, line in batch), _SIGN_STYLES[sign]))


def print_flagged(item: Item | None) -> None:
    for each in [edit.after for edit in item.edits] if isinstance(item, Proposal) else [item]:
        if each and each.held and (found := flagged_line(each)):
            say((f"    flagged at {found[0]}: ", "bold red"), found[1])


def _folded(lines: Iterator[tuple[Sign, str]], rest: str, rows: int) -> Iterator[tuple[Sign, str]]:
    for sign, line in lines:
        if rows > 0:
            yield sign, line if len(line) <= rows * _WIDTH else f"{line[: rows * _WIDTH]}…"
        if rows <= 0 or len(line) > rows * _WIDTH:
            yield "@", f"{count(1 + sum(1 for _ in lines), 'lines')} folded: {rest}"
            return
        rows -= max(1, -(-len(line) // _WIDTH))
