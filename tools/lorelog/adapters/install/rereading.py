"""Causes from the harnesses' own history, which has the arguments that lorelog 0.1 did not record."""

from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

from lorelog.adapters.install import records
from lorelog.adapters.install.plan import harness_named, place_of
from lorelog.core.harnesses import part
from lorelog.projects import keys_of
from lorelog.store import Store, writer_of
from lorelog.subjects.learning import Lookback, learn
from lorelog.writer import Writer
from lorelog_eventlog.error import Error


def learn_by_rereading(
    store: Store, project: str | None, dry_run: bool, progress: Callable[[int, int], None]
) -> Lookback:
    if not (attached := records.load(store.home)):
        raise Error("not-found", "No harness is attached, so there is no history to read.", "Run `lorelog install`.")
    writer = writer_of(store)
    with TemporaryDirectory(prefix="lorelog-") as folder, Writer(Path(folder)) as originals:
        for record in attached:
            home = harness_named(record.harness).home(place_of(store, record))
            part(record.harness, "history").import_history(originals, home, progress)
        return learn(writer, keys_of(writer, project), dry_run, progress, originals)
