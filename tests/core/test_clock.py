import time
from datetime import UTC, datetime

import pytest

import lorelog
from refusals import refused


@pytest.mark.parametrize("clock", [lambda: time.time() * 1000, lambda: float(round(time.time()) * 1000)])
def test_a_clock_may_give_milliseconds_as_a_float(tmp_path, clock):
    with lorelog.open(tmp_path, clock=clock) as store:
        change = store.memory.add("One.")
        store.transcripts.record("s1", [lorelog.Message("user", "hello")])
        assert abs((datetime.now(UTC) - change.time).total_seconds()) < 60
    with lorelog.open(tmp_path) as store:
        assert store.verify().ok


WRONG = [time.time, time.time_ns, lambda: time.time() * 1e6, datetime.now]
WRONG += [lambda value=value: value for value in (None, "1", True, -1, float("nan"), float("inf"))]


@pytest.mark.parametrize("clock", WRONG)
def test_a_clock_in_another_unit_is_refused_before_anything_is_written(tmp_path, clock):
    with lorelog.open(tmp_path, clock=clock) as store:
        with refused("bad-argument"):
            store.memory.add("One.")
        with refused("bad-argument"):
            store.transcripts.record("s1", [lorelog.Message("user", "hello")])
    with lorelog.open(tmp_path) as store:
        assert not list(store.log()) and store.verify().ok
