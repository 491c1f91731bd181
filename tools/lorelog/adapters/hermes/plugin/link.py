"""lorelog.json, by which a Hermes home names its store and the command of the child that serves it."""

import json
import logging
import os
from functools import lru_cache

NAME = "lorelog"  # of the toolset, the commands and the context engine
LINK_FILE = "lorelog.json"
VERBS = "log [N] | pending | approve ID | reject ID | undo ID"  # of /lorelog

log = logging.getLogger(NAME)


def command_of(home: str) -> tuple[str, ...] | None:
    """None if the home is not attached."""
    try:
        status = os.stat(os.path.join(home, LINK_FILE))
    except OSError:
        return None
    return _read(home, (status.st_mtime_ns, status.st_size, status.st_ino))


@lru_cache(maxsize=64)
def _read(home: str, _version: object) -> tuple[str, ...] | None:
    try:
        with open(os.path.join(home, LINK_FILE), "rb") as file:
            link = json.load(file)
        if os.path.realpath(link["home"]) != os.path.realpath(home):
            raise ValueError(f"it was written for {link['home']}")
        os.stat(link["command"][0])
        return tuple(link["command"])
    except (OSError, ValueError, LookupError, TypeError) as problem:
        log.warning("%s does not attach %s: %r. Run `lorelog install hermes` again.", LINK_FILE, home, problem)
        return None
