"""The conversation that a payload comes from. The store is opened only once something needs it."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import apsw

from lorelog.core.home import ERASING, LEARNING_DB
from lorelog_eventlog.database import Database
from lorelog_eventlog.error import Error
from lorelog_eventlog.migrations import FORMAT, format_of
from lorelog_projections.calls import may_stop, success_matters

if TYPE_CHECKING:
    from lorelog.agent.session import Session

MCP_SERVER = "lorelog"
LOCK_TIMEOUT = 1.5  # seconds
UPGRADE_PATIENCE = 2  # seconds, in which most stores are done


class Conversation:
    """Each client's `hooks` module has a subclass, which overrides the part from here to `text`."""

    CLIENT: ClassVar[str]
    TRANSCRIPTS: ClassVar[str]  # their folder in the client's home
    ON_NEW_SKILLS: ClassVar[Mapping[str, object]] = {}  # what SessionStart answers after it has written skills

    def __init__(self, home: Path, payload: dict[str, Any]) -> None:
        self.home, self.payload = home, payload
        self.subagent = self.text("agent_id")
        self.id = self.subagent_id() if self.subagent else self.require("session_id")
        self.cwd = self.text("cwd")
        self.saw_failure = False

    @staticmethod
    def of_mcp_call(home: Path, meta: Mapping[str, Any]) -> tuple[str, str] | None:
        """The session and the folder from which a call to the MCP server came, if this client made it."""
        return None

    def subagent_id(self) -> str:
        """The id that its transcript has. The payload's session_id is its parent's."""
        return self.subagent

    def look_back(self, event: str) -> None:
        """Before each event: report the calls whose ending no event tells."""

    def will_call(self, tool: str) -> None:
        pass

    def call_returned(self) -> None:
        """At PostToolUse: `report` the call, if it is known how it ended."""
        self.report(None)

    def text(self, field: str) -> str:
        value = self.payload.get(field)
        return value if isinstance(value, str) else ""

    def require(self, field: str) -> str:
        if not (value := self.text(field)):
            raise Error("bad-payload", f"The payload has no {field}.")
        return value

    def file(self, field: str) -> Path | None:
        """None if the client keeps no such file, as in a session that is not to be saved."""
        path = Path(self.text(field)).expanduser()
        return path if path.is_file() else None

    @cached_property
    def session(self) -> "Session":
        from lorelog.agent.session import Session
        from lorelog.writer import Writer

        writer = Writer(self.home, timeout=LOCK_TIMEOUT)
        if writer.is_behind() or (self.home / ERASING).exists():
            from lorelog.adapters.hook import detached

            detached.start("upgrade", self.home, wait=UPGRADE_PATIENCE)
            if writer.is_behind():
                writer.read_essentials_only()
        return Session(writer, self.id, self.cwd, source=self.CLIENT, kind="subagent" if self.subagent else "human")

    def before_tool(self, tool: str, arguments: object) -> str | None:
        if self._concerns_the_log(lambda db, project: may_stop(db, tool, arguments, project, self.id)):
            return self.session.before_tool(tool, arguments)
        return None

    def report(self, error: str | None) -> None:
        """How the payload's own call ended."""
        self.after_tool(self.require("tool_name"), self.payload.get("tool_input"), error, self.text("tool_use_id"))

    def after_tool(self, tool: str, arguments: object, error: str | None, call_id: str) -> None:
        self.saw_failure |= error is not None
        if error is not None or self._concerns_the_log(
            lambda db, project: success_matters(db, tool, arguments, project, self.id)
        ):
            self.session.after_tool(tool, arguments, error, call_id)

    def close(self) -> None:
        if "session" in vars(self):
            self.session.writer.close()

    def _project(self, db: apsw.Connection) -> str | None:
        """None, which matches any, for a checkout that no session has recorded yet."""
        from lorelog.core.repository import find_checkout, recorded_key

        return recorded_key(db, checkout) if (checkout := find_checkout(self.cwd)) else ""

    def _concerns_the_log(self, check: Callable[[apsw.Connection, str | None], bool]) -> bool:
        database = Database(self.home / LEARNING_DB, "", timeout=LOCK_TIMEOUT)
        if not database.exists:
            return False
        try:
            with database.reading() as db:
                with suppress(apsw.SQLError):  # the tables are another release's, and the store will see to them
                    # Most calls concern no project at all, so the folder is looked at last.
                    return format_of(db) != FORMAT or (check(db, None) and check(db, self._project(db)))
                return True
        finally:
            database.close()
