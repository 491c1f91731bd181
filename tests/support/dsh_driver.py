"""Drives the real DeepSeek Harness against a scripted model, in a scratch home, with nothing that reports or uploads.

    with ModelServer("Hello.") as server, Dsh(tmp_path / "dsh", server) as dsh:
        turn = dsh.run("Hi", "session-1")

Each `with` is one DSH process, so install into `dsh.home` before it. DSH's own Python runs this file as a script.
"""

import json
import os
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

PROVIDER, MODEL, SPARE_MODEL = "scripted", "toy-model", "spare-model"
PATIENCE = 60  # seconds; only a failing test waits this long
_SILENCED = (
    "session-telemetry-otel",
    "session-log-deepseek",
    "plugin-package-inventory-deepseek",
    "tool-web",
    "session-title-llm",
)


def wait_for(condition):
    deadline = time.monotonic() + PATIENCE
    while not (found := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.02)
    return found


class Dsh:
    """`patches` are further entries of DSH's configuration. `user_home` may be shared, as DSH unpacks 80 MB there."""

    def __init__(self, root, server, *, patches=(), user_home=None, window=200_000):
        self.root, self.home, self.cwd = root, root / "dsh-home", root / "project"
        self.server, self.patches, self.window = server, list(patches), window
        self.route = {"provider": PROVIDER, "model": MODEL}
        self.user_home = user_home or root / "user"
        for folder in (self.home, self.cwd / ".git", self.user_home, root / "tmp"):
            folder.mkdir(parents=True, exist_ok=True)

    def __enter__(self):
        from peers import DSH_PYTHON

        options = {**self.route, "cwd": str(self.cwd), "patches": [self._patch()]}
        options |= {"dsh_home": str(self.home), "initialize_timeout_seconds": PATIENCE}
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        self._process = subprocess.Popen([DSH_PYTHON, "-P", __file__, json.dumps(options)], env=self._env(), **pipes)
        self._answer()
        return self

    def __exit__(self, *_):
        self._process.communicate(timeout=PATIENCE)

    def run(self, text, session, resume=False):
        """One turn: `.finish_reason`, `.final_response` and the session's `.events` during it."""
        print(json.dumps([text, session, resume]), file=self._process.stdin, flush=True)
        return SimpleNamespace(**self._answer())

    def command(self, profile, *words):
        """Start the `dsh` command itself."""
        from peers import DSH_PYTHON

        command = [DSH_PYTHON.with_name("dsh"), "--profile", profile, "--patch", self._patch(), *words]
        return subprocess.Popen(command, cwd=self.cwd, env=self._env(), stdout=subprocess.PIPE, text=True)

    @contextmanager
    def web(self, text, preset="standard"):
        """Serve the web profile on loopback, and have the session "web" take a turn as its page would ask."""
        config = {"text": text, "cwd": str(self.cwd), "preset": preset}
        with self._serving("dsh_prompter.mjs", config) as process:
            yield process

    @contextmanager
    def page(self):
        """Serve the web page on loopback. Gives the address that logs in."""
        with self._serving("dsh_page_fix.mjs", {}) as process:
            yield next(line for line in process.stdout if "?token=" in line).split()[-1]

    @contextmanager
    def _serving(self, plugin, config):
        row = {"id": "of-the-tests", "name": str(Path(__file__).with_name(plugin)), "config": config}
        self.patches.append({"insert": [row]})
        with self.command("web", "--no-open", "--host", "127.0.0.1", "--port", "0") as process:
            self.patches.pop()
            try:
                yield process
            finally:
                process.terminate()

    def log(self, session):
        """What DSH has written of a session so far."""
        import zstandard

        [path] = self.home.glob(f"sessions/*/{session}/session*.zstd")
        with open(path, "rb") as file:
            return zstandard.ZstdDecompressor().stream_reader(file, read_across_frames=True).read().decode()

    def _answer(self):
        line = self._process.stdout.readline()
        assert line, "DSH's driver has ended; see its stderr"
        return json.loads(line)

    def _patch(self):
        models = [{"id": name, "contextWindow": self.window, "maxTokens": 4096} for name in (MODEL, SPARE_MODEL)]
        route = {"api": "openai-completions", "baseURL": self.server.url, "apiKeyEnv": "TOY_KEY", "models": models}
        patches = [
            *({"id": row, "disabled": True} for row in _SILENCED),
            {"id": "llm-pi-ai", "config": {"providers": {PROVIDER: route}}},
            {"id": "agent-default-model", "config": self.route},
            *self.patches,
        ]
        (path := self.root / "patch.json").write_text(json.dumps(patches))
        return str(path)

    def _env(self):
        return {
            "PATH": os.defpath,
            "HOME": str(self.user_home),
            "DSH_HOME": str(self.home),
            "TMPDIR": str(self.root / "tmp"),
            "DSH_TELEMETRY_DISABLED": "1",
            "DEEPSEEK_BASE_URL": self.server.url.removesuffix("/v1"),
            "DEEPSEEK_API_KEY": "none",
            "TOY_KEY": "none",
        }


def _serve(options):
    import faulthandler

    from deepseek_harness import DeepSeekHarness

    with DeepSeekHarness(**options) as harness:
        print("{}", flush=True)
        for text, session, resume in map(json.loads, sys.stdin):
            faulthandler.dump_traceback_later(PATIENCE, exit=True)
            turn = (harness.resume_session if resume else harness.start_session)(session).run(text)
            faulthandler.cancel_dump_traceback_later()
            fields = ("finish_reason", "final_response", "events")
            print(json.dumps({name: getattr(turn, name) for name in fields}), flush=True)


if __name__ == "__main__":
    _serve(json.loads(sys.argv[1]))
