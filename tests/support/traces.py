"""Looking at a store from outside: searching its bytes, and tampering with them."""

import subprocess
import sys
from contextlib import closing

import apsw

# In a child, because closing a database file drops every lock that this process holds on it.
_SEARCH = """
import os, sys
needle = sys.stdin.buffer.read().lower()
for top in sys.argv[1:]:
    for folder, _, names in os.walk(top):
        for path in (os.path.join(folder, name) for name in names):
            if needle in os.fsencode(path[len(top):]).lower() or needle in open(path, "rb").read().lower():
                print(os.path.relpath(path, top))
"""


def traces(text, *folders):
    """The files whose name or bytes hold a text, in any ASCII letter case."""
    found = subprocess.run([sys.executable, "-IS", "-c", _SEARCH, *folders], input=text.encode(), capture_output=True)
    assert not found.stderr
    return sorted(found.stdout.decode().split())


def tamper(path, sql, *values):
    """Run SQL as someone who ignores the triggers."""
    with closing(apsw.Connection(str(path))) as db:
        db.config(apsw.SQLITE_DBCONFIG_ENABLE_TRIGGER, 0)
        db.execute(sql, values).fetchall()


def events_of(log):
    return [event for page in log.pages() for event in page]


def assert_sound(store):
    assert store.verify().problems == []
