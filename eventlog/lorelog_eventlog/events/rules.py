"""Errors, and the rules that come from them."""

from contextlib import suppress
from typing import ClassVar, Literal

import msgspec

from lorelog_eventlog.events.base import LOCAL, Body, Item

Mode = Literal["warn", "deny"]


class Call(Body, frozen=True, kw_only=True):
    """A tool call as the log keeps it: canonical JSON without secrets, cut if it is long."""

    tool: str
    arguments: str
    check: str = ""  # if anything was left out, 16 bits of the whole call: enough to notice a corrected token


class Rule(Item, frozen=True, kw_only=True, tag="rule"):
    """Its `flag` says that the cause is unfit for a prompt. The rule still acts."""

    NOUN: ClassVar[str] = "rule"
    VERBS: ClassVar[tuple[str, str, str]] = ("added", "edited", "removed")
    FACTS: ClassVar[tuple[str, ...]] = (
        "by_words", "everywhere", "mode", "automatic", "enabled", "lesson", "evidence", "flag", "cleared",
    )  # fmt: skip

    call: Call
    by_words: bool = False  # it stops any shell line that runs the call's command, not just this exact call
    project: str = ""
    everywhere: bool = False  # otherwise a project of "" means outside any project
    mode: Mode | None = None  # None follows the settings
    automatic: bool = False  # it may be retired, expire or be evicted
    enabled: bool = True
    reason: str = ""  # a person's words
    cause: str = ""  # the signature of the error
    blamed: dict[str, str] = {}  # noqa: RUF012  the accompanying arguments that the error points at, as they were
    lesson: str = ""
    evidence: tuple[str, ...] = ()  # the changes that recorded the occurrences

    @property
    def stream(self) -> str:
        return LOCAL

    @property
    def key(self) -> str:
        return f"{self.everywhere or self.project}\n{self.call.tool}\n{self.call.arguments}\n{self.call.check}"

    @property
    def label(self) -> str:
        return self.command or f"{self.call.tool} {self.call.arguments}"

    @property
    def substance(self) -> str:
        return self.label

    @property
    def passages(self) -> tuple[str, ...]:
        return self.label, self.reason

    @property
    def command(self) -> str:
        """The command of a rule that matches by words; "" once an erasure has left none."""
        with suppress(msgspec.DecodeError):
            return (
                msgspec.json.decode(self.call.arguments, type=dict[str, str]).get("command", "")
                if self.by_words
                else ""
            )
        return ""

    def shown_as(self) -> dict[str, str]:
        where = "all" if self.everywhere else self.project or "none"
        lines = {
            "stops": self.label,
            "mode": self.mode or "default",
            "project": where,
            "why": self.reason or self.cause,
        }
        return {"": "\n".join(f"{name}: {text}" for name, text in lines.items() if text)}


class Occurred(Body, frozen=True, kw_only=True):
    """A call failed."""

    FACTS: ClassVar[tuple[str, ...]] = ("count", "retest", "when")
    EXPIRES: ClassVar[bool] = True

    call: Call
    project: str = ""
    cause: str
    sample: str = ""
    call_id: str = ""
    count: int = 1  # of this cause for this call in this project, so far
    retest: bool = False  # other calls succeeded since it last failed in this session, so it added nothing
    when: int = 0  # if it was not at the time of the event


class Ceased(Body, frozen=True, kw_only=True):
    """A call that had failed succeeded."""

    EXPIRES: ClassVar[bool] = True

    call: Call
    project: str = ""


class Progressed(Body, frozen=True, kw_only=True):
    """Another call succeeded after a failure in this session."""

    FACTS: ClassVar[tuple[str, ...]] = ("edited",)
    EXPIRES: ClassVar[bool] = True

    edited: bool = False  # it changed files or the machine, so it may have been the fix


class Stopped(Body, frozen=True, kw_only=True):
    FACTS: ClassVar[tuple[str, ...]] = ("rule", "times", "meeting", "lesson")
    EXPIRES: ClassVar[bool] = True

    rule: str  # the id of the rule, the lesson or the meeting that stopped the call
    tool: str = ""
    # What the model was told besides.
    times: int = 0  # how often the call had failed
    meeting: str = ""  # one of its cause
    lesson: str = ""

    @property
    def subject(self) -> str:
        return self.rule


KINDS: dict[str, type[Body]] = {
    **{f"rule.{verb}": Rule for verb in (*Rule.VERBS, "enabled", "disabled", "retired", "expired", "evicted")},
    "error.occurred": Occurred,
    "error.ceased": Ceased,
    "work.progressed": Progressed,
    "call.warned": Stopped,
    "call.denied": Stopped,
}
