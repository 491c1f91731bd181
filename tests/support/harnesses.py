"""The four real harnesses behind one interface, each installed and in a checkout of its own of one project."""

import json
import os
import subprocess
import sys
from pathlib import Path

import dsh_model
import real_clients
from dsh_driver import Dsh as RealDsh
from dsh_driver import wait_for
from hermes_home import HermesHome, call, long_lived
from model_server import Reply, text_of
from repositories import repository


class _Harness:
    def __init__(self, model, store, folder):
        """`model` is a `dsh_model.Model`, which answers reviews apart from the conversation."""
        self.model, self.store, self.cwd = model, store, folder / "project"
        repository(self.cwd, "https://example.com/acme/lighthouse")
        self.install(folder)

    def session(self, request, *steps):
        """A new session of one turn, in which the model takes these steps. Returns the text of each request."""
        start = len(self.model.turns)
        self.model.script += steps
        self.ask(request)
        return list(map(text_of, self.model.turns[start:]))

    def reviewed_session(self, request, learned):
        """One whose review saves `learned`, on the strength of the request."""
        part = {"quote": request, "target": "user", "action": "add", "content": learned}
        self.model.review = Reply(json.dumps({"memory": [part], "reason": "the user said so"}))
        self.ask(request, until=lambda: self.store.memory.entries("user"))
        self.model.review = Reply(dsh_model.NOTHING)

    def tool(self, name, /, **arguments):
        return call(name, **arguments)


class Hermes(_Harness):
    NAME = "hermes"

    def install(self, folder):
        self.home = HermesHome(self.cwd / ".hermes", self.model, self.store.home)
        self.home.env["HOME"] = str(folder)
        self.home.install()

    def ask(self, request):
        self.home.ask(request)

    def reviewed_session(self, request, learned):
        """Hermes reviews by itself, with tools. `hermes -z` would exit before that."""
        self.model.script += ["Done.", call("memory", action="add", target="user", content=learned), "Saved."]
        with long_lived(self.home) as hermes:
            hermes(self.home, "turn", session="reviewed", text=request, review=True)

    def shell(self, command):
        return call("terminal", command=command)


class Dsh(_Harness):
    NAME = "dsh"

    def install(self, folder):
        self.dsh = RealDsh(folder, self.model, user_home=Path.home())
        words = ["--store", self.store.home, "install", "dsh", "--home", self.dsh.home]
        subprocess.run([sys.executable, "-m", "lorelog", *words], check=True, capture_output=True)

    def ask(self, request, until=lambda: True):
        with self.dsh:
            assert self.dsh.run(request, f"dsh-{os.urandom(4).hex()}").finish_reason == "completed"
            wait_for(until)

    def shell(self, command):
        return dsh_model.shell(command)


class _Client(_Harness):
    def install(self, folder):
        self.client = self.DRIVER(self.model, self.store.home, self.cwd)
        self.shell, self.tool = self.client.shell, self.client.tool
        self.client.install("--review-with", self.client.program)

    def ask(self, request, until=lambda: True):
        self.client.ask(request)
        wait_for(until)


class ClaudeCode(_Client):
    NAME, DRIVER = "claude-code", real_clients.ClaudeCode


class Codex(_Client):
    NAME, DRIVER = "codex", real_clients.Codex


HARNESSES = (Hermes, Dsh, ClaudeCode, Codex)
