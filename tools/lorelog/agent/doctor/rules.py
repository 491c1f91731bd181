"""The rules for one skill file, by what a host says of itself. Pure: bytes and a path in, findings out."""

import re
from collections.abc import Iterator
from pathlib import PurePath, PurePosixPath

from lorelog.agent.doctor import quoting
from lorelog.agent.doctor.hosts import Host, Values, host_named
from lorelog.agent.doctor.report import Finding, Severity
from lorelog.text import frontmatter
from lorelog.text.frontmatter import Parts
from lorelog.text.skill_text import MAX_NAME, one_line
from lorelog_eventlog.error import Error, phrase
from lorelog_eventlog.events.skills import SKILL_FILE

_COMMENT = re.compile(r"(?:^|[ \t])#.*")
_QUOTE_IT = "Put the value in quotes."


def lint(data: bytes, relative_path: str | PurePath, host: str) -> list[Finding]:
    """What the host would make of these bytes at this path below one of its roots."""
    return diagnose(data, PurePosixPath(PurePath(relative_path).as_posix()), host_named(host))[1]


def diagnose(data: bytes, relative: PurePosixPath, host: Host) -> tuple[str, list[Finding]]:
    """The name under which the host knows the skill, and the findings."""
    values, findings = check_content(data, host)
    folder, name = folder_name(relative), one_line(values.get("name"))
    findings = [*_check_place(relative, host), *findings]
    if name and name != folder:
        message = phrase(
            "The name {name!r} differs from the folder or file name {folder!r}.", name=name[:80], folder=folder
        )
        findings.append(Finding("warning", "name-mismatch", message, "Rename one of them."))
    return folder if host.names_by_folder else name or folder, findings


def folder_name(relative: PurePosixPath) -> str:
    return one_line(relative.parent.name or relative.stem)


def check_content(data: bytes, host: Host) -> tuple[Values, list[Finding]]:
    """The frontmatter's values, if they can be read, and the findings that do not depend on where the file is."""
    try:
        text = data.decode()
    except UnicodeDecodeError as error:
        message = phrase("Byte {at} is not UTF-8.", at=error.start)
        return {}, [Finding(host.not_utf8, "not-utf8", message, "Save the file as UTF-8.")]
    findings = list(host.check_text(text))
    try:
        parts = frontmatter.split(host.as_parsed(text))
    except Error as error:
        return {}, [*findings, host.unusable("no-frontmatter", error.data["cause"], error.hint)]
    findings += _check_fences(parts, host)
    try:
        values = frontmatter.load(parts)
    except Error as error:
        if error.data.get("limit"):
            return {}, [*findings, not_examined(phrase("in its frontmatter, {cause}", cause=error.data["cause"]))]
        return _check_invalid_yaml(parts, error, host, findings)
    return values, [*findings, *_check_values(parts, values, host)]


def not_examined(cause: str) -> Finding:
    message = phrase("The file was not examined: {cause}.", cause=cause)
    return Finding("warning", "not-examined", message, "Make it smaller or simpler.")


def is_read_as_text(written: str, value: object, host: Host) -> bool:
    """Whether the host gets text from a value written bare (or, if `written` is empty, in any other way)."""
    return host.reads_as_text(_uncommented(written), value)


def _uncommented(written: str) -> str:
    return _COMMENT.sub("", written).strip()


def _check_place(relative: PurePosixPath, host: Host) -> Iterator[Finding]:
    depth = len(relative.parts) - 1
    if depth == 0 and not host.lists_flat_files:
        hint = phrase("Move it to {path}.", path=f"{relative.stem}/{SKILL_FILE}")
        yield Finding("error", "flat-file", "A skill that has no folder of its own is not listed.", hint)
    if depth and relative.name != SKILL_FILE:
        message = phrase("Hosts look for {wanted}, not {name}.", wanted=SKILL_FILE, name=relative.name)
        yield Finding("error", "file-name", message, "Rename the file.")
    if host.depth and depth > host.depth:
        message = phrase(
            "The skill is {n} folders below the root; the search stops at {most}.", n=depth, most=host.depth
        )
        yield Finding("error", "too-deep", message, "Move or link its folder directly under the root.")


def _check_fences(parts: Parts, host: Host) -> Iterator[Finding]:
    yield from host.check_fences(parts)
    if not parts.opening.removeprefix("\ufeff").startswith("---"):
        yield host.unusable("blank-start", "a blank line comes before the first ---", "Remove it.")


def _check_invalid_yaml(
    parts: Parts, error: Error, host: Host, findings: list[Finding]
) -> tuple[Values, list[Finding]]:
    if (guessed := host.guess(parts)) != parts and quoting.is_valid(guessed):
        values = frontmatter.load(guessed)
        message = phrase("{host} has to guess at the frontmatter: {cause}.", host=host.title, cause=error.data["cause"])
        guess = Finding("warning", "bad-yaml", message, error.hint)
        return values, [*findings, guess, *_check_values(guessed, values, host)]
    return {}, [*findings, host.unusable("bad-yaml", error.data["cause"], error.hint)]


def _check_values(parts: Parts, values: Values, host: Host) -> Iterator[Finding]:
    bare = quoting.bare_values(parts)
    for key in ("name", "description"):
        yield from _check_text(key, bare.get(key, ""), values, host)
    if (length := host.description_length(values)) > host.shown:
        template = "The description has {n} characters; {host} shows the model {shown}."
        message = phrase(template, n=length, host=host.title, shown=host.shown)
        yield Finding("warning", "description-cut", message, "Put what matters first.")
    if host.long_name and len(one_line(values.get("name"))) > MAX_NAME:
        message = phrase("The name is longer than {n} characters.", n=MAX_NAME)
        yield Finding(host.long_name, "bad-name", message, "Shorten it.")
    yield from host.check_values(parts, values)


def _check_text(key: str, written: str, values: Values, host: Host) -> Iterator[Finding]:
    value = values.get(key)
    if key == "description" and (cut := _COMMENT.search(written)):
        message = phrase(
            "YAML takes {cut!r} for a comment and leaves it out of the description.", cut=cut[0].strip()[:40]
        )
        yield Finding("warning", "comment-cut", message, "If it is part of the text, put the value in quotes.")
    trips = host.trips_on(key, _uncommented(written), value)
    if value is None and key in values and trips:
        yield Finding("error", "no-name", "The name is empty.", "Give it a value.")
    elif value is None or (isinstance(value, str) and not value.strip()):
        if key in host.needs and not (host.takes_blanks_for_text and value):
            hint = phrase("Add `{key}:` with a value.", key=key)
            yield Finding("error", f"no-{key}", phrase("There is no {key}.", key=key), hint)
        elif key == "description":
            yield Finding("warning", "no-description", "There is no description.", "Say when to use the skill.")
    elif not is_read_as_text(written, value, host):
        severity: Severity = "error" if host.needs or trips else "warning"
        yield Finding(severity, "not-text", phrase("YAML does not read the {key} as text.", key=key), _QUOTE_IT)
