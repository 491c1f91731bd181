"""Brings the files and the log into agreement."""

from collections.abc import Callable, Iterable
from functools import cached_property
from pathlib import Path

import apsw
import attrs

from lorelog.core.settings import Settings
from lorelog.core.textfile import read_bytes
from lorelog.decide.context import Context
from lorelog.files import attachment, marks, memory, skill_stamp
from lorelog.files import skills as skill_files
from lorelog.files.bases import Bases
from lorelog.files.survey import Decide, FileState, Outside, Scope, Survey, Write, digest
from lorelog_eventlog.error import Error
from lorelog_eventlog.events import ENDINGS
from lorelog_eventlog.events.base import NewEvent
from lorelog_eventlog.events.memory import TARGETS, Entry
from lorelog_eventlog.events.skills import SKILL_FILE, Skill
from lorelog_eventlog.log import Log, head
from lorelog_projections import rules_file
from lorelog_projections.state import State

EVERYTHING = Scope(TARGETS, TARGETS, skills=None, rules=True)
_MAX_ROUNDS = 20


class WorkingCopy:
    def __init__(self, log: Log) -> None:
        self.home = log.path.parent
        self.bases = Bases(log)

    @cached_property
    def _stamps(self) -> "skill_stamp.Stamps":
        return skill_stamp.Stamps(self.home, self.bases)

    def settings(self, db: apsw.Connection, settings: Settings) -> Settings:
        """The settings without the folders of another store, which a copy of that store still names."""
        return attachment.examine(db, self.home, settings).settings

    def skill_folders(self, state: State, settings: Settings) -> list[Path]:
        """Each folder that holds a copy of a live skill, as against a host's own skill of the same name."""
        roots = {"", *(root.path for root in self.settings(state.db, settings).skills.roots)}
        files = (pair for skill in state.all(Skill) for pair in self.bases.of(state.db, skill.id).items())
        return [Path(path).parent for path, base in files if base.root in roots and Path(path).name == SKILL_FILE]

    def survey(self, db: apsw.Connection, context: Context, scope: Scope) -> Survey:
        """Look, and change nothing."""
        return self._survey(State(db), context, scope)

    def quick_survey(self, state: State, context: Context, scope: Scope) -> Survey:
        """Like `survey`, but of all the skills it reads only those that were touched since they were last in order."""
        stamp = None
        if scope.skills is None and scope.adopt and not scope.restore:
            stamp = self._stamps.take(state, self.settings(state.db, context.settings).skills.roots)
        if stamp and (names := self._stamps.changed(state, stamp)) is not None:
            scope = attrs.evolve(scope, skills=names, adopt=False)
        survey = self._survey(state, context, skill_files.for_new_checkout(state, context, scope))
        if stamp and not (survey.outside or survey.writes or survey.problems):
            self._stamps.keep(stamp)
        return survey

    def _survey(self, state: State, context: Context, scope: Scope) -> Survey:
        survey, db = Survey(scope), state.db
        attached = attachment.examine(db, self.home, context.settings)
        if attached.foreign:
            context = attrs.evolve(context, settings=attached.settings)
        if attached.unmarked and state.pos:
            survey.outside.append(Outside([], marks=attached.unmarked))
        for target in filter(scope.watch.__contains__, TARGETS):
            bases = self.bases.of(db, target)
            for path in memory.copies(self.home, context.settings.memory.folders, target):
                try:
                    memory.look(survey, state, target, path, bases.get(str(path)), target in scope.render)
                except Error as problem:
                    survey.problems[target] = problem
        if scope.skills is None or scope.skills or scope.removed or skill_files.is_new_checkout(state, context):
            skill_files.SkillSurveyor(survey, state, context, scope, self.bases, self.home).look()
        if scope.rules:
            self._look_at_rules(survey, state)
        return survey

    def converge(
        self, state: State, context: Context, scope: Scope, record: Callable[[Decide, str], object]
    ) -> dict[str, Error]:
        """Within a write: `record` each outside edit, then stage each file that differs. Returns the problems."""
        db, scope = state.db, skill_files.for_new_checkout(state, context, scope)
        for _ in range(_MAX_ROUNDS):
            survey = self._survey(state, context, scope)
            if not survey.outside:
                break
            changed = dict(scope.changed)
            for edit in survey.outside:
                before = head(db)
                record(edit.decide, edit.reason)
                if head(db) > before:
                    changed = {file.owner: edit.checkout for file in edit.files} | changed
                marks.put(db, edit.marks)
                self.bases.remember(db, edit.files, head(db), edit.entries(State(db)))
            state = State(db)
            # An edit to one copy must reach the others.
            scope = attrs.evolve(scope, render=scope.watch, changed=changed)
        else:
            raise Error("busy", "Another program keeps rewriting the store's files.", "Stop it, then try again.")
        for write in sorted(survey.writes, key=lambda write: write.blocked):
            if write.blocked and write.subject in survey.problems:
                continue
            try:
                self.bases.stage(db, write, head(db))
            except Error as problem:
                survey.problems[write.subject] = problem
        return survey.problems

    def _look_at_rules(self, survey: Survey, state: State) -> None:
        path = self.home / "RULES.md"
        data, wanted = read_bytes(path, 1 << 30), rules_file.render(state).encode() or None
        if data != wanted:
            survey.writes.append(Write(FileState(path, "rules", digest(data)), "rules", wanted))


def touched(events: Iterable[NewEvent], names: Iterable[str]) -> Scope:
    """The files that these events change, and those of the named skills. RULES.md follows by itself."""
    targets, skills, removed = set(), {name.casefold() for name in names}, set()
    changed = {}
    for kind, body in events:
        if isinstance(body, Entry):
            targets.add(body.target)
        elif isinstance(body, Skill):
            skills.add(body.key)
            changed[body.id] = ""
            removed.add(body.id) if kind in ENDINGS else removed.discard(body.id)
    return Scope(targets, targets, skills, removed, changed, adopt=False)
