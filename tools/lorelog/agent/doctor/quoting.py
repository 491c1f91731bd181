"""Put quotes round values that were meant as text but that YAML rejects, cuts or reads as something else."""

import re
from collections.abc import Callable

import attrs

from lorelog.text import frontmatter
from lorelog.text.frontmatter import Parts
from lorelog_eventlog.error import Error

_PROSE_KEYS = {"name", "description", "when_to_use", "whenToUse", "argument-hint", "compatibility"}
# A top-level key with a value that starts on its line, and the indented lines that continue it.
_ENTRY = re.compile(
    r"^(?P<lead>(?P<key>[\w-]++):[ \t]++)(?P<value>[^\r\n]*\S(?:[ \t]*+\r?\n[ \t]++[^\r\n]*\S)*)", re.MULTILINE
)
_BLOCK_HEADER = re.compile(r"[|>][-+\d]*(?:[ \t]+#.*)?[ \t]*\r?$", re.MULTILINE)
_MAY_BE_STRUCTURE = re.compile(r"\n[ \t]+(?:[\w-]+:(?:\s|$)|- |#)")
_OPENS_ANCHOR_OR_ALIAS = re.compile(r"&[\w-]+|\*[\w-]+$")


def bare_values(parts: Parts) -> dict[str, str]:
    """Each top-level value that has no quotes or block header, as written, comment included."""
    return {entry["key"]: entry["value"] for entry in _ENTRY.finditer(parts.yaml) if _is_bare(entry["value"])}


def quote_where(parts: Parts, wanted: Callable[[str, str], bool]) -> Parts:
    """Quote the bare values for which `wanted(key, value)` holds, unless they could have been meant another way."""

    def quoted(entry: re.Match[str]) -> str:
        key, value = entry["key"], entry["value"]
        is_text = key in _PROSE_KEYS or value[0].isalnum()
        if not (is_text and _is_bare(value) and not _MAY_BE_STRUCTURE.search(value) and wanted(key, value)):
            return entry[0]
        return entry["lead"] + frontmatter.quote(" ".join(line.strip() for line in value.split("\n")))

    return attrs.evolve(parts, yaml=_ENTRY.sub(quoted, parts.yaml))


def breaks_yaml(key: str, value: str) -> bool:
    return not is_valid(Parts("", f"{key}: {value}\n", "", ""))


def is_valid(parts: Parts) -> bool:
    try:
        frontmatter.load(parts)
    except Error:
        return False
    return True


def _is_bare(value: str) -> bool:
    return not (value.startswith(("'", '"', "# ")) or _BLOCK_HEADER.match(value) or _OPENS_ANCHOR_OR_ALIAS.match(value))
