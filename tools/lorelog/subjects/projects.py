"""`store.projects`."""

import apsw
import attrs

from lorelog.core.repository import folders
from lorelog.decide import ignoring
from lorelog.decide import projects as decide
from lorelog.projects import ProjectLike, carry_over, key_of, transcript_keys
from lorelog.transcripts import bookmarks
from lorelog.writer import Writer
from lorelog_eventlog.error import Error
from lorelog_projections import projects
from lorelog_projections.history import Change
from lorelog_projections.ignoring import ignored_keys


@attrs.frozen
class Project:
    name: str
    checkouts: tuple[str, ...]  # the folders on this machine in which it has been used, the latest first
    keys: tuple[str, ...]  # what `.project` of its items may be: its remotes, or its folders if it has none
    ignored: bool


@attrs.frozen
class Projects:
    """A project is given by its name, or by any folder of any checkout."""

    _writer: Writer

    def list(self) -> list[Project]:
        """Those that the store knows, by name."""
        carry_over(self._writer)
        in_transcripts = transcript_keys(self._writer)
        with self._writer.read() as state:
            found = [_describe(state.db, *each) for each in projects.names(state.db, in_transcripts).items()]
        return sorted(found, key=lambda project: project.name.casefold())

    def get(self, project: ProjectLike) -> Project:
        key, in_transcripts = self._require(project), transcript_keys(self._writer)
        with self._writer.read() as state:
            main = projects.main_key(state.db, key)
            return _describe(state.db, main, projects.names(state.db, {*in_transcripts, main})[main])

    def merge(self, project: ProjectLike, into: ProjectLike, *, reason: str = "") -> Change | None:
        """Make two projects one, named as the second. Undoing it parts them, each with its own items."""
        self._writer.context().require_person("merge projects")
        given = project, into
        for each in given:  # a mistaken name must record nothing
            self._require(each)
        source, target = (self._require(each, write=True) for each in given)
        change = self._writer.commit(lambda state, context: decide.merge(state, context, source, target), reason)
        self._writer.refresh()  # the skills of each reach the other's checkouts
        return change

    def ignore(self, project: ProjectLike, *, reason: str = "") -> Change | None:
        """Record, review and learn nothing from it on this machine. What the store already holds stays."""
        self._writer.context().require_person("ignore a project")
        key = self._require(project, write=True)
        return self._writer.commit(lambda state, context: ignoring.ignore(state, context, key), reason)

    def watch(self, project: ProjectLike, *, reason: str = "") -> Change | None:
        """Stop ignoring it. What was said meanwhile stays out."""
        key = self._require(project)
        if change := self._writer.commit(lambda state, context: ignoring.watch(state, context, key), reason):
            bookmarks.clear(self._writer.transcripts)  # imports passed over its earlier sessions
        return change

    def _require(self, project: ProjectLike, write: bool = False) -> str:
        if not (key := key_of(self._writer, project, write=write, strict=True)):
            raise Error("bad-argument", "No project was given.", "`lorelog project list` shows the names.")
        return key


def _describe(db: apsw.Connection, main: str, name: str) -> Project:
    return Project(
        name, tuple(folders(db, main)), (main, *sorted(projects.keys(db, main) - {main})), bool(ignored_keys(db, main))
    )
