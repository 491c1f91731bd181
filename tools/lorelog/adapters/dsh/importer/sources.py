"""Reading the plugins' files. One that cannot be read is reported, and the rest still come in."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import attrs

from lorelog.core.boundary import structure
from lorelog.core.textfile import read_text, yaml_fault
from lorelog.fail_open import STORE_FAILURES
from lorelog.importers.report import Report
from lorelog.writer import Writer
from lorelog_eventlog.error import Error
from lorelog_eventlog.reasons import because

T = TypeVar("T")
C = TypeVar("C", dict[str, Any], list[Any])

MAX_BYTES = 50_000_000
MAX_YAML_BYTES = 5_000_000
SETTINGS_STAY = "settings are not carried over; docs/dsh.md gives lorelog's name for each."


@attrs.frozen
class Job:
    writer: Writer
    home: Path
    encoding: str  # of the files that people edit; the plugins write JSON as UTF-8
    report: Report

    @property
    def reason(self) -> str:
        return because("imported", source=self.home)

    def skip(self, what: object, why: object) -> None:
        self.report.skipped.append(f"{what}: {why}")

    @contextmanager
    def skipping(self, what: object) -> Iterator[None]:
        """Report a refusal of one record, and go on. A failure of the store still stops the import."""
        try:
            yield
        except Error as problem:
            if problem.code in STORE_FAILURES:
                raise
            self.skip(what, problem)

    def text(self, path: Path, encoding: str = "", limit: int = MAX_BYTES) -> str:
        """A missing file reads as empty."""
        try:
            return read_text(path, limit, encoding or self.encoding) if path.exists() else ""
        except Error as problem:
            self.report.skipped.append(f"{problem} {problem.hint}")
            return ""

    def json(self, path: Path, kind: type[C]) -> C:
        try:
            return self.shaped(path, json.loads(self.text(path, "utf-8").strip() or "null"), kind)
        except (ValueError, RecursionError) as failure:
            self.skip(path, f"it is not valid JSON ({failure}). Correct it and import again.")
            return kind()

    def yaml(self, path: Path) -> dict[str, Any]:
        from ruamel.yaml import YAML
        from ruamel.yaml.error import YAMLError

        try:
            return self.shaped(path, YAML(typ="safe", pure=True).load(self.text(path, limit=MAX_YAML_BYTES)), dict)
        except (YAMLError, ValueError, TypeError, RecursionError) as failure:
            self.skip(path, f"it is {yaml_fault(failure)}. Correct it and import again.")
            return {}

    def shaped(self, what: object, value: object, kind: type[C]) -> C:
        if isinstance(value, kind):
            return value
        if value is not None:
            self.skip(what, f"expected {'a list' if kind is list else 'an object'}.")
        return kind()


def record(data: object, kind: type[T]) -> T:
    """Null counts as absent, and fields that lorelog has no use for are ignored."""
    given = {name: value for name, value in data.items() if value is not None} if isinstance(data, dict) else data
    return structure(given, kind, code="bad-file", what="not as the plugin writes it", extra=True)
