"""Passwords in a column of a table: CSV, Markdown, or what a database's shell prints."""

from collections.abc import Iterator

from lorelog.decide.secrets import values
from lorelog.decide.secrets.layout import Span, compiled

_HEADING = r"password\\?\"? *+(?:[,|\t][^\n]{0,200}+)?\s?\n"


def password_column(text: str, folded: str) -> Iterator[Span]:
    position = 0
    while heading := compiled(_HEADING).search(folded, position):
        position = heading.end()
        before = folded[max(0, heading.start() - 200) : heading.start()].rpartition("\n")[2]
        header = before + heading[0]
        separator = max("|,\t", key=header.count)
        if separator not in header or compiled(r"[(=;]").search(header):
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
