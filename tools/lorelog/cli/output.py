"""All that reaches the terminal goes through here, where stored text loses the power to control it."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache

from rich.console import Console
from rich.text import Text

from lorelog.core.plain import plain
from lorelog.text.visible import CONTROLS, visible
from lorelog_eventlog.error import Error

Part = str | tuple[str, str]  # text, or text and a style
Line = Part | list[Part]


def say(*parts: Part) -> None:
    _console().print(_text(list(parts)), soft_wrap=True)


def warn(*parts: Part) -> None:
    _console(stderr=True).print(_text(list(parts)), soft_wrap=True)


def table(rows: Iterable[Sequence[Line]], headings: Sequence[str] = ()) -> None:
    """Aligned columns. The last is never padded or cut, so it may be long or hold several lines."""
    cells = [[_text(cell) for cell in row] for row in rows]
    if headings and cells:
        cells.insert(0, [_text((heading, "dim")) for heading in headings])
    widths = [max(cell.cell_len for cell in column) for column in zip(*cells, strict=True)][:-1]
    indent = Text("\n" + " " * (sum(widths) + 2 * len(widths)))
    for row in cells:
        for cell, width in zip(row, widths, strict=False):
            cell.pad_right(width - cell.cell_len)
        row[-1] = indent.join(row[-1].split())
    if cells:
        _console().print(Text("\n").join(Text("  ").join(row) for row in cells), soft_wrap=True)


@contextmanager
def progress(what: str) -> Iterator[Callable[..., None]]:
    """Gives a function to call with the amount done, the total and perhaps a stage. Draws only on a terminal."""
    from rich.progress import Progress

    console = _console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task(what, total=None)

        def advance(done: int, total: int, stage: str = what) -> None:
            nonlocal task, what
            if stage != what:
                bar.remove_task(task)
                task, what = bar.add_task(stage, total=None), stage
            bar.update(task, completed=done, total=total or None)

        yield advance


def print_json(value: object) -> None:
    text = json.dumps(plain(value), ensure_ascii=_console().encoding != "utf-8", indent=2)
    print(CONTROLS.sub(lambda found: json.dumps(found[0]).strip('"').replace("\x7f", r"\u007f"), text))


def print_error(error: Error, as_json: bool = False) -> None:
    if as_json:
        print_json({"ok": False, **plain(error)})
        return
    warn(("error: ", "bold red"), error.message)
    if error.hint:
        warn(("hint: ", "bold cyan"), error.hint)


def _text(line: Line) -> Text:
    parts = [(part, "") if isinstance(part, str) else part for part in (line if isinstance(line, list) else [line])]
    return Text.assemble(*((_printable(text), style) for text, style in parts))


def _printable(text: str) -> str:
    return visible(text).encode(_console().encoding, "backslashreplace").decode(_console().encoding)


@cache
def _console(stderr: bool = False) -> Console:
    return Console(stderr=stderr, markup=False, highlight=False, emoji=False)
