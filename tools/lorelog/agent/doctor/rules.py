"""Each host's rules for one skill file. Pure: bytes and a path in, findings out."""

import re
from collections.abc import Iterator
from pathlib import PurePath, PurePosixPath
from typing import Any

from lorelog.agent.doctor import quoting
from lorelog.agent.doctor.hosts import Host, host_named
from lorelog.agent.doctor.report import Finding, Severity
from lorelog.text import frontmatter
from lorelog.text.frontmatter import Parts
from lorelog.text.skill_text import KEBAB_CASE, MAX_NAME, one_line, suggest_name, utf16_length
from lorelog_eventlog.error import Error
from lorelog_eventlog.events.skills import SKILL_FILE

_DSH_RETIRED_KEYS = {
    "disableModelInvocation": "disable-model-invocation",
    "modelInvocable": "disable-model-invocation",
    "userInvocable": "user-invocable",
}
_DSH_SWITCH_VALUES = {"true", "false", "yes", "no", "on", "off", "0", "1"}
# Ordinary characters to DSH's YAML parser; ours refuses them or takes them for line breaks.
_TEXT_TO_DSH = re.compile(r"[\x01-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u2028\u2029\ufffe\uffff]|\r(?!\n)")
_CODEX_QUOTES_IT = re.compile(r"[\[{@`].*|.*:[ \t].*")
# Text in YAML 1.2 that Hermes's YAML 1.1 reads as a boolean, a date or a base-60 number.
_YAML_11_FALSE = {"no", "No", "NO", "off", "Off", "OFF"}
_YAML_11_OTHER = re.compile(r"yes|Yes|YES|on|On|ON|\d{4}-\d\d-\d\d|[1-9]\d*(?::[0-5]?\d)+")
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
        message = f"The name {name[:80]!r} differs from the folder or file name {folder!r}."
        findings.append(Finding("warning", "name-mismatch", message, "Rename one of them."))
    return folder if host.id == "claude-code" else name or folder, findings


def folder_name(relative: PurePosixPath) -> str:
    return one_line(relative.parent.name or relative.stem)


def check_content(data: bytes, host: Host) -> tuple[dict[Any, Any], list[Finding]]:
    """The frontmatter's values, if they can be read, and the findings that do not depend on where the file is."""
    try:
        text = data.decode()
    except UnicodeDecodeError as error:
        severity: Severity = "warning" if host.id == "claude-code" else "error"
        return {}, [Finding(severity, "not-utf8", f"Byte {error.start} is not UTF-8.", "Save the file as UTF-8.")]
    findings = []
    if host.id == "dsh" and "\0" in text:
        findings.append(Finding("error", "nul-byte", "DSH takes a file with a NUL byte for binary.", "Remove it."))
    try:
        parts = frontmatter.split(_TEXT_TO_DSH.sub("\ufffd", text) if host.id == "dsh" else text)
    except Error as error:
        return {}, [*findings, _unusable(host, "no-frontmatter", error.data["cause"], error.hint)]
    findings += _check_fences(parts, host)
    try:
        values = frontmatter.load(parts)
    except Error as error:
        if error.data.get("limit"):
            return {}, [*findings, not_examined(f"in its frontmatter, {error.data['cause']}")]
        return _check_invalid_yaml(parts, error, host, findings)
    return values, [*findings, *_check_values(parts, values, host)]


def not_examined(cause: str) -> Finding:
    return Finding("warning", "not-examined", f"The file was not examined: {cause}.", "Make it smaller or simpler.")


def is_read_as_text(written: str, value: object, host: Host) -> bool:
    """Whether the host gets text from a value written bare (or, if `written` is empty, in any other way)."""
    written = _uncommented(written)
    if host.id == "hermes" and (written in _YAML_11_FALSE or _YAML_11_OTHER.fullmatch(written)):
        return False
    return isinstance(value, str) or (host.id == "codex" and isinstance(value, int | float))


def _uncommented(written: str) -> str:
    return _COMMENT.sub("", written).strip()


def _unusable(host: Host, code: str, cause: str, hint: str) -> Finding:
    if host.needs:
        return Finding("error", code, f"The frontmatter cannot be used: {cause}.", hint)
    return Finding("warning", code, f"The frontmatter may be ignored or misread: {cause}.", hint)


def _check_place(relative: PurePosixPath, host: Host) -> Iterator[Finding]:
    depth = len(relative.parts) - 1
    if depth == 0 and host.id != "dsh":
        hint = f"Move it to {relative.stem}/{SKILL_FILE}."
        yield Finding("error", "flat-file", "Only DSH lists a skill that has no folder of its own.", hint)
    if depth and relative.name != SKILL_FILE:
        yield Finding("error", "file-name", f"Hosts look for {SKILL_FILE}, not {relative.name}.", "Rename the file.")
    if host.depth and depth > host.depth:
        message = f"The skill is {depth} folders below the root; the search stops at {host.depth}."
        yield Finding("error", "too-deep", message, "Move or link its folder directly under the root.")


def _check_fences(parts: Parts, host: Host) -> Iterator[Finding]:
    opening = parts.opening.removeprefix("\ufeff")
    if host.id == "codex" and opening != parts.opening:
        yield _unusable(host, "bom", "a byte order mark comes before the first ---", "Save the file without one.")
    if not opening.startswith("---"):
        yield _unusable(host, "blank-start", "a blank line comes before the first ---", "Remove it.")
    if host.id == "dsh" and re.search(r"---[ \t]", opening + parts.closing):
        yield _unusable(host, "fence-space", "white space follows a ---", "Remove it.")


def _check_invalid_yaml(
    parts: Parts, error: Error, host: Host, findings: list[Finding]
) -> tuple[dict[Any, Any], list[Finding]]:
    if host.id == "codex":
        parts = quoting.quote_where(
            parts, lambda k, v: bool(_CODEX_QUOTES_IT.fullmatch(v)) and quoting.breaks_yaml(k, v)
        )
        if quoting.is_valid(parts):
            values = frontmatter.load(parts)
            message = f"Codex has to guess at the frontmatter: {error.data['cause']}."
            guess = Finding("warning", "bad-yaml", message, error.hint)
            return values, [*findings, guess, *_check_values(parts, values, host)]
    return {}, [*findings, _unusable(host, "bad-yaml", error.data["cause"], error.hint)]


def _check_values(parts: Parts, values: dict[Any, Any], host: Host) -> Iterator[Finding]:
    bare = quoting.bare_values(parts)
    for key in ("name", "description"):
        yield from _check_text(key, bare.get(key, ""), values, host)
    description = one_line(values.get("description"))
    if host.id == "claude-code":
        description += one_line(values.get("when_to_use"))
    length = utf16_length(description) if host.id in ("dsh", "claude-code") else len(description)
    if length > host.shown:
        message = f"The description has {length} characters; {host.title} shows the model {host.shown}."
        yield Finding("warning", "description-cut", message, "Put what matters first.")
    if host.id == "dsh":
        yield from _check_for_dsh(parts, values)
    elif host.id != "claude-code" and len(one_line(values.get("name"))) > MAX_NAME:
        severity: Severity = "error" if host.id == "codex" else "warning"
        yield Finding(severity, "bad-name", f"The name is longer than {MAX_NAME} characters.", "Shorten it.")
    if host.id == "codex" and not isinstance(values.get("metadata"), dict | None):
        yield Finding("error", "bad-metadata", "metadata is not a mapping.", "Indent `key: value` lines below it.")


def _check_text(key: str, written: str, values: dict[Any, Any], host: Host) -> Iterator[Finding]:
    value = values.get(key)
    if key == "description" and (cut := _COMMENT.search(written)):
        message = f"YAML takes {cut[0].strip()[:40]!r} for a comment and leaves it out of the {key}."
        yield Finding("warning", "comment-cut", message, "If it is part of the text, put the value in quotes.")
    # Hermes passes over a description that is false or a collection; anything else that is not text stops it.
    passed_over = not value or _uncommented(written) in _YAML_11_FALSE or isinstance(value, list | dict)
    stops_hermes = host.id == "hermes" and (key == "name" or not passed_over)
    if value is None and key in values and stops_hermes:
        yield Finding("error", "no-name", "The name is empty.", "Give it a value.")
    elif value is None or (isinstance(value, str) and not value.strip()):
        if key in host.needs and not (host.id == "dsh" and value):
            yield Finding("error", f"no-{key}", f"There is no {key}.", f"Add `{key}:` with a value.")
        elif key == "description":
            yield Finding("warning", "no-description", "There is no description.", "Say when to use the skill.")
    elif not is_read_as_text(written, value, host):
        severity: Severity = "error" if host.needs or stops_hermes else "warning"
        yield Finding(severity, "not-text", f"YAML does not read the {key} as text.", _QUOTE_IT)


def _check_for_dsh(parts: Parts, values: dict[Any, Any]) -> Iterator[Finding]:
    name = values.get("name")
    if isinstance(name, str) and name and not KEBAB_CASE.fullmatch(name):
        message = f"The name {name[:80]!r} may hold only a-z, 0-9 and single hyphens between them."
        yield Finding("error", "bad-name", message, f"Try {suggest_name(name) or 'my-skill'!r}.")
    for key, successor in _DSH_RETIRED_KEYS.items():
        if key in values:
            yield Finding("error", "retired-key", f"DSH refuses the key {key}.", f"Use {successor}.")
    for key in ("disable-model-invocation", "user-invocable"):
        if key in values and str(values[key]).lower() not in _DSH_SWITCH_VALUES:
            yield Finding("error", "bad-switch", f"{key} is neither true nor false.", "Write true or false.")
    # DSH's parser holds to two rules of YAML that ours lets pass.
    if re.search(r"[\"'\[{]", parts.yaml):
        for key, span in frontmatter.spans(parts).items():
            written = parts.yaml[span.start : span.end]
            if written.startswith(("'", '"', "[", "{")) and re.search(r"\n[^\s\]}#]", written):
                yield Finding("error", "bad-yaml", f"The value of {key!r} runs on without indentation.", "Indent it.")
            elif span.style in ("'", '"') and parts.yaml.startswith("#", span.end):
                yield Finding("error", "bad-yaml", f"A comment touches the value of {key!r}.", "Put a space before #.")
