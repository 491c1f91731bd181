"""One conversation's view of a store: all that an adapter needs."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from lorelog.agent.caller import Caller
from lorelog.core.harnesses import HARNESSES
from lorelog.decide.erased import Screen
from lorelog.decide.message import ChatMessage, Message, as_list
from lorelog.fail_open import record_failure
from lorelog.subjects import transcripts
from lorelog.text.arguments import argument
from lorelog_eventlog.error import Error
from lorelog_projections import reviews
from lorelog_projections.erased import all_fingerprints

if TYPE_CHECKING:
    from lorelog.agent.learning_record import LearningRecord
    from lorelog.agent.tool import Tool

_MISTAKES = ("bad-argument", "bad-time", "too-large")
_DAY = 86_400_000


class Session(Caller):
    """Keeps nothing in memory, so any process may make another for the same id. No method raises when the store fails.

    A wrong argument raises, except in the session of a harness that lorelog supports: its user cannot correct the call.
    `source` names the harness. Only the turns of a `human` session are reviewed. On a host with `one_skill_root`, what
    is learned belongs to no project. `staged` makes every write a proposal. `review_id` is for a harness's own review:
    its tool calls then follow the review's rules, and those with one id are undone together.
    """

    def system_prompt(self, max_chars: int | None = None) -> str:
        """Memory, leading notes, skills and guidance: the same bytes until something in them is undone or erased.

        Entries that do not fit in `max_chars` are left out and counted; the headers and guidance always stay.
        """
        self._expect("max_chars", max_chars, int | None)
        with self.fail_open("system_prompt"):
            from lorelog.agent.prompt import give

            self._expire_if_due()
            return give(self._here, "whole", max_chars, lists_skills=not self._in_harness)
        return ""

    def supplement(self, with_files: bool = False) -> str:
        """For a harness with its own memory prompt and tools: just the leading notes and waiting corrections."""
        with self.fail_open("system_prompt"):
            from lorelog.agent.prompt import give

            return give(self._here, "untooled" if with_files else "supplement")
        return ""

    def begin(self) -> None:
        """Fix what the prompt will hold, for a harness that asks for context before it asks for the prompt."""
        with self.fail_open("system_prompt"):
            from lorelog.agent.prompt import give

            self._expire_if_due()
            give(self._here, "unsent")

    def inherit(self, parent: str, max_chars: int) -> str:
        """The notes that another session holds, for a subagent whose task the harness does not tell."""
        with self.fail_open("context"):
            from lorelog.agent.advice import Adviser

            return Adviser(self._here).inherited(parent, max_chars)
        return ""

    def context(self, request: str, *, again: bool = False) -> str:
        """The notes, lessons and recipes that bear on a request, or "".

        Each note is given once. Pass `again` if what was given before is not kept in the conversation.
        """
        self._expect("request", request, str)
        with self.fail_open("context"):
            from lorelog.agent.advice import Adviser

            return Adviser(self._here).context(request, notes_again=again)
        return ""

    def unseen_context(self, request: str = "", max_chars: int | None = None) -> str:
        """Like `context`, without what the session already holds. For a harness that keeps all that is injected.

        `max_chars`, of at least 500, tightens the setting of that name.
        """
        self._expect("request", request, str)
        self._expect("max_chars", max_chars, int | None)
        with self.fail_open("context"):
            from lorelog.agent.advice import Adviser

            return Adviser(self._here).unseen(request, max_chars)
        return ""

    def compacted(self) -> None:
        """The history was compacted, so `unseen_context` gives everything once more."""
        with self.fail_open("compacted"):
            from lorelog.agent.advice import Adviser

            Adviser(self._here).compacted()

    def before_tool(self, tool: str, arguments: Any) -> str | None:
        """The reason to stop a call, if there is one."""
        self._expect("tool", tool, str)
        with self.fail_open("before_tool"):
            from lorelog.agent.guard import Guard

            return Guard(self._here).before(tool, arguments)
        return None

    def after_tool(self, tool: str, arguments: Any, error: str | None = None, call_id: str | None = None) -> None:
        """Report how a call went; an `error` of None means that it worked. A `call_id` is counted once."""
        self._expect("tool", tool, str)
        with self.fail_open("after_tool"):
            from lorelog.agent.guard import Guard

            Guard(self._here).after(tool, arguments, error, call_id)
            if error is not None:
                self._expire_if_due()

    def tools(self) -> "list[Tool[Any]]":
        """The tools that are switched on, each with `.name`, `.description` and `.schema`."""
        from lorelog.agent import tools
        from lorelog.core.settings import Settings

        reads_skills = not self._in_harness
        with self.fail_open("tools"):
            return tools.enabled(self.writer.settings, reads_skills)
        return tools.enabled(Settings(), reads_skills)  # hosts ask only once, and each call will name what is wrong

    def call(self, tool: str, arguments: object = None) -> dict[str, Any]:
        """Run an agent tool. The answer is plain data with "ok", and a "message" that is enough for the model."""
        from lorelog.agent import tools

        return tools.call(self, tool, arguments)

    def record(self, messages: Iterable[ChatMessage]) -> list[int]:
        """Record messages while a turn is under way. Returns the seqs of those that are new.

        OpenAI's or Anthropic's messages may be the whole history each time.
        """
        with self._failing_open_unless_mistaken("record"):
            given = as_list(messages)
            return self._append(given) if _are_ours(given) else self._record_chat(given, may_repeat=False)[0]
        return []

    def end_turn(
        self, messages: Iterable[ChatMessage], completed: bool = True, *, review: bool = True, recorded: bool = False
    ) -> bool:
        """Record a turn's new messages, and say whether that made a review due. A quiet turn waits for others.

        What the agent wrote from outside content during the turn becomes a proposal.
        `review=False` is for a harness that reviews its own turns. `recorded=True` says that these messages are the
        last that were recorded for the session, so they need not be recorded again.
        """
        seqs: Sequence[int] = ()
        with self._failing_open_unless_mistaken("end_turn"):
            if _are_ours(given := as_list(messages)):
                seqs = self._last_seqs(len(given)) if recorded else self._append(given)
            else:
                new, turn_length = self._record_chat(given, may_repeat=not recorded)
                seqs = self._last_seqs(max(len(new), turn_length)) if new or recorded else ()
        with self.fail_open("end_turn"):
            self._expire_if_due()
            self._check_writes(seqs[0] if seqs else None)
            if seqs and completed and review and self.kind == "human":
                from lorelog.review.queue import consider

                return consider(self._here, seqs[0], seqs[-1], self.one_skill_root)
        return False

    def end(self) -> None:
        """The conversation is over, so its quiet turns are due for review."""
        with self.fail_open("end"):
            from lorelog.review.queue import end_session

            self._check_writes(None)
            end_session(self._here)

    def review_due(self) -> bool:
        """Whether `store.reviews.run` has a turn to review, of this session or another."""
        with self.fail_open("review_due"):
            from lorelog.review.queue import any_due

            if any_due(self.writer):  # seldom; the rest takes long to import
                from lorelog.review.reviews import Reviews

                return Reviews(self.writer).due()
        return False

    def learning_record(self, *, row: bool = True) -> "LearningRecord | None":
        """One line on what the session has learned since the last, or None. Ask once a turn, after any review.

        Pass `row=False` if only the person will see it.
        """
        with self.fail_open("learning_record"):
            from lorelog.agent.learning_record import take

            return take(self._here, row)
        return None

    @property
    def _in_harness(self) -> bool:
        return self.source in HARNESSES

    def _expect(self, name: str, value: object, kind: object) -> None:
        if not self._in_harness:
            argument(name, value, kind)

    @contextmanager
    def _failing_open_unless_mistaken(self, where: str) -> Iterator[None]:
        try:
            yield
        except Exception as failure:
            if isinstance(failure, Error) and failure.code in _MISTAKES and not self._in_harness:
                raise
            record_failure(self.writer.home, where, failure)

    def _append(self, messages: list[Message]) -> list[int]:
        """A tool may print an erased text again, and the model may repeat it. Only the user's own words keep it."""
        with self.writer.read() as state:
            known = all_fingerprints(state.db)
        if known:
            screen = Screen(known)
            messages = [screen.message(m) if m.role != "user" and isinstance(m.text, str) else m for m in messages]
        return transcripts.Transcripts(self._here).record(
            self.id, messages, project=self.project, source=self.source, kind=self.kind
        )

    def _record_chat(self, given: list[ChatMessage], may_repeat: bool) -> tuple[list[int], int]:
        """The seqs of the new messages, and how many messages the last turn has."""
        from lorelog.agent import chat, overlap

        if not (messages := chat.translate(given)):
            return [], 0
        return self._append(overlap.unrecorded(self._here, messages, may_repeat)), len(overlap.by_turn(messages)[-1])

    def _check_writes(self, first: int | None) -> None:
        with self.fail_open("check_writes"):
            with self.writer.read() as state:
                written = reviews.unchecked(state.db, self.id, self.writer.clock() - _DAY)
            if written:
                from lorelog.review.agent_writes import check

                check(self.writer, written, first)

    def _expire_if_due(self) -> None:
        from lorelog.erasure.expiry import start_if_due

        start_if_due(self.writer, self.id)

    def _last_seqs(self, count: int) -> range:
        from lorelog_projections.search.sessions import status

        with transcripts.Transcripts(self._here).log.reading() as db:
            total = status(db, self.id).messages
        return range(max(0, total - count), total)


def _are_ours(messages: list[Any]) -> bool:
    return all(isinstance(message, Message) for message in messages)
