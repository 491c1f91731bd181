"""`lorelog-hook CLIENT`: one payload on stdin, at most one answer on stdout, and always exit code 0.

Clients take exit code 2 as "block", so this module uses no argument parser and imports only what cannot fail.
"""

import gc
import os
import sys
import threading
from contextlib import suppress
from typing import NoReturn

MAX_PAYLOAD = 32_000_000  # bytes
PATIENCE = 8  # seconds; then the client carries on without an answer


def main() -> NoReturn:
    gc.disable()  # the process is over before a collection could pay
    with suppress(BaseException):
        words = [part for word in sys.argv[1:] for part in (word.split("=", 1) if word[:2] == "--" else [word])]
        _run(words)
    os._exit(0)  # the store is closed and the answer written, so taking the interpreter apart would only cost time


def _run(words: list[str]) -> None:
    import json

    from lorelog.core.harnesses import REVIEWING, has
    from lorelog.core.home import find_home
    from lorelog.fail_open import fail_open, record_failure
    from lorelog_eventlog.error import Error

    def give(reply: dict[str, object]) -> None:
        if reply:
            with open(1, "w", encoding="ascii", closefd=False) as stdout:  # sys.stdout could still fail at exit
                stdout.write(json.dumps(reply) + "\n")

    def give_up() -> None:
        try:
            record_failure(
                home, "hook", Error("busy", f"The hook gave up after {PATIENCE} s.", "Run `lorelog verify`.")
            )
        finally:
            os._exit(0)

    if "--help" in words or "-h" in words or os.isatty(0):
        _print_usage()
        return
    home = find_home(_take_option(words, "--store"))
    watchdog = threading.Timer(PATIENCE, give_up)
    watchdog.daemon = True
    watchdog.start()
    with fail_open(home, "hook"):
        data = _read_stdin()
        if REVIEWING in os.environ:
            return
        clients = [word for word in words if word != "--json"]
        if len(clients) != 1 or not has(clients[0], "hooks"):
            raise Error("bad-argument", _print_usage())
        if len(data) > MAX_PAYLOAD:
            raise Error("too-large", f"The payload is over {MAX_PAYLOAD:,} bytes.")
        from lorelog.adapters.hook.lazy import defer_imports

        defer_imports()
        from lorelog.adapters.hook.events import answer

        answer(clients[0], home, json.loads(data.decode("utf-8-sig", "replace")), give)
    watchdog.cancel()


def _print_usage() -> str:
    from lorelog.core.harnesses import having

    usage = f"usage: lorelog-hook {'|'.join(having('hooks'))} [--store FOLDER] < payload.json"
    os.write(2, f"{usage}\n".encode())
    return usage


def _take_option(words: list[str], name: str) -> str | None:
    if name not in words[:-1]:
        return None
    place = words.index(name)
    del words[place]
    return words.pop(place)


def _read_stdin() -> bytes:
    with open(0, "rb", closefd=False) as stdin:
        data = stdin.read(MAX_PAYLOAD + 1)
        while stdin.read(1 << 20):  # or the client would be left with a broken pipe
            pass
    return data
