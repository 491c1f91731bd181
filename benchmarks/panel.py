"""Each view of the panel over HTTP, as the changes grow, and then on the store that is large in every way."""

import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

import lorelog
from panels import LISTS, serving
from stores import fill_everything, new_and_large
from timing import Row, Size, medians, ms


def rows(size: Size) -> Iterable[Row]:
    many = 100_000 if size == "full" else 5000
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as stack:
        homes = [fill_everything(Path(scratch, str(changes)), changes, 10, 3, 100) for changes in (1000, many)]
        panels = [stack.enter_context(_views(home)) for home in (*homes, new_and_large(size)[1])]
        for name in panels[0]:
            short, long, large = medians(*(views[name] for views in panels), rounds=15)
            note = f"large store, {ms(large)}"
            yield Row(f"{name}, {many:,} changes", ms(long), f"1,000, {ms(short)}", long / short, at_most=2, note=note)


@contextmanager
def _views(home: Path) -> Iterator[dict[str, Callable[[], None]]]:
    with lorelog.open(home) as store, serving(store) as panel:
        connection, entry = HTTPConnection("127.0.0.1", panel.port), store.memory.entries()[0]

        def get(path: str) -> None:
            connection.request("GET", urlsplit(panel.link).path + path)
            response = connection.getresponse()
            assert response.read() and response.status == 200, path

        paths = {path or "inbox": path for path in (*LISTS, "pulse")} | {
            "timeline, filtered": "timeline?actor=review&q=billing",
            "past, early on": "past?at=2020-01-01T00:05Z",
            "change": f"change?id={entry.change}",
            "history": f"history?id={entry.id}",
            "undo": f"undo?change={entry.change}",
            "skill": "skill?name=task-1",
            "search results": "search?q=default+value",
            "conversation": f"session?id={store.transcripts.sessions()[-1].id}",
        }
        yield {name: partial(get, path) for name, path in paths.items()}
        connection.close()
