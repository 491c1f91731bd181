"""`store.rules`."""

import builtins
import json
from contextlib import suppress
from datetime import datetime

import attrs

from lorelog.decide import rules
from lorelog.decide.calls import matches
from lorelog.projects import ProjectLike, key_of, keys_of
from lorelog.subjects.lessons import Switchable
from lorelog.transcripts.replay import past_steps
from lorelog_eventlog.error import Error
from lorelog_eventlog.events.rules import Call, Mode, Rule
from lorelog_eventlog.reasons import because
from lorelog_projections import rules as tables
from lorelog_projections.calls import Attempt, is_shell
from lorelog_projections.history import Change, moment
from lorelog_projections.rules import Tally
from lorelog_projections.search.sessions import StoredMessage


@attrs.frozen
class RuleStatus:
    """A rule with what follows from the settings and from its use."""

    rule: Rule
    mode: Mode
    stops: int
    expires: datetime | None


class Rules(Switchable[Rule]):
    KIND = Rule

    def add(
        self,
        tool: str,
        arguments: object = None,
        *,
        mode: Mode | None = None,
        reason: str = "",
        project: ProjectLike = "",
        exact: bool = False,
    ) -> Change | None:
        """Stop one call, or without `arguments` every call of the tool. The agent is told the `reason`.

        A shell command is matched by its words, in any harness's shell, unless `exact` is set.
        """
        key = key_of(self._writer, project, write=True)
        return self._writer.commit(lambda s, context: rules.add(s, context, tool, arguments, mode, reason, key, exact))

    def would_stop(
        self, tool: str, arguments: object = None, *, project: ProjectLike = "", exact: bool = False
    ) -> builtins.list[StoredMessage]:
        """The recorded calls that `add` with these arguments would have stopped, the oldest session first."""
        rule = rules.aimed(Rule(call=Call(tool="", arguments="")), tool, arguments, exact)
        steps = past_steps(self._writer, keys_of(self._writer, project or None))
        return [step for _, step in steps if matches(rule, Attempt(step.tool, step.arguments))]

    def set_mode(self, reference: str, mode: Mode | None, *, reason: str = "") -> Change | None:
        """None follows the settings. Either way the rule becomes the person's own, and no longer ends by itself."""
        return self._change(reference, lambda _, context, rule: rules.set_mode(context, rule, mode), reason)

    def list(self) -> list[Rule]:
        self.expire()
        return super().list()

    def standings(self) -> builtins.list[RuleStatus]:
        return [self._standing(rule) for rule in self.list()]

    def standing(self, reference: str) -> RuleStatus:
        return self._standing(self.get(reference))

    def _standing(self, rule: Rule) -> RuleStatus:
        context = self._writer.context()
        with self._writer.read() as state:
            usage = tables.usage(state.db, rule.id)
        end = usage.renewed + context.settings.rules.expire_days * tables.DAY
        expires = moment(end) if rules.is_mortal(rule) and usage.renewed else None
        return RuleStatus(rule, rules.mode_of(context, rule), usage.stops, expires)

    def errors(self, limit: int = 50) -> builtins.list[Tally]:
        """The errors that count towards a rule, newest first."""
        with self._writer.read() as state:
            return tables.recent(state.db, rules.horizon(self._writer.context()), limit)

    def expire(self) -> None:
        """Record the end of the rules whose time is up. They stop nothing even if it cannot be recorded."""
        guard = self._writer.acting("guard")
        with guard.read() as state:
            due = guard.past is None and rules.expire(state, guard.context())
        if due:
            with suppress(Error):
                guard.commit(rules.expire, because("rule-unused"))


def parse_call(tool: str, arguments: str | None) -> tuple[str, object]:
    """A tool and its arguments, as a person typed them. Several words in place of the tool are a shell command."""
    if arguments is None:
        return ("bash", {"command": tool}) if len(tool.split()) > 1 else (tool, None)
    if is_shell(tool.lower()) and not arguments.lstrip().startswith(("{", "[", '"', "'")):
        return tool, {"command": arguments}
    with suppress(ValueError, RecursionError):
        if isinstance(parsed := json.loads(arguments), dict):
            return tool, parsed
    hint = """Write them as the agent does, such as '{"command": "make"}'."""
    raise Error("bad-argument", "The arguments are not a JSON object.", hint)
