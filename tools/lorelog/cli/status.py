"""`lorelog status`."""

from pathlib import Path

import attrs

import lorelog
from lorelog.adapters.install import Attachment, attached, lending_command
from lorelog.cli import render
from lorelog.cli.common import COMMON, At, Common
from lorelog.cli.output import Line, Part, say, table
from lorelog.core.times import ago
from lorelog.decide.capacity import NEARLY_FULL, TIDY, Usage, usage
from lorelog.files.attachment import detached_folders
from lorelog.meaning import vectors
from lorelog.review.reports import Status as ReviewStatus
from lorelog.store import writer_of
from lorelog.subjects.proposals import Pending, describe
from lorelog.sync.status import SyncStatus, sync_status
from lorelog_eventlog.error import Error
from lorelog_eventlog.events.base import Item
from lorelog_eventlog.events.memory import TARGETS, Target
from lorelog_eventlog.events.proposals import LEARNED, Proposal
from lorelog_projections import tables
from lorelog_projections.memory_file import NAMES

_MOST_HELD = 5
_COUNTED = (*(kind.NOUN for kind in LEARNED if kind.NOUN not in ("memory", "project")), "rule")


@attrs.frozen
class Status:
    store: Path
    usage: dict[Target, Usage]
    counts: dict[str, int]
    pending: int
    oldest_pending: Pending | None
    held: list[Item]
    review: ReviewStatus
    harnesses: list[Attachment]
    sync: SyncStatus | None
    problems: list[Error]


def status(*, at: At = None, common: Common = COMMON) -> None:
    """Say how full memory is, what waits for you, what is attached and whether anything is wrong.

    Example: `lorelog status`
    """
    with common.open(at) as store:
        common.emit(_gather(store), _print)


def _gather(store: lorelog.Store) -> Status:
    try:
        problems = list(store.refresh().values()) if writer_of(store).past is None else []
    except Error as error:
        problems = [error]
    with writer_of(store).read() as state:
        if not problems and (read_only := tables.write_refusal(state.db)):
            problems.append(read_only)
        problems += writer_of(store).settings_problems
        problems += vectors.problems(writer_of(store))
        problems += detached_folders(state.db, store.home, store.settings)
        live, held = state.counts(), state.held()
        proposals = state.all(Proposal)
        oldest = next(iter(describe(state, proposals[:1])), None)
        usages = {target: usage(state, store.settings, target) for target in TARGETS}
    counts = {noun: live.get(noun, 0) for noun in ("memory", *_COUNTED)}
    harnesses = attached(store)
    review = store.reviews.status(lenders=[each.title for each in harnesses if each.own_model])
    return Status(
        store.home,
        usages,
        counts,
        len(proposals),
        oldest,
        held,
        review,
        harnesses,
        sync_status(writer_of(store)),
        problems,
    )


def _print(status: Status) -> None:
    rows: list[tuple[str, Line]] = [("Store", str(status.store))]
    rows += [(NAMES[target], render.usage_bar(used)) for target, used in status.usage.items()]
    if any(used.percent >= NEARLY_FULL for used in status.usage.values()):
        rows.append(("Nearly full", TIDY))
    rows.append(("Learned", ", ".join(render.count(status.counts[noun], f"{noun}s") for noun in _COUNTED)))
    if oldest := status.oldest_pending:
        waiting = f"{render.count(status.pending, 'proposals')}, the oldest from {ago(oldest.change.time)}"
        rows.append(("Waiting", [(waiting, "bold yellow"), ": lorelog pending"]))
    rows += [("Held", _held(item)) for item in status.held[:_MOST_HELD]]
    if more := len(status.held[_MOST_HELD:]):
        rows.append(("Held", f"and {more:,} more: lorelog status --json"))
    rows.append(("Review", _review(status.review)))
    rows += [("Attached", _harness(attachment)) for attachment in status.harnesses]
    if not status.harnesses:
        rows.append(("Attached", "Nothing yet: lorelog install hermes|dsh|claude-code|codex"))
    if sync := status.sync:
        ahead = render.count(sync.ahead, "changes")
        rows.append(("Sync", f"{ahead} ahead of {sync.name} at {sync.hub}; last synced {ago(sync.time)}"))
    table([(name, "bold"), line] for name, line in rows)
    for problem in status.problems:
        say(("problem: ", "bold red"), f"{problem.message} {problem.hint}")


def _held(item: Item) -> list[Part]:
    """Only a skill's name is safe to print: any other label is the text that was flagged."""
    name = f" {item.label}" if item.NOUN == "skill" else ""
    return [*render.held(item), f"{item.NOUN}{name}: lorelog show {item.id[:8]}"]


def _review(review: ReviewStatus) -> list[Part]:
    parts: list[Part] = [review.notice]
    if review.oldest:
        parts.append(f"\n{render.count(review.queued, 'turns')} queued, the oldest from {ago(review.oldest)}.")
    if (used := review.usage).calls:
        tokens = f"{'about ' if used.is_estimate else ''}{used.tokens:,} tokens"
        parts.append(f"\n{render.count(used.calls, 'calls')} and {tokens} in the last 24 hours.")
    kinds = {"failed": review.failures, "refused": review.refusals, "carried on after a failure": review.failed_open}
    for what, problems in kinds.items():
        parts += [(f"\n{what} {ago(p.time)} ({p.where}): {p.message}", "yellow") for p in problems[:3]]
    return parts


def _harness(attachment: Attachment) -> list[Part]:
    name = f"{attachment.title} {attachment.version}".strip()
    profile = f", profile {attachment.profile}" if attachment.profile else ""
    parts: list[Part] = [f"{name} at {attachment.home}{profile}: "]
    if attachment.healthy:
        parts.append(("healthy, ", "green"))
    if attachment.heard:
        parts.append(f"last heard from {ago(attachment.heard)}")
    else:
        parts.append(("not heard from since it was installed", "yellow"))
    if attachment.needs_model:
        parts.append(("; its turns need a review model", "yellow"))
        parts.append(f"\nTo review on your login, which spends your quota: {lending_command(attachment.harness)}")
    return [*parts, *((f"\n{problem}", "red") for problem in attachment.problems)]
