"""The causes that a project has met, and what then worked. Only a meeting holds an error's text; the rest cite it."""

from typing import ClassVar

from lorelog_eventlog.events.base import LOCAL, Body, Item


class Meeting(Body, frozen=True, kw_only=True):
    """One call failed with a cause."""

    FACTS: ClassVar[tuple[str, ...]] = ("id", "ordinary", "first", "when")
    EXPIRES: ClassVar[bool] = True

    id: str
    project: str = ""
    signature: str
    tool: str
    call: str = ""  # its line of shell, or a line for each argument
    job: str = ""  # the command in that line that failed
    missing: str = ""  # the program or module that was not there
    runner: str = ""  # the interpreter that lacked the module
    ordinary: bool = False  # a red test or the like, which editing mends
    # The rest is known only of a meeting that was learned from a transcript.
    met_by: str = ""
    when: int = 0
    worked: str = ""
    first: bool = False


class Cause(Item, frozen=True, kw_only=True, tag="cause"):
    """What a person has decided about a cause: to learn its meetings from transcripts, or to hear no more of it."""

    NOUN: ClassVar[str] = "cause"
    VERBS: ClassVar[tuple[str, str, str]] = ("added", "edited", "removed")
    FACTS: ClassVar[tuple[str, ...]] = ("dismissed", "flag", "cleared")

    project: str = ""
    signature: str
    meetings: tuple[Meeting, ...] = ()
    dismissed: bool = False

    @property
    def stream(self) -> str:
        return LOCAL

    @property
    def key(self) -> str:
        return f"{self.project}\n{self.signature}\n{self.meetings[0].id if self.meetings else ''}"

    @property
    def label(self) -> str:
        return self.signature

    def shown_as(self) -> dict[str, str]:
        worked = dict.fromkeys(f"worked: {meeting.worked}" for meeting in self.meetings if meeting.worked)
        return {"": "\n".join([f"{'dismissed' if self.dismissed else 'cause'}: {self.signature}", *worked])}


class Stepped(Body, frozen=True, kw_only=True):
    """A call succeeded that may have removed a cause."""

    FACTS: ClassVar[tuple[str, ...]] = ("effect",)
    EXPIRES: ClassVar[bool] = True

    effect: str  # see lorelog_projections.shell
    call: str = ""  # of an edit, the names of its files
    imports: str = ""  # the missing modules that an edit made them need


class OfMeetings(Body, frozen=True, kw_only=True):
    """`cause.disproved`: what had failed worked. `cause.told`: the session was told what worked before."""

    FACTS: ClassVar[tuple[str, ...]] = ("meetings",)
    EXPIRES: ClassVar[bool] = True

    meetings: tuple[str, ...]


class Fixed(OfMeetings, frozen=True, kw_only=True):
    FACTS: ClassVar[tuple[str, ...]] = ("meetings", "first")

    worked: str  # a call that the session ran
    first: bool = False  # it came before the failed call worked, rather than in its place


KINDS: dict[str, type[Body]] = {
    **{f"cause.{verb}": Cause for verb in (*Cause.VERBS, "learned", "dismissed")},
    "cause.met": Meeting,
    "cause.fixed": Fixed,
    "cause.disproved": OfMeetings,
    "cause.told": OfMeetings,
    "work.stepped": Stepped,
}
