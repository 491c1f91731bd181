"""Making the vectors that are missing. A turn only starts this, in a process of its own."""

import os
import sys
from pathlib import Path

from lorelog.files.disk import locked
from lorelog.meaning import vectors
from lorelog.writer import Writer
from lorelog_eventlog.error import Error

_BATCH = 64
# No two are alike, so they show how near any two texts lie in a model's space.
_UNRELATED = (
    "The train to the coast leaves at noon.",
    "Knead the dough until it is smooth.",
    "The compiler rejects unused variables.",
    "Interest rates fell for a third month.",
    "She plays the cello in an orchestra.",
    "Glaciers carve deep valleys.",
)


def run(writer: Writer) -> int:
    """Returns how many it made."""
    if not (settings := writer.settings.meaning).model:
        raise Error("no-model", "Search by meaning is off.", "Set model under [meaning] in config.toml.")
    from lorelog.meaning.models import embed, fetch

    with writer.exclusive():
        pass  # refuses a view of the past
    with locked(writer.home / "vectors.lock", writer.timeout):
        file, made = vectors.database(writer), 0
        marks = vectors.marks(writer) if vectors.is_sound(writer) else {}
        is_same = marks.get("model") == vectors.model_of(writer)
        folder = marks["folder"] if is_same and os.path.isdir(marks["folder"]) else fetch(settings, writer.home)
        samples = embed(settings, folder, _UNRELATED)  # which also shows that the model still works
        chance = ((samples @ samples.T).sum() - len(samples)) / (len(samples) * (len(samples) - 1))
        if not is_same or folder != marks["folder"]:
            vectors.discard(writer)
        with file.writing() as db:
            vectors.mark(db, model=vectors.model_of(writer), folder=folder, chance=float(chance), failed=0)
        while vectors.marks(writer).get("reached") != (latest := vectors.latest(writer)):
            missing = vectors.prune(writer)
            for start in range(0, len(missing), _BATCH):
                batch = missing[start : start + _BATCH]
                rows = embed(settings, folder, [each.text for each in batch])
                made += _store(writer, batch, [row.tobytes() for row in rows])
            with file.writing() as db:
                vectors.mark(db, reached=latest)
        with file.writing() as db:
            vectors.mark(db, started=0)
        return made


def _store(writer: Writer, batch: list[vectors.Wanted], blobs: list[bytes]) -> int:
    """A text may have been erased while the model worked."""
    with writer.exclusive():
        still = vectors.wanted(writer, range(batch[-1].pos, batch[0].pos + 1))
        rows = [(*each[:-1], blob) for each, blob in zip(batch, blobs, strict=True) if still.get(each.item) == each]
        with vectors.database(writer).writing() as db:
            db.executemany("REPLACE INTO vectors VALUES (?, ?, ?, ?, ?, ?)", rows)
    return len(rows)


if __name__ == "__main__":
    with Writer(Path(sys.argv[1])) as opened:
        try:
            run(opened)
        except Error as failure:
            vectors.note_failure(opened, failure)
