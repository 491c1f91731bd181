"""Hermes's state.db, which is only ever read. A message's id is its row's.

This uses Python's own sqlite3, as Hermes does: two copies of SQLite in one process drop each other's file locks.
"""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from lorelog.adapters.hermes import results
from lorelog.decide.message import Message
from lorelog.decide.transcripts import cleaned
from lorelog.importers import translation
from lorelog.importers.recorder import Progress, Recorder, no_progress
from lorelog.importers.report import Report
from lorelog.importers.translation import MALFORMED, Conversation, Record, text_of, unpacked
from lorelog.transcripts import bookmarks
from lorelog.writer import Writer
from lorelog_eventlog.error import Error
from lorelog_eventlog.events.messages import SessionKind
from lorelog_eventlog.portable import sqlite_uri
from lorelog_projections.search.sessions import StoredMessage

IMPORT_HELP = """\
Import a Hermes home: memories, skills, staged writes and conversations.

Example: `lorelog import hermes ~/.hermes`
"""

PAGE = 200
KINDS: dict[str, SessionKind] = {"cron": "scheduled", "subagent": "subagent", "tool": "subagent"}

_STRUCTURED = "\0json:"
_SUMMARIES = ("[CONTEXT COMPACTION", "[CONTEXT SUMMARY]")


def import_history(writer: Writer, path: Path, progress: Progress = no_progress) -> Report:
    """`path` is a Hermes home or its state.db. Progress is counted in sessions."""
    if not path.exists():
        raise Error("not-found", f"{path} does not exist.", "Check the path.")
    file = path / "state.db" if path.is_dir() else path
    if not file.exists():
        return Report(notes=[f"There are no hermes sessions in {path}."])
    recorder = Recorder(writer, Translator.SOURCE)
    sessions = [row["id"] for row in rows(file, "SELECT id FROM sessions ORDER BY started_at")]
    for done, session in enumerate(sessions, 1):
        _read(writer, recorder, file, session)
        progress(done, len(sessions))
    return recorder.report


def follow(writer: Writer, file: Path, session: str) -> list[StoredMessage]:
    """Record what Hermes has saved of a session since last time, and return it."""
    recorder = Recorder(writer, Translator.SOURCE)
    if Path(file).exists():
        _read(writer, recorder, Path(file), session)
    return recorder.new_messages()


class Translator(translation.Translator):
    """Takes rows of the `messages` table."""

    SOURCE = "hermes"

    def feed(self, record: Record) -> list[Message]:
        content, time, key = record["content"], record["timestamp"], record["id"]
        if isinstance(content, str) and content.startswith(_STRUCTURED):
            content = json.loads(content.removeprefix(_STRUCTURED))
        if record["role"] == "tool":
            error = results.error_of(content)
            output, failed = error or unpacked(content), None if results.never_ran(content) else error is not None
            return self._step(record.get("tool_call_id"), output, failed, time, key, record.get("tool_name"))
        for call in json.loads(record.get("tool_calls") or "[]"):
            function = call.get("function", call)
            self._call(call.get("id"), function.get("name"), function.get("arguments"))
        text = text_of(content)
        if record["role"] not in ("user", "assistant") or text.startswith(_SUMMARIES):
            return []
        return self._user(text, time, key) if record["role"] == "user" else self._assistant(text, time, key)


def _read(writer: Writer, recorder: Recorder, file: Path, session: str) -> None:
    job = f"hermes {file.resolve()} {session}"
    (after,) = bookmarks.get(recorder.log, job) or [0]
    query = "SELECT id, timestamp FROM messages WHERE session_id = ? ORDER BY id"
    times = {row["id"]: translation.seconds(row["timestamp"]) or 0 for row in rows(file, query, session)}
    new = [row for row in times if row > after]
    if not new:
        return
    about = next(iter(rows(file, "SELECT * FROM sessions WHERE id = ?", session)), {})
    conversation = Conversation(str(session), str(about.get("cwd") or ""), KINDS.get(about.get("source", ""), "human"))
    translator, rewritten, settled, taken_back = Translator(), set(_rewritten(times)), after, 0
    known: set[tuple[str, str]] | None = None
    limit = writer.settings.transcripts.tool_output_limit
    for start in range(0, len(new), PAGE):
        query = "SELECT * FROM messages WHERE id IN (SELECT value FROM json_each(?)) ORDER BY id"
        for row in rows(file, query, json.dumps(new[start : start + PAGE])):
            if not (row.get("active", 1) or row.get("compacted")):
                taken_back += 1
                continue
            try:
                messages = translator.feed(row)
            except MALFORMED:
                recorder.skip(f"{file}: message {row['id']} is not a valid record")
                continue
            if row["id"] in rewritten:
                known = {(said.role, said.output) for said in recorder.recorded(session)} if known is None else known
                messages = [
                    message for message in messages if (message.role, cleaned(message, limit).text) not in known
                ]
            else:
                known = None
            recorder.add(conversation, messages)
            settled = row["id"] if translator.settled else settled
        recorder.flush()
        bookmarks.put(recorder.log, job, [settled])
    if taken_back:
        recorder.skip(f"session {session}: {taken_back:,} of its messages, which the user took back in Hermes")


def _rewritten(times: dict[int, float]) -> Iterator[int]:
    """Rows that may be copies. On compaction and /retry, Hermes writes the messages that it keeps as new rows.

    They keep their old times, or else are stamped a microsecond apart.
    """
    latest, previous = -1.0, 0
    for row, time in times.items():
        if time < latest or not previous:
            yield row
        elif 0 < time - times[previous] < 2e-6:
            yield from (previous, row)
        latest, previous = max(latest, time), row


def rows(file: Path, query: str, *values: str) -> list[Record]:
    """Each query has its own connection, so Hermes hardly waits for its lock."""
    file = file.resolve()
    # A read-only connection to a database that nobody has open would leave WAL files beside it.
    mode = "ro" if Path(f"{file}-wal").exists() else "rw"
    try:
        try:
            return _select(f"{sqlite_uri(file)}?mode={mode}", query, values)
        except sqlite3.OperationalError as failure:
            if mode == "ro" or failure.sqlite_errorname not in ("SQLITE_READONLY_DIRECTORY", "SQLITE_CANTOPEN"):
                raise
        return _select(f"{sqlite_uri(file)}?mode=ro&immutable=1", query, values)  # in WAL mode, on read-only media
    except sqlite3.Error as failure:
        hint = "Give a Hermes home or its state.db. What was imported so far is kept."
        raise Error("unreadable", f"Cannot read {file} as Hermes's sessions: {failure}.", hint) from failure


def _select(uri: str, query: str, values: tuple[str, ...]) -> list[Record]:
    with closing(sqlite3.connect(uri, uri=True, timeout=30)) as db:
        db.execute("PRAGMA query_only = ON")
        db.row_factory, db.text_factory = sqlite3.Row, lambda data: data.decode(errors="replace")
        return [dict(row) for row in db.execute(query, values)]
