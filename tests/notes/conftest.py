from datetime import datetime

import pytest

import lorelog


class Clock:
    def __init__(self):
        self.now = int(datetime(2027, 1, 4, 12).timestamp() * 1000)

    def __call__(self):
        self.now += 1
        return self.now

    def wait(self, days):
        self.now += int(days * 86_400_000)


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def store(tmp_path, clock):
    with lorelog.open(tmp_path / "store", clock=clock) as store:
        yield store


@pytest.fixture
def repository(tmp_path):
    def repository(name):
        (tmp_path / name / ".git").mkdir(parents=True)
        return tmp_path / name

    return repository


@pytest.fixture
def shop(repository):
    return repository("shop")


@pytest.fixture
def blog(repository):
    return repository("blog")
