"""Who is calling: a conversation, its project, and the writer that acts for it."""

import os
from collections.abc import Collection
from contextlib import AbstractContextManager, suppress
from functools import partial
from typing import TypedDict

import apsw

from lorelog.core.repository import find_checkout
from lorelog.decide import ignoring
from lorelog.fail_open import fail_open
from lorelog.files.survey import Decide
from lorelog.projects import enter
from lorelog.text.arguments import checked_call, is_path
from lorelog.text.checks import checked, well_formed
from lorelog.writer import MAX_SESSION, Writer
from lorelog_eventlog.error import Error
from lorelog_eventlog.events.messages import SessionKind
from lorelog_projections.history import Change


class SessionOptions(TypedDict, total=False):
    source: str
    kind: SessionKind
    one_skill_root: bool
    staged: bool
    review_id: str


class Caller:
    """The part of a session that its tools need."""

    @checked_call
    def __init__(
        self,
        writer: Writer,
        session_id: str,
        cwd: str | os.PathLike[str] | None = None,
        *,
        source: str = "",
        kind: SessionKind = "human",
        one_skill_root: bool = False,
        staged: bool = False,
        review_id: str = "",
    ) -> None:
        cwd = cwd if cwd and is_path(cwd) else None  # a session in no real folder still gets its memory
        checkout = find_checkout(cwd)
        self.checkout = checkout.folder if checkout else ""
        is_ignored = os.environ.get(ignoring.VARIABLE, "").strip().lower() not in ("", "0", "false", "no", "off")
        project = enter(writer, checkout, record=not (is_ignored or (checkout and _was_ignored(writer, session_id))))
        self._here = writer.acting("agent", session_id, project, staged, self.checkout)
        if is_ignored:
            with fail_open(writer.home, "ignore"):  # for its processes that lack the variable, and for imports
                self._here.commit_routine(ignoring.ignore_session)
            self._here.is_ignored = True
        self._here.harness, self._here.cwd = source, os.fspath(cwd or "")
        self.id = self._here.session_id
        self.project = self._here.project
        self.cwd = cwd
        self.source = source
        self.kind = kind
        self.one_skill_root = one_skill_root
        self.review_id = checked(review_id, "review id", MAX_SESSION)
        learns_for, learns_in = ("", "") if one_skill_root else (self.project, self.checkout)
        self.writer = self._here.acting("review" if review_id else "agent", self.id, learns_for, staged, learns_in)

    def fail_open(self, where: str) -> AbstractContextManager[None]:
        """Swallow any failure inside it, and record that for `lorelog status`."""
        return fail_open(self.writer.home, where)

    def commit(self, decide: Decide, reason: str = "", skills: Collection[str] = ()) -> Change | None:
        """Make a tool's change. Unlike the other methods it raises, so that the tool can answer with the refusal."""
        from lorelog.review.agent_writes import under_way
        from lorelog.review.vetting import safe_reason, vet

        vetted = partial(vet, decide=decide, conversation=under_way(self.writer), project=self.project)
        return self.writer.commit(vetted, safe_reason(reason), self.review_id, skills)


def _was_ignored(writer: Writer, session_id: str) -> bool:
    """Another of the session's processes may have had the variable."""
    with suppress(Error, OSError, apsw.Error):  # a session must start even if the store cannot be read
        return writer.ignores(well_formed(session_id))
    return False
