"""The libraries that only some features need."""

from lorelog_eventlog.error import Error


def missing_extra(extra: str, what: str) -> Error:
    hint = f'In a clone of lorelog, run: pip install ".[{extra}]"'
    return Error("missing-extra", f"{what} needs the {extra} extra.", hint)
