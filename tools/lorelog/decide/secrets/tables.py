"""Passwords in a column of a table: CSV, Markdown, an INSERT, or what a database's shell prints."""

from collections.abc import Iterator

from lorelog.decide.secrets import values
from lorelog.decide.secrets.layout import Span, compiled

_HEADING = r"password\\?\"? *+(?:[,|\t][^\n]{0,200}+)?\s?\n"
_INSERT = r"password[\w\s,`\"]{0,200}+\)\s*+values\s*+\(([^()]{1,400}+)\)"


def password_column(text: str, folded: str) -> list[Span]:
    return [*_under_heading(text, folded), *_inserted(text, folded)] if "password" in folded else []


def _inserted(text: str, folded: str) -> Iterator[Span]:
    for insert in compiled(_INSERT).finditer(folded):
        column = folded[max(0, insert.start() - 200) : insert.start()].rpartition("(")[2].count(",")
        cells = list(compiled(r"'([^']*+)'|[^\s,]+").finditer(text, *insert.span(1)))
        if column < len(cells) and cells[column][1]:
            yield cells[column].span(1)


def _under_heading(text: str, folded: str) -> Iterator[Span]:
    position = 0
    while heading := compiled(_HEADING).search(folded, position):
        position = heading.end()
        before = folded[max(0, heading.start() - 200) : heading.start()].rpartition("\n")[2]
        header = before + heading[0]
        separator = max("|,\t", key=header.count)
        is_prose = any(len(cell.split()) > 2 for cell in header.split(separator))
        if separator not in header or is_prose or compiled(r"[(=;]").search(header):
            continue
        while (row := compiled(r".+\n?").match(text, position)) and (separator in row[0] or "-+-" in row[0]):
            position = row.end()
            cells = row[0].split(separator)
            if len(cells) == header.count(separator) + 1:
                column = before.count(separator)
                cell = cells[column].strip().strip("\\\"'`")
                if values.is_made_up(cell) and not values.is_expression(cell) and not values.is_reference(cell):
                    start = text.index(cell, row.start() + sum(map(len, cells[:column])) + column)
                    yield start, start + len(cell)
