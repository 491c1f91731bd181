"""A harness's own program as the review's model, on the user's login. Only a recorded command is ever run."""

import os
import subprocess
import tempfile
from collections.abc import Mapping
from pathlib import Path

import attrs

from lorelog.core.harnesses import REVIEWING, part
from lorelog.core.settings.review import ReviewClient
from lorelog.review.model import Answer, Request
from lorelog.text.checks import brief
from lorelog_eventlog.error import Error


@attrs.frozen
class Program:
    """What a harness's `reviewer.ask` is given. It runs in an empty folder, so no project's settings apply."""

    client: ReviewClient
    folder: Path
    timeout: float

    def file(self, name: str, text: str) -> str:
        (path := self.folder / name).write_text(text, encoding="utf-8", errors="replace")
        return str(path)

    def run(self, *words: str, stdin: str = "", environ: Mapping[str, str] = os.environ) -> str:
        """What it printed. A client that fails may still print why."""
        try:
            done = subprocess.run(
                [self.client.program, *words],
                input=stdin,
                cwd=self.folder,
                env={**environ, REVIEWING: "1"},
                timeout=self.timeout,
                capture_output=True,
                encoding="utf-8",
                errors="replace",
                creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
            )
        except subprocess.TimeoutExpired:
            raise self.failure(f"no answer in {self.timeout:g} s") from None
        except OSError as failure:
            raise self.failure(failure.strerror) from None
        if done.returncode and not done.stdout.strip():
            raise self.failure(done.stderr.strip()[-200:] or f"exit code {done.returncode}")
        return done.stdout

    def failure(self, cause: object) -> Error:
        again = f"lorelog install {self.client.harness} --review-with PROGRAM"
        hint = f"See that it is logged in and up to date. If it has moved, run `{again}`."
        return Error("model-failed", f"{self.client.program} failed: {brief(str(cause), 200)}", hint)


@attrs.frozen
class ClientModel:
    client: ReviewClient

    @property
    def name(self) -> str:
        return self.client.name

    def __call__(self, request: Request) -> str:
        with tempfile.TemporaryDirectory(prefix="lorelog-review-", ignore_cleanup_errors=True) as folder:
            program = Program(self.client, Path(folder), request.timeout)
            try:
                answer: Answer = part(self.client.harness, "reviewer").ask(program, request)
            except (ValueError, LookupError, TypeError, AttributeError):
                raise program.failure("its output is not in the form that lorelog knows") from None
        return answer
