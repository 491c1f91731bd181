"""The commands before which a lesson is given. The hook reads this table, so the module imports little."""

import re
from typing import TYPE_CHECKING, Any, cast

import apsw

from lorelog_projections.projects import KEYS

if TYPE_CHECKING:
    from lorelog_eventlog.envelope import Event

FOLDS = ("lesson.",)
TABLES = {
    "lesson_triggers": """
        CREATE TABLE lesson_triggers (
            item TEXT, command TEXT, program TEXT, project TEXT, is_keyword INTEGER, PRIMARY KEY (item, command)
        ) WITHOUT ROWID;
    """
}

# A keyword only brings a lesson up, which is needless if the session holds it. A trigger is a check.
_UNSEEN = f"""
SELECT item, command FROM lesson_triggers
WHERE instr(?1, program) AND NOT EXISTS (SELECT 1 FROM warnings WHERE rule = item AND session = ?2)
AND NOT (is_keyword AND EXISTS (SELECT 1 FROM offers o WHERE session = ?2 AND o.item = lesson_triggers.item AND held))
AND (project = '' OR coalesce(project IN {KEYS}, 1))
"""


def evolve(db: apsw.Connection, event: "Event") -> None:
    from lorelog_projections.shell_match import named
    from lorelog_projections.shell_syntax import program

    db.execute("DELETE FROM lesson_triggers WHERE item = ?", (event.subject,))
    if (lesson := cast("Any", event.body())) and lesson.enabled and not lesson.held:
        commands = {keyword: True for keyword in listed(lesson.keywords) if " " in keyword}
        for command, is_keyword in (commands | dict.fromkeys(listed(lesson.trigger), False)).items():
            for first in named(command)[:1]:
                row = event.subject, command, program(first), lesson.project, is_keyword
                db.execute("INSERT INTO lesson_triggers VALUES (?, ?, ?, ?, ?)", row)


def listed(text: str) -> list[str]:
    return [part.strip(" `") for part in re.split("[,;，；、]", text)]


def due(db: apsw.Connection, script: str, project: str | None, session: str) -> list[str]:
    """The lessons about a line of shell that the session has not been stopped for. A `project` of None is any."""
    if not script or not (candidates := db.execute(_UNSEEN, (script, session, project)).fetchall()):
        return []
    from lorelog_projections.shell_match import runs

    return list(dict.fromkeys(str(item) for item, command in candidates if runs(script, str(command))))
