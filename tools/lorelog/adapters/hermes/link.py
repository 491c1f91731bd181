"""lorelog.json, by which a Hermes home names its store."""

import json
import os
from pathlib import Path

import attrs

from lorelog.core.boundary import structure
from lorelog.core.textfile import read_text
from lorelog_eventlog.error import Error

NAME = "lorelog"  # of the plugin, its toolset and its context engine
LINK_FILE = "lorelog.json"
_MAX_BYTES = 100_000
_HINT = "Run `lorelog install hermes` again."


@attrs.frozen
class Link:
    store: str
    home: str  # a copy of the home, such as a cloned profile, is not attached: the store does not write its files

    @property
    def text(self) -> str:
        return json.dumps(attrs.asdict(self), indent=2) + "\n"


def parse(text: str, path: Path) -> Link:
    try:
        data = json.loads(text)
    except (ValueError, RecursionError):
        raise Error("bad-config", f"{path} is not JSON.", f"Delete it. {_HINT}") from None
    return structure(data, Link, code="bad-config", what=str(path), hint=f"Delete it. {_HINT}")


def store_of(home: Path) -> Path:
    path = home / LINK_FILE
    link = parse(read_text(path, _MAX_BYTES), path)
    if os.path.realpath(link.home) != os.path.realpath(home):
        raise Error("bad-config", f"{home} is not attached: its {LINK_FILE} was written for {link.home}.", _HINT)
    return Path(link.store)
