"""Mend the faults that have only one reading, and write the result without losing the old bytes."""

import os
import re
import secrets
import stat
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

import attrs

from lorelog.agent.doctor import quoting
from lorelog.agent.doctor.hosts import Host
from lorelog.agent.doctor.report import Finding
from lorelog.agent.doctor.rules import check_content, is_read_as_text
from lorelog.files.disk import write_durably
from lorelog.text import frontmatter
from lorelog.text.frontmatter import Parts
from lorelog_eventlog import portable
from lorelog_eventlog.error import Error

_HASH_IN_PROSE = re.compile(r"(?:^|[ \t])#[^\s#]")  # "bug #4", where "# note" may well be a comment


def mend(data: bytes, hosts: Sequence[Host]) -> tuple[bytes, set[str]]:
    """The mended bytes and the codes cured; the same bytes and no codes unless every host would then load them."""
    before = {finding.code for finding in _findings(data, hosts)}
    if not before or "not-examined" in before:
        return data, set()
    try:
        mended = _mend_values(_mend_fences(frontmatter.split(data.decode()), before), hosts).text.encode()
    except (Error, UnicodeDecodeError):
        return data, set()
    if mended == data or any(finding.severity == "error" for finding in _findings(mended, hosts)):
        return data, set()
    cured = before - {finding.code for finding in _findings(mended, hosts)}
    return (mended, cured) if cured else (data, set())


def replace_with_backup(path: Path, old: bytes, new: bytes) -> Path:
    """Swap in the new bytes atomically, through any links, and return the backup. On OSError nothing has changed."""
    target = path.resolve()
    status = target.stat()
    if not status.st_mode & stat.S_IWUSR:
        raise PermissionError("the file is read-only")
    stamp = f"{datetime.now(UTC):%Y%m%dT%H%M%SZ}-{secrets.token_hex(4)}"
    backup, draft = (target.with_name(f".{target.name}.{kind}-{stamp}") for kind in ("bak", "tmp"))
    try:
        for copy, data in ((backup, old), (draft, new)):
            write_durably(copy, data, like=target)
            with suppress(AttributeError, PermissionError):  # only root may, and Windows has no owners
                os.chown(copy, status.st_uid, status.st_gid)
        if target.read_bytes() != old:
            raise OSError("the file changed while it was examined")
        portable.replace(draft, target)
    except OSError:
        backup.unlink(missing_ok=True)
        draft.unlink(missing_ok=True)
        raise
    return backup


def _findings(data: bytes, hosts: Sequence[Host]) -> list[Finding]:
    return [finding for host in hosts for finding in check_content(data, host)[1]]


def _mend_fences(parts: Parts, codes: set[str]) -> Parts:
    opening, closing = parts.opening, parts.closing
    if "bom" in codes:
        opening = opening.removeprefix("\ufeff")
    if "blank-start" in codes:
        opening = re.sub(r"\s+(?=---)", "", opening, count=1)
    if "fence-space" in codes:
        opening, closing = (re.sub(r"---[ \t]+", "---", fence) for fence in (opening, closing))
    return attrs.evolve(parts, opening=opening, closing=closing)


def _mend_values(parts: Parts, hosts: Sequence[Host]) -> Parts:
    if not quoting.is_valid(parts):
        parts = quoting.quote_where(parts, quoting.breaks_yaml)
    values = frontmatter.load(parts)

    def is_misread(key: str, written: str) -> bool:
        if key == "description" and _HASH_IN_PROSE.search(written):
            return True
        has_one_reading = key in ("name", "description") and values.get(key) is not None and "#" not in written
        return has_one_reading and not all(is_read_as_text(written, values[key], host) for host in hosts)

    return quoting.quote_where(parts, is_misread)
