import json
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import psycopg
import pytest
from hypothesis import given, settings

import postgres
from lorelog.store import writer_of
from lorelog.sync.status import sync_status
from machines import SECRETS, events_of, holds, learned, machines, play, stories, texts
from postgres import PASSWORD, query
from refusals import refused

pytestmark = pytest.mark.peer

SECRET = SECRETS[0]


@pytest.fixture(scope="module")
def server():
    with postgres.running() as server:
        yield server


@pytest.fixture
def url(server):
    return server.new_database()


@pytest.fixture
def pair():
    with machines(2) as stores:
        yield stores


def on_hub(url):
    return b"".join(line for (line,) in query(url, "SELECT line FROM lorelog_events")).decode()


@contextmanager
def stalled_in_mid_send(url):
    """The hub stops at the second row that it is sent. Gives a function that waits until it has."""
    query(
        url,
        """CREATE FUNCTION stall() RETURNS trigger AS 'BEGIN PERFORM pg_sleep(60); RETURN NEW; END' LANGUAGE plpgsql;
        CREATE TRIGGER stall AFTER INSERT ON lorelog_events FOR EACH ROW WHEN (NEW.n = 2) EXECUTE FUNCTION stall()""",
    )

    def wait():
        deadline = time.monotonic() + 30
        while not query(url, "SELECT 1 FROM pg_stat_activity WHERE wait_event = 'PgSleep'"):
            assert time.monotonic() < deadline
            time.sleep(0.02)

    yield wait
    query(url, "SELECT pg_cancel_backend(pid) FROM pg_stat_activity WHERE wait_event = 'PgSleep'")
    query(url, "DROP FUNCTION stall CASCADE")


@settings(max_examples=settings().max_examples // 5)
@given(stories)
def test_three_stores_agree_through_a_hub(server, story):
    url = server.new_database()
    erased = play(story, lambda store, _: store.sync(url))
    assert not [secret for secret in erased if secret in on_hub(url)]


def test_only_what_is_new_is_carried(url, pair):
    a, b = pair
    a.memory.add("One.")
    a.memory.add("Two.")
    assert [(o.sent, o.received) for o in (a.sync(url), b.sync(url))] == [(2, 0), (0, 2)]
    a.memory.add("Three.")
    assert [(o.sent, o.received) for o in (a.sync(url), b.sync(url), a.sync(url))] == [(1, 0), (0, 1), (0, 0)]
    assert texts(b) == ["One.", "Two.", "Three."]


def test_a_support_file_is_on_the_hub_once_until_it_is_erased(url, pair):
    a, b = pair
    a.skills.learn("ship", "Ships.", "Go.", files={"notes.md": "The door is okapi7731."})
    for store in (a, b, a, b):
        store.sync(url)
        store.skills.append("ship", "Then wait.")
    assert on_hub(url).count("The door is") == 1
    b.erase("okapi7731")
    b.sync(url)
    a.sync(url)
    assert "okapi7731" not in on_hub(url) and a.skills.get("ship").files["notes.md"].text == "The door is [erased]."


def test_named_memories_are_kept_apart(url, pair):
    a, b = pair
    a.memory.add("For work.")
    a.sync(url, "work")
    assert b.sync(url, "home").received == 0
    assert b.sync(url, "work").received == 1


def test_a_server_killed_in_mid_sync_loses_nothing(server, url, pair):
    a, b = pair
    b.memory.add("From b.")
    b.sync(url)
    for text in ("One.", "Two.", "Three."):
        a.memory.add(text)
    with stalled_in_mid_send(url) as wait, ThreadPoolExecutor() as pool:
        syncing = pool.submit(a.sync, url)
        wait()
        server.kill()
        with refused("hub"):
            syncing.result()
        a.memory.add("Offline.")
        server.start()
    assert "One." not in on_hub(url) and "From b." in on_hub(url) and a.verify()
    assert a.sync(url).sent == 4
    b.sync(url)
    assert learned(a) == learned(b) and len(texts(b)) == 5


def test_a_client_killed_in_mid_sync_loses_nothing(url, pair):
    a, b = pair
    b.sync(url)
    a.memory.add("One.")
    a.memory.add("Two.")
    with stalled_in_mid_send(url) as wait:
        client = subprocess.Popen([sys.executable, "-m", "lorelog", "sync", url, "--store", a.home])
        wait()
        client.kill()
        client.wait()
    assert a.sync(url).sent == b.sync(url).received == 2


@pytest.mark.parametrize("emptying", ["TRUNCATE lorelog_events", "DROP TABLE lorelog_events"])
def test_an_emptied_hub_costs_nothing_and_is_refilled(url, pair, store, emptying):
    a, b = pair
    a.memory.add("From a.")
    b.memory.add("From b.")
    for machine in (a, b, a):
        machine.sync(url)
    before = events_of(a)
    query(url, emptying)
    assert a.sync(url).sent == 2 and events_of(a) == before
    store.sync(url)
    assert texts(store) == texts(a) == texts(b)


def test_many_machines_may_sync_at_once(url):
    def work(numbered):
        n, store = numbered
        for turn in range(3):
            store.memory.add(f"Note {turn} of {n}.")
            store.sync(url)

    with machines(8) as stores, ThreadPoolExecutor(8) as pool:
        list(pool.map(work, enumerate(stores)))
        list(pool.map(lambda store: store.sync(url), stores))
        assert all(texts(store) == texts(stores[0]) for store in stores) and len(texts(stores[0])) == 24


def test_erased_text_leaves_the_hub_and_stays_out(url, pair):
    a, b = pair
    a.memory.add(f"The key is {SECRET}.")
    a.sync(url)
    b.sync(url)
    b.memory.add(f"Unsent {SECRET} too.")
    assert SECRET in on_hub(url)
    a.erase(SECRET)
    a.sync(url)
    assert SECRET not in on_hub(url)
    b.sync(url)
    assert SECRET not in on_hub(url) and not holds(b, SECRET) and "Unsent [erased] too." in texts(b)


def test_a_damaged_row_on_the_hub_is_refused(url, pair):
    a, b = pair
    a.memory.add("Use pnpm.")
    a.sync(url)
    query(url, "UPDATE lorelog_events SET line = convert_to(replace(convert_from(line, 'UTF8'), 'pnpm', 'x'), 'UTF8')")
    with refused("bad-events"):
        b.sync(url)
    assert texts(b) == []


def test_a_store_rolled_back_in_place_catches_up_or_is_reported_as_a_fork(url, pair):
    store, _ = pair

    def roll_back():
        store.close()
        writer_of(store).events.path.write_bytes(saved)
        (store.home / "memories/MEMORY.md").unlink()

    store.memory.add("One.")
    store.close()
    saved = writer_of(store).events.path.read_bytes()
    store.memory.add("Two.")
    store.sync(url)
    roll_back()
    store.sync(url)
    assert texts(store) == ["One.", "Two."]
    roll_back()
    store.memory.add("Three.")
    with refused("fork"):
        store.sync(url)


def test_a_role_that_may_only_use_the_table_can_sync(server, url, pair):
    a, b = pair
    a.memory.add("One.")
    a.sync(url)
    query(url, "CREATE ROLE guest LOGIN PASSWORD 'x'; GRANT SELECT, INSERT, UPDATE ON lorelog_events TO guest")
    b.memory.add("Two.")
    outcome = b.sync(url.replace(f"lorelog:{PASSWORD}", "guest:x"))
    assert (outcome.received, outcome.sent) == (1, 1)


def test_the_command_reports_and_status_tells_how_far_ahead_the_store_is(url, store, cli):
    assert sync_status(writer_of(store)) is None
    store.memory.add("One.")
    printed = cli("sync", url, "--name", "work")
    assert "1 sent" in printed and sync_status(writer_of(store)).ahead == 0
    store.memory.add("Two.")
    store.memory.add("Three.")
    assert (sync_status(writer_of(store)).name, sync_status(writer_of(store)).ahead) == ("work", 2)
    assert json.loads(cli("sync", url, "--name", "work", "--json"))["sent"] == 2
    assert PASSWORD not in printed + str(sync_status(writer_of(store))) and not holds(store, PASSWORD)


def test_a_wrong_password_is_not_repeated(url, cli):
    printed = cli("sync", url.replace(PASSWORD, "wrong-7731"), code=1)
    assert "authentication failed" in printed and "wrong-7731" not in printed
    with pytest.raises(psycopg.errors.UndefinedTable):
        on_hub(url)
