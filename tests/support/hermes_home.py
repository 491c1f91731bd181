"""A scratch home for the real Hermes, whose model is a `ModelServer`.

home = HermesHome(tmp_path / "hermes", server, store.home)
home.install()            # the real `lorelog install hermes`
home.ask("Remember ...")  # the real `hermes -z`, as a new session
"""

import json
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

from model_server import MODEL, Reply
from peers import HERMES_PYTHON, ROOT


def call(tool, **arguments):
    return Reply(tool_calls=[(tool, arguments)])


def results(request):
    return [message["content"] for message in request["messages"] if message["role"] == "tool"]


def offline_settings(url):
    """Hermes's settings, with all that would reach for the network switched off."""
    return {
        "model": {"provider": "custom", "default": MODEL, "base_url": url, "api_key": "none", "context_length": 128000},
        "platform_toolsets": {"cli": ["memory", "skills", "session_search", "terminal", "file"]},
        "security": {"tirith_enabled": False, "allow_lazy_installs": False},
        "model_catalog": {"enabled": False},
        "lsp": {"enabled": False},
        "curator": {"enabled": False},
        "auxiliary": {"title_generation": {"enabled": False}},
        "agent": {"environment_probe": False},
    }


def offline_environment(scratch, url):
    """The scripted server is also the proxy, and refuses, so no request can leave the machine."""
    proxy = url.removesuffix("/v1")
    return {
        "HOME": str(scratch),
        "PATH": f"{HERMES_PYTHON.parent}:/usr/bin:/bin",
        "HTTP_PROXY": proxy,
        "HTTPS_PROXY": proxy,
        "NO_PROXY": "127.0.0.1",
    }


class HermesHome:
    def __init__(self, path, server, store, **settings):
        self.path, self.server, self.store = path, server, store
        self.env = offline_environment(path.parent, server.url) | {"HERMES_HOME": str(path)}
        path.mkdir(parents=True, exist_ok=True)
        self.configure(**offline_settings(server.url) | settings)

    def configure(self, **sections):
        """Set top-level sections of config.yaml."""
        file = self.path / "config.yaml"
        lines = file.read_text().splitlines(keepends=True) if file.exists() else []
        kept = [line for line in lines if line.partition(":")[0] not in sections]
        file.write_text("".join([*kept, *(f"{name}: {json.dumps(value)}\n" for name, value in sections.items())]))

    def run(self, program, *words, code=0):
        command = [
            (Path(sys.executable) if program == "lorelog" else HERMES_PYTHON).with_name(program),
            *map(str, words),
        ]
        done = subprocess.run(
            command, env=self.env, cwd=self.path.parent, input="", capture_output=True, text=True, timeout=300
        )
        assert done.returncode == code, done.stdout + done.stderr
        return done.stdout + done.stderr

    def lorelog(self, *words, code=0):
        return self.run("lorelog", "--store", self.store, *words, code=code)

    def install(self):
        return self.lorelog("install", "hermes")

    def ask(self, text):
        return self.run("hermes", "-z", text)


@contextmanager
def long_lived(home):
    """One Hermes process, as a gateway is. Gives `ask(home, function, **arguments)` for hermes_driver.py."""
    command = [HERMES_PYTHON, "-P", ROOT / "tests/support/hermes_driver.py"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, env=home.env, cwd=home.path.parent, **pipes) as process:

        def ask(home, function, **arguments):
            print(json.dumps([str(home.path), function, arguments]), file=process.stdin, flush=True)
            return json.loads(process.stdout.readline())

        yield ask
