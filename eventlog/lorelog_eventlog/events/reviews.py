"""What sessions were shown and told, and the reviews of their turns."""

from typing import ClassVar, Literal

from lorelog_eventlog.events.base import Body

# Why a turn is read when it is. "quiet" waits for company; "ended" has waited enough; "history" was never queued.
Trigger = Literal["steps", "correction", "quiet", "ended", "history"]
# How much of a prompt was given. "untooled" lacks the guidance on tools; "supplement" also lacks the two files.
PromptForm = Literal["whole", "untooled", "supplement", "unsent"]
# How entries were given apart from a prompt: as the rest of one that was cut, in a harness's own, or by a tool.
ListedBy = Literal["overflow", "harness", "tool"]


class Shown(Body, frozen=True, kw_only=True):
    """A session's prompt was made from the state just before this event, under these settings.

    `session.reshown` gives the prompt of the change that is its cause in another form or size.
    """

    FACTS: ClassVar[tuple[str, ...]] = (
        "memory_limit",
        "user_limit",
        "guidance",
        "notes",
        "corrections",
        "skills",
        "causes",
        "form",
        "room",
        "left_out",
        "size",
    )
    EXPIRES: ClassVar[bool] = True

    memory_limit: int
    user_limit: int
    guidance: tuple[str, ...] = ()  # the topics that it gave advice on
    notes: tuple[str, ...] = ()  # the ids of the leading notes
    corrections: tuple[str, ...] = ()  # the ids of the proposals that were shown beside what they would change
    causes: int = 0  # the brief had the causes that were met within so many days
    skills: tuple[str, ...] = ()  # the ids of those that it listed
    project: str = ""
    form: PromptForm = "whole"
    room: int | None = None  # for each block, if it had to be cut
    left_out: tuple[str, ...] = ()  # the ids of the entries, notes and skills that did not fit
    size: tuple[int, int] | None = None  # in characters and in bytes; format 1 did not say


class Listed(Body, frozen=True, kw_only=True):
    """A session was given entries apart from its prompt."""

    FACTS: ClassVar[tuple[str, ...]] = ("entries", "by")
    EXPIRES: ClassVar[bool] = True

    entries: tuple[str, ...]
    by: ListedBy


class Told(Body, frozen=True, kw_only=True):
    """The learning record has reported all that the session learned before this event."""

    FACTS: ClassVar[tuple[str, ...]] = ("row", "verbose")
    EXPIRES: ClassVar[bool] = True

    row: bool = False  # the model was given it too
    verbose: bool = False


class Checked(Body, frozen=True, kw_only=True):
    """All that the session's agent wrote before this event has been held against the rule on outside content."""

    EXPIRES: ClassVar[bool] = True


class Quote(Body, frozen=True, kw_only=True):
    """The words on which a model's write to an item rests. Forgetting their session blanks `text` and `source`."""

    FACTS: ClassVar[tuple[str, ...]] = ("item", "origin", "seq")

    item: str
    origin: Literal["user", "work", "outside"]  # work is the agent's calls and their local output
    seq: int
    text: str = ""
    source: str = ""  # the command, address, file or tool; nothing for the user

    @property
    def subject(self) -> str:
        return self.item


class Called(Body, frozen=True, kw_only=True):
    """The review's model answered one request."""

    FACTS: ClassVar[tuple[str, ...]] = ("tokens", "estimated")
    EXPIRES: ClassVar[bool] = True

    tokens: int
    estimated: bool = False


class Batch(Body, frozen=True, kw_only=True):
    """A review of recorded history. The change that begins it is the cause of all that it writes."""

    EXPIRES: ClassVar[bool] = True


class OfJob(Body, frozen=True, kw_only=True):
    EXPIRES: ClassVar[bool] = True

    job: str

    @property
    def subject(self) -> str:
        return self.job


class Job(OfJob, frozen=True, kw_only=True):
    """Turns that wait for review. It points at the session's messages, so forgetting them leaves no copy here."""

    FACTS: ClassVar[tuple[str, ...]] = ("job", "first", "last", "trigger", "turns", "staged", "one_root")
    UPCASTS = (dict,)  # version 1 knew two triggers

    first: int
    last: int
    trigger: Trigger
    turns: int = 1
    staged: bool = False
    one_root: bool = False  # the host has one skill root, so what is learned belongs to no project
    project: str = ""


class Failed(OfJob, frozen=True, kw_only=True):
    """One attempt came to nothing. The job stays queued."""

    FACTS: ClassVar[tuple[str, ...]] = ("job", "code")

    code: str
    message: str = ""


class Expired(OfJob, frozen=True, kw_only=True):
    FACTS: ClassVar[tuple[str, ...]] = ("job", "why")

    why: Literal["too-old", "queue-full", "kept-failing", "messages-gone"]


class Refused(OfJob, frozen=True, kw_only=True):
    """A part of a reply that was not taken. Its text is not kept."""

    FACTS: ClassVar[tuple[str, ...]] = ("job", "part", "code")

    part: str
    code: str
    message: str = ""


class Finished(OfJob, frozen=True, kw_only=True):
    FACTS: ClassVar[tuple[str, ...]] = ("job", "seqs", "from_tools")

    seqs: tuple[int, ...] = ()  # the messages that were reviewed
    from_tools: tuple[str, ...] = ()  # ids of the items whose words came from tool output rather than the user
    model: str = ""


KINDS: dict[str, type[Body]] = {
    "session.shown": Shown,
    "session.reshown": Shown,
    "session.listed": Listed,
    "session.told": Told,
    "session.checked": Checked,
    "source.quoted": Quote,
    "batch.begun": Batch,
    "batch.ended": Batch,
    "review.called": Called,
    "review.queued": Job,
    "review.failed": Failed,
    "review.expired": Expired,
    "review.refused": Refused,
    "review.finished": Finished,
}
