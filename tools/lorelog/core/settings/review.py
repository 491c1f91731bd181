"""Settings for what the agent is given, and for the review."""

import re
from typing import Literal

import attrs

from lorelog.core.harnesses import HarnessName, has, having
from lorelog.core.settings.ranges import ranged


def is_a_url(_: object, __: object, url: str) -> None:
    if url and not re.fullmatch(r"(?i)https?://[^\s/]\S*", url):
        raise ValueError("base_url must be an address that starts with http:// or https://")


def is_a_variable(_: object, __: object, name: str) -> None:
    if name and not (name.isascii() and name.isidentifier()):
        raise ValueError("api_key_env must be the name of an environment variable, not the key itself")


@attrs.frozen
class AgentSettings:
    memory_tool: bool = True
    skill_tool: bool = True
    doctor_tool: bool = True
    log_tool: bool = True
    guidance: bool = True
    scan_on_write: bool = True
    notify: Literal["off", "on", "verbose"] = "verbose"  # the learning record says nothing, what kind, or what
    transcript_row: bool = True  # the learning record also stays in the conversation


@attrs.frozen
class ReviewClient:
    """A harness's program, which reviews that harness's turns on the user's own login."""

    harness: HarnessName = attrs.field()
    program: str = attrs.field()
    options: tuple[str, ...] = ()  # further arguments, such as a cheaper model

    @harness.validator
    def _can_review(self, _: object, harness: str) -> None:
        if not has(harness, "reviewer"):
            raise ValueError(f"only {' and '.join(having('reviewer'))} can review in this way")

    @program.validator
    def _is_named(self, _: object, program: str) -> None:
        if not program:
            raise ValueError("program cannot be empty")

    @property
    def name(self) -> str:
        return f"{self.harness}'s own login"


@attrs.frozen
class ReviewSettings:
    enabled: bool = True
    approve_edits: bool = True  # false lets the review replace and remove entries on its own
    approve_all: bool = False  # true makes all that it writes a proposal
    model: str = ""
    base_url: str = attrs.field(default="", validator=is_a_url)
    api_key_env: str = attrs.field(default="", validator=is_a_variable)
    clients: tuple[ReviewClient, ...] = ()
    dsh_provider: str = ""  # with dsh_model, a route of DSH's own; either may be left to the session
    dsh_model: str = ""
    timeout: float = ranged(90.0, 0.1, 3600.0)  # seconds, for each call
    max_tokens: int = ranged(1200, 1, 100_000)
    reasoning_effort: Literal["", "none", "minimal", "low", "medium", "high"] = ""
    daily_calls: int = ranged(500, 0, 1_000_000)
    daily_tokens: int = ranged(1_000_000, 0, 1_000_000_000)
    idle_minutes: int = ranged(30, 0, 10_000)
    min_steps: int = ranged(2, 0, 1000)
    max_messages: int = ranged(40, 4, 1000)
    max_chars: int = ranged(6000, 500, 200_000)
    skill_updates: bool = True
    skill_catalog: int = ranged(40, 0, 1000)
    skill_max_chars: int = ranged(12_000, 1000, 100_000)
    max_queued: int = ranged(50, 1, 1000)
    max_age_days: int = ranged(7, 1, 365)

    def client_of(self, harness: str) -> ReviewClient | None:
        return next((client for client in self.clients if client.harness == harness), None)
