"""How long an event loop stands still while it serves many users, with lorelog and with a session that does nothing."""

import asyncio
import os
import resource
import tempfile
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import lorelog
from conversations import converse
from timing import Line, Row, Size, ms, series

_TICK = 0.001
_THINKING = 1.0  # seconds that the model takes for a step; the conversations start within one such step


class _Nothing:
    """Stands in for a store, its sessions and its reviews."""

    def __init__(self) -> None:
        self.reviews = self

    def async_session(self, _: str) -> "_Nothing":
        return self

    async def call(self, *_: object) -> dict[str, str]:
        return {"message": ""}

    def __getattr__(self, _: str) -> Any:
        return lambda *_, **__: asyncio.sleep(0, "")


def rows(size: Size) -> Iterable[Row | Line]:
    users = 50 if size == "full" else 10
    with tempfile.TemporaryDirectory() as folder:
        with lorelog.open(Path(folder, "warm")) as warm:  # so that no import is timed
            asyncio.run(converse(warm, 0, 0, lambda: asyncio.sleep(0)))
        files, memory = len(os.listdir("/dev/fd")), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        stores = [lorelog.open(Path(folder, str(user))) for user in range(users)]
        started = time.process_time()
        ours = asyncio.run(_stalls(stores))
        cpu = time.process_time() - started
        files, memory = len(os.listdir("/dev/fd")) - files, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - memory
        bare = asyncio.run(_stalls([_Nothing()] * users))
        for store in stores:
            store.close()
        disk = sum(path.stat().st_size for path in Path(folder, "0").rglob("*"))
    each = []
    for share in (0.99, 1):
        one, other = (stalls[int(share * (len(stalls) - 1))] for stalls in (ours, bare))
        each.append(Row(f"stalls at {share:.0%}", "", f"without lorelog, {ms(other)}", one * 1000, " ms", at_most=10))
    yield series(f"{4 * users} async conversations: the loop's stall, p99 and longest", each)
    yield Row("CPU for a turn of three steps and its review", "", "", 1000 * cpu / users / 8, " ms")
    cost = f"{files / users:.0f} files, {disk / 1e6:.1f} MB of disk"
    yield Row("memory for an open store", cost, "", memory / users / 1000, " MB")


async def _stalls(stores: list[Any]) -> list[float]:
    """By how much each tick came late, in order of size."""
    count = 4 * len(stores)

    async def talk(number: int) -> None:
        await asyncio.sleep(_THINKING * number / count)
        await converse(stores[number % len(stores)], number % len(stores), number, lambda: asyncio.sleep(_THINKING))

    everyone = asyncio.gather(*map(talk, range(count)))
    await asyncio.sleep(0)
    stalls = []
    while not everyone.done():
        before = time.perf_counter()
        await asyncio.sleep(_TICK)
        stalls.append(time.perf_counter() - before - _TICK)
    await everyone
    return sorted(stalls)
