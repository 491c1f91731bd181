import pytest

import postgres
from machines import machines, texts

pytestmark = pytest.mark.peer


def test_erasures_sync_through_pgbouncer_in_transaction_mode():
    with postgres.running() as server, server.pooled() as url, machines(2) as (a, b):
        for number in range(8):
            secret = f"the-door-code-{number}-zebra"
            a.memory.add(f"Door {number} opens with {secret}.")
            a.sync(url)
            b.sync(url)
            a.erase(secret)
            a.sync(url)
            b.sync(url)
        on_hub = b"".join(line for (line,) in postgres.query(server.url(), "SELECT line FROM lorelog_events"))
        assert b"opens with" in on_hub and b"zebra" not in on_hub
        assert texts(a) == texts(b) == [f"Door {number} opens with [erased]." for number in range(8)]
