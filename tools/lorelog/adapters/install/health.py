"""Whether each installation has been seen working. Files are read, and nothing is run."""

from collections.abc import Iterator
from datetime import UTC, datetime
from operator import attrgetter
from pathlib import Path

import attrs
import msgspec

from lorelog.adapters.hook.events import MEMORY_ROOM
from lorelog.adapters.install import records
from lorelog.adapters.install.plan import harness_named, install_command, place_of
from lorelog.adapters.install.records import Record
from lorelog.adapters.shared import heard
from lorelog.adapters.shared.activity import NEWEST, Activity, PluginReport
from lorelog.adapters.shared.harness import Harness, Place
from lorelog.adapters.shared.rewrites import planned
from lorelog.core.harnesses import has, part
from lorelog.core.times import ago
from lorelog.store import Store, writer_of
from lorelog.text.checks import brief
from lorelog_eventlog.error import Error
from lorelog_eventlog.events.memory import TARGETS

_GUIDANCE_ROOM = 2000  # characters of headings and guidance around the entries


@attrs.frozen
class Attachment:
    harness: str
    title: str
    home: Path
    profile: str
    own_model: bool
    needs_model: bool
    problems: list[str]
    version: str  # "" until it has had a session
    heard: datetime | None  # when lorelog last heard from it, since it was installed
    healthy: bool  # it has been heard from, and has no problems


def attached(store: Store) -> list[Attachment]:
    return [_examine(store, record) for record in records.load(store.home)]


def needs_model(store: Store, harness: str) -> bool:
    settings = store.settings.review
    return settings.enabled and not (harness_named(harness).own_model or settings.model or settings.client_of(harness))


def _examine(store: Store, record: Record) -> Attachment:
    harness, place = harness_named(record.harness), place_of(store, record)
    problems: list[str] = []
    activity = Activity([])
    last, report = heard.last(store.home, record.harness, harness.home(place))
    try:
        problems += _in_files(store, harness, place, record)
        activity = part(record.harness, "activity").activity(harness.home(place))
    except Error as problem:
        problems.append(f"{problem.message} {problem.hint}")
    since = max(last, record.since)
    if since and (unseen := [start for start in activity.starts if start > since]):
        problems.append(_unseen(harness, record, unseen))
    plugin = _decoded(report)
    problems += [f"With this version of {harness.title}, lorelog does without {feature}." for feature in plugin.lost]
    problems += _hidden(store, harness, plugin)
    problems += _too_long(store, harness) if has(record.harness, "hooks") else []
    when = datetime.fromtimestamp(last, UTC) if last > record.since else None
    return Attachment(
        harness=record.harness,
        title=harness.title,
        home=place.home,
        profile=place.profile,
        own_model=harness.own_model,
        needs_model=needs_model(store, record.harness),
        problems=problems,
        version=brief(activity.version or plugin.version, 40),
        heard=when,
        healthy=bool(when and not problems),
    )


def _in_files(store: Store, harness: Harness, place: Place, record: Record) -> Iterator[str]:
    again, setup = f"Run `{install_command(record)}` again", harness.setup(place)
    if not place.python.exists():
        yield f"{place.python} is gone. {again}."
    if stale := [str(edit.path) for edit in setup.edits if planned(edit.path, edit.add)]:
        yield f"lorelog's part of {', '.join(stale)} is missing or out of date. {again}."
    for name, value in setup.settings.items():
        ours = attrgetter(name)(store.settings)
        if value not in (ours, record.settings.get(name)):
            yield f"{name} is now {value} in {harness.title}, but still {ours} in lorelog. {again}."
    harness.check(place)


def _too_long(store: Store, harness: Harness) -> list[str]:
    """The hook gives memory in two answers before the first request: at the start, and with the prompt."""
    with writer_of(store).read() as state:
        size = sum(len(entry.text) for target in TARGETS for entry in state.entries(target))
    if size <= (room := 2 * MEMORY_ROOM - _GUIDANCE_ROOM):
        return []
    return [
        f"Memory has {size:,} characters, and the first request in {harness.title} holds about {room:,}. "
        "The newest entries come only with later prompts. Shorten it, or keep some as notes."
    ]


def _unseen(harness: Harness, record: Record, starts: list[float]) -> str:
    count = "1 session" if len(starts) == 1 else f"{'at least ' * (len(starts) == NEWEST)}{len(starts)} sessions"
    latest = ago(datetime.fromtimestamp(max(starts), UTC))
    return (
        f"{harness.title} has had {count} that lorelog did not see, the latest {latest}. "
        f"Restart it; if that does not help, run `{install_command(record)}` again."
    )


def _decoded(report: bytes) -> PluginReport:
    try:
        return msgspec.json.decode(report, type=PluginReport)
    except msgspec.DecodeError:
        return PluginReport()


def _hidden(store: Store, harness: Harness, plugin: PluginReport) -> list[str]:
    if not plugin.hidden:
        return []
    with writer_of(store).read() as state:
        entries = [(state.get(item), change, cause) for item, change, cause in plugin.hidden]
    return [
        f"{harness.title}'s own scanner ({cause}) keeps {brief(entry.label, 60)!r} out of its prompts. "
        f"Reword it: lorelog memory replace {entry.id[:8]} TEXT"
        for entry, change, cause in entries
        if entry and entry.change == change
    ]
