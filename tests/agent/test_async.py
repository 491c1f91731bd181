"""Sessions and reviews in an async program."""

import asyncio
import re
import subprocess
import sys
import threading

import apsw
import pytest

import lorelog
from conversations import converse
from refusals import refused
from turns import add, reply, texts, work

LEARNED = reply(add("Builds use pnpm."))


def test_200_conversations_over_50_stores_lose_nothing_and_share_nothing(tmp_path):
    stores = [lorelog.open(tmp_path / str(user)) for user in range(50)]

    async def everyone():
        talks = [converse(stores[talk % 50], talk % 50, talk, lambda: asyncio.sleep(0), 1) for talk in range(200)]
        return await asyncio.gather(*talks)

    for user, store in enumerate(stores):
        store.memory.add(f"The door is shade{user}x999.")
    for talk, shown in enumerate(asyncio.run(everyone())):
        assert set(re.findall(r"shade(\d+)x", shown)) == {str(talk % 50)}
    for user, store in enumerate(stores):
        with store:
            talks = range(user, 200, 50)
            lockers = {f"Locker 0 of talk {talk} is shade{user}x{talk}." for talk in talks}
            assert set(texts(store)[1:]) == lockers
            assert set(texts(store, "user")) == {f"My colour in talk {talk} is shade{user}x{talk}." for talk in talks}
            assert [len(store.transcripts.read(f"talk {talk}")) for talk in talks] == [5] * 4
            assert not store.reviews.due() and not store.reviews.status().failed_open and store.verify().ok


def test_a_locked_store_holds_up_neither_the_loop_nor_another_store(store, tmp_path):
    store.memory.add("One.")
    holder = apsw.Connection(str(store.home / "learning.db"))
    holder.execute("BEGIN IMMEDIATE")

    async def main(other):
        writes = [
            store.async_session("s1").call("memory", {"action": "add", "content": f"Fact {n}."}) for n in range(9)
        ]
        stuck = asyncio.gather(*writes)
        await asyncio.sleep(0)
        assert (await other.async_session("s1").call("memory", {"action": "add", "content": "Free."}))["ok"]
        assert not stuck.done()
        holder.close()
        await stuck

    with lorelog.open(tmp_path / "other") as other:
        asyncio.run(main(other))
    assert texts(store)[1:] == [f"Fact {n}." for n in range(9)]


def test_a_turn_is_recorded_though_its_caller_is_cancelled_and_a_mistake_still_raises(store):
    async def main():
        session = store.async_session("s1")
        ending = asyncio.ensure_future(session.end_turn(work()))
        await asyncio.sleep(0)
        ending.cancel()
        assert await session.review_due()
        with refused("bad-argument"):
            await session.end_turn([{"role": "nobody"}])

    asyncio.run(main())


def test_an_async_model_runs_on_the_callers_loop_and_a_blocking_one_does_not(store):
    threads = []

    def blocking(request):
        threads.append(threading.current_thread())
        return LEARNED

    async def model(request):
        return blocking(request)

    for number, each in enumerate((model, blocking)):
        store.session(f"s{number}").end_turn(work())
        asyncio.run(store.reviews.arun(each))
    assert threads[0] is threading.current_thread() is not threads[1] and texts(store) == ["Builds use pnpm."]


def test_run_refuses_an_async_model_and_the_turn_keeps_its_attempts(store):
    async def model(request):
        return LEARNED

    store.session("s1").end_turn(work())
    with refused("bad-argument") as caught:
        store.reviews.run(model)
    assert "arun" in caught.value.hint and not list(store.log(kind="review.failed"))
    assert asyncio.run(store.reviews.arun(model))


def test_an_async_model_that_fails_or_overruns_is_recorded(store, configure):
    configure("[review]\ntimeout = 1")
    store.session("s1").end_turn(work())

    async def broken(request):
        raise ConnectionError("down")

    assert asyncio.run(store.reviews.arun(broken)) == asyncio.run(store.reviews.arun(lambda _: asyncio.sleep(99))) == []
    assert len(list(store.log(kind="review.failed"))) == 2


@pytest.mark.parametrize("how", ["arun", "start"])
def test_a_review_that_is_cut_off_leaves_its_turn_queued(store, how):
    store.session("s1").end_turn(work())
    before = set(threading.enumerate())

    async def main():
        asked = asyncio.Event()

        async def model(request):
            asked.set()
            await asyncio.sleep(99)

        review = getattr(store.reviews, how)(model)
        task = asyncio.ensure_future(review) if how == "arun" else None
        await asked.wait()
        if task:
            task.cancel()

    asyncio.run(main())
    for thread in set(threading.enumerate()) - before:
        if thread.name == "lorelog review":
            thread.join()
    assert not list(store.log(kind="review.failed")) and store.reviews.run(lambda _: LEARNED)


def test_a_script_that_starts_a_review_finishes_it_before_it_exits(store):
    store.session("s1").end_turn(work())
    model = f"lambda _: time.sleep(0.2) or {LEARNED!r}"
    script = f"import lorelog, time; lorelog.open({str(store.home)!r}).reviews.start({model})"
    subprocess.run([sys.executable, "-c", script], check=True)
    assert texts(store) == ["Builds use pnpm."]
