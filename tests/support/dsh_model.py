"""The scripted model behind a real DSH, and the plugin's child processes."""

import json
from pathlib import Path

from model_server import ModelServer, Reply, text_of

NOTHING = json.dumps({"memory": [], "skill": None, "reason": "nothing new"})


def shell(command):
    return Reply(tool_calls=[("bash", {"command": command, "description": "Run it"})])


def remember(text):
    return Reply(tool_calls=[("memory", {"action": "add", "target": "memory", "content": text})])


class Model(ModelServer):
    """The script is the conversation's. Reviews and summaries, which come at their own times, are answered apart."""

    def __init__(self):
        super().__init__()
        self.review, self.summary = Reply(NOTHING), lambda body: Reply("They ported the zeppelin.")
        self.turns, self.reviews, self.summaries = [], [], []

    def next_reply(self, body):
        if "compaction engine" in text_of(body) or "You write a summary" in text_of(body):
            self.summaries.append(body)
            return self.summary(body)
        (self.turns if body.get("tools") else self.reviews).append(body)
        return super().next_reply(body) if body.get("tools") else self.review

    @property
    def last(self):
        return text_of(self.turns[-1])


def children(store):
    """The processes that serve this test's store."""
    found = []
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        try:
            words = path.read_bytes().split(b"\0")
        except OSError:
            continue
        if words[-3:-1] == [b"lorelog.adapters.dsh", bytes(store.home)]:
            found.append(int(path.parent.name))
    return found
