"""Each view of the panel over HTTP, as the changes and the notes grow."""

import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

import lorelog
from lorelog.panel.switcher import token
from month import CHANGES, PROJECTS, fill_month
from panels import LISTS, serving
from timing import Row, Size, medians, ms, seconds, worst

FEW = 1000


def rows(size: Size) -> Iterable[Row]:
    many = 100_000 if size == "full" else 5000
    with tempfile.TemporaryDirectory() as scratch:
        homes = [fill_month(Path(scratch, str(changes)), changes) for changes in (FEW, many)]
        yield worst(f"{{}} views of the panel, {many:,} changes and notes", views(homes))
        short, long = map(_report, homes)
        work = f"counting the report of {many // CHANGES:,} sessions"
        yield Row(work, ms(long), f"{FEW // CHANGES}, {ms(short)}", long / short, note="done beside the page")


def views(homes: list[Path]) -> list[Row]:
    """With nothing waiting, and then with proposals. What a page counts beside itself is waited for, and not timed."""
    with ExitStack() as stack:
        stores = [stack.enter_context(lorelog.open(home)) for home in homes]
        getters = [stack.enter_context(_getter(store)) for store in stores]
        paths = [_paths(store) for store in stores]

        def row(name: str, project: str = "") -> Row:
            works = [partial(get, each[name], project) for get, each in zip(getters, paths, strict=True)]
            for work in works:
                while b"aria-busy" in work():
                    time.sleep(0.1)
            short, long = medians(*works, rounds=9)
            return Row(
                f"{name}, one project" if project else name, ms(long), f"{FEW:,}, {ms(short)}", long / short, at_most=2
            )

        found = [row(name) for name in paths[0] if name != "proposals"]
        found += [
            row(name, token(PROJECTS[0])) for name in ("inbox", "notes", "notes found", "search", "search results")
        ]
        for store in stores:
            for entry in store.memory.entries()[:5]:
                store.acting("review", "s0").memory.replace(entry.id, f"{entry.text} No longer.")
        return [*found, row("proposals")]


def _report(home: Path) -> float:
    with lorelog.open(home) as store:
        return seconds(store.report)


def _paths(store: lorelog.Store) -> dict[str, str]:
    entry = max(store.memory.entries(), key=lambda entry: entry.at)
    return {path or "inbox": path for path in (*LISTS, "pulse")} | {
        "proposals": "",
        "timeline, filtered": "timeline?actor=review&q=billing",
        "past, early on": "past?at=27d",
        "change": f"change?id={entry.change}",
        "history": f"history?id={entry.id}",
        "undo": f"undo?change={entry.change}",
        "skill": "skill?name=task-1",
        "notes pinned": "notes?only=pinned",
        "notes expiring": "notes?only=expiring",
        "notes found": "notes?q=service+number",
        "rule tried": "rule?command=git+push",
        "search results": "search?q=billing+job",
        "conversation": f"session?id={store.transcripts.sessions(5)[-1].id}",
    }


@contextmanager
def _getter(store: lorelog.Store) -> Iterator[Callable[[str, str], bytes]]:
    with serving(store) as panel:

        def get(path: str, project: str) -> bytes:
            connection = HTTPConnection("127.0.0.1", panel.port)
            connection.request(
                "GET", urlsplit(panel.link).path + path, headers={"Cookie": f"lorelog-project={project}"}
            )
            response = connection.getresponse()
            body = response.read()
            connection.close()
            assert body and response.status == 200, path
            return body

        yield get
