"""What a call means for the causes of its project, before it runs and once it has succeeded.

The hook asks too, so this module imports little. It works on calls as they are made, secrets and all.
"""

import json
import re
from collections import namedtuple
from functools import lru_cache
from itertools import takewhile
from operator import itemgetter

import apsw

from lorelog_projections import jobs, shell
from lorelog_projections.jobs import Deed
from lorelog_projections.projects import within
from lorelog_projections.shell_syntax import Command, commands, program

SPELLINGS = 3  # a job that has failed alike in so many spellings is not failing for its spelling
WINDOW = 6  # steps after a failure in which its fix is looked for
MAX_MEETINGS = 300  # that one question reads, the latest first

# A row of `meetings`. `needle` is its job's program, or else its tool. `verb` is what that program was told to do.
Met = namedtuple(
    "Met", "id pos at project session signature tool call job missing runner ordinary worked first needle verb"
)
_how = itemgetter(slice(Met._fields.index("signature"), None))
Step = namedtuple("Step", "pos effect call imports")
Fix = namedtuple("Fix", "meetings worked first")
Findings = namedtuple("Findings", "fixes disproved step")  # `step` is None unless it is worth recording

UNDISMISSED = """NOT EXISTS (
    SELECT 1 FROM dismissed_causes d WHERE d.signature = meetings.signature AND d.pos <= {pos} AND (
        d.project = meetings.project OR meetings.project IN (
            SELECT other.key FROM main_keys own JOIN main_keys other USING (main) WHERE own.key = d.project
        )
    )
)"""
STANDING = f"ended IS NULL AND {UNDISMISSED.format(pos='d.pos')}"
_SETTINGS_FILE = r"(?i)(?:^|\s)\.\w|\.(?:json|toml|ya?ml|cfg|ini|conf|env|lock|txt|sh|xml|gradle|mod)\b|file\b|config"
_PASSING = r"(?i)time[ds]?[ _-]?out|temporar|try again|\b(?:429|50[0-4])\b|rate limit"


def standing(db: apsw.Connection, project: str | None, where: str, *values: str | int) -> list[Met]:
    """The project's latest meetings that are neither disproved nor dismissed. A `project` of None is any."""
    query = f"""
        SELECT {", ".join(Met._fields)} FROM meetings WHERE {where} AND {within(project)} AND {STANDING}
        ORDER BY pos DESC, happened DESC, id LIMIT {MAX_MEETINGS}
    """
    return [Met(*row) for row in db.execute(query, (*values, project))]


def in_the_way(db: apsw.Connection, deed: Deed, project: str | None, session: str, since: int = 0) -> list[Met]:
    """The meetings that say this call will fail, unless the session has been warned or may have seen to their cause."""
    work = _Work(db, session)
    deed.included = work.imports_of(deed)
    related = _concerning(db, deed, project, since)
    if not (found := [met for met in _repeated(deed, _stoppers(related)) if not _is_mended(met, related)]):
        return []
    query = "SELECT signature, missing FROM warnings JOIN meetings ON id = rule WHERE warnings.session = ?"
    warned = {text for row in db.execute(query, (session,)) for text in row if text}
    found = [met for met in found if warned.isdisjoint((met.signature, met.missing))]
    lifted = {met.signature for met in found if work.may_have_removed(met, _needs(deed, met))}
    return [met for met in found if met.signature not in lifted]


def findings(db: apsw.Connection, deed: Deed, project: str | None, session: str, since: int = 0) -> Findings:
    """What the success of a call shows."""
    work = _Work(db, session)
    deed.included = work.imports_of(deed)
    waiting = [met for met in standing(db, project, "session = ? AND worked = ''", session) if work.awaits_fix(met)]
    by_fix: dict[tuple[str, bool], list[str]] = {}
    for met in waiting:
        if (fix := _fix(deed, met, work.after(met.pos))) and not _only_overrides(fix[0], met):
            by_fix.setdefault(fix, []).append(met.id)
    fixes = [Fix(tuple(ids), *fix) for fix, ids in by_fix.items()]
    fixed = {met.signature for met in waiting if any(met.id in fix.meetings for fix in fixes)}
    related = [met for met in _concerning(db, deed, project, since) if met.signature not in fixed]
    stoppers = _stoppers(related)
    ran = _repeated(deed, stoppers, surely=True)
    lifted = {met.signature for met in ran if work.may_have_removed(met, _needs(deed, met))}
    disproved = [met.id for met in ran if met.signature not in lifted]
    disproved += [met.id for met in related if met not in stoppers and _is_same_call(deed, met)]
    waiting = [met for met in waiting if met.signature not in fixed and met.id not in disproved]
    step = Step(0, deed.effect, deed.files if deed.effect == shell.EDIT else deed.script, "")
    if deed.effect == shell.EDIT:
        lacking = {(met.missing, met.runner) for met in standing(db, project, "runner != '' AND at > ?", since)}
        step = step._replace(imports="\n".join(sorted(filter(None, (deed.import_of(*each) for each in lacking)))))
    if step.imports or (deed.effect == shell.EDIT and work.has_imports(step.call)):
        return Findings(fixes, tuple(disproved), step)
    return Findings(fixes, tuple(disproved), _if_telling(db, deed, step, project, since, work, waiting))


class _Work:
    """The steps that a session has taken, and when it last met each cause."""

    def __init__(self, db: apsw.Connection, session: str) -> None:
        query = "SELECT pos, effect, call, imports FROM session_steps WHERE session = ? ORDER BY pos DESC LIMIT 200"
        self._steps = [Step(*row) for row in db.execute(query, (session,))][::-1]
        query = "SELECT signature, max(pos) FROM meetings WHERE session = ? AND item = '' GROUP BY signature"
        self._met: dict[str, int] = dict(db.execute(query, (session,)))

    def after(self, pos: int) -> list[Step]:
        return [step for step in self._steps if step.pos > pos]

    def imports_of(self, deed: Deed) -> str:
        """The imports of missing modules in the files that a call runs, as the session last wrote them."""
        latest = {name: step.imports for step in self._steps if step.effect == shell.EDIT for name in step.call.split()}
        if not any(latest.values()) or deed.effect == shell.EDIT:
            return ""
        return "\n".join(latest.get(jobs.verb(step).rpartition("/")[2], "") for step in deed.steps)

    def has_imports(self, files: str) -> bool:
        return any(step.imports and set(step.call.split()) & set(files.split()) for step in self._steps)

    def awaits_fix(self, met: Met) -> bool:
        """Something that is missing may be installed at any time."""
        return met.signature in self._met and (bool(met.missing) or len(self.after(met.pos)) < WINDOW)

    def may_have_removed(self, met: Met, needed: bool, *more: Step) -> bool:
        """`needed` says that the call itself asks for what is missing, so that no edit elsewhere would help."""
        steps = more or self.after(self._met.get(met.signature, 0))
        return any(_may_remove(step, met, needed, met.signature in self._met) for step in steps)


def _may_remove(step: Step, met: Met, needed: bool, met_here: bool) -> bool:
    if step.effect == shell.INSTALL:
        # A named package of Python's or Node's brings no program of another name, but it may bring any module.
        is_library = re.search(r"\b(?:pip3?|npm|pnpm) (?:install|i|add)(?: -[^re]\S*)* \w", step.call)
        return not (needed and is_library and not met.runner) or met.missing in step.call or step.call == met.worked
    if met.first and _programs(step.call) & _programs(met.worked):
        return True
    if step.effect in (shell.LOOK, shell.UNKNOWN):
        return met_here and not met.missing and (not met.job or shell.may_fix(step.call, met.call))
    if needed:
        return bool(re.search(rf"(?<![\w-]){re.escape(met.missing)}(?![\w-])", step.call))
    if step.effect == shell.CHANGE or met_here or not step.call:
        return True
    return bool(re.search(_SETTINGS_FILE, step.call)) or any(n in met.call + met.signature for n in step.call.split())


def _if_telling(
    db: apsw.Connection, deed: Deed, step: Step, project: str | None, since: int, work: _Work, waiting: list[Met]
) -> Step | None:
    """A step is recorded only if it may yet prove to be a fix, or if it spares the session a warning."""
    if deed.effect == shell.LOOK:  # such as reading a file, after an edit was refused for want of that
        values = {field.partition("=")[2] for field in deed.fields if len(field.partition("=")[2]) > 3}
        failed = (met for met in waiting if not met.job and met.tool != deed.tool and not work.after(met.pos))
        shares = any(line.partition("=")[2] in values for met in failed for line in met.call.split("\n"))
        return step._replace(call=" ".join((deed.tool, *deed.fields))) if shares else None
    if deed.effect == shell.UNKNOWN and deed.script and all(map(_only_reads, deed.steps)):
        return None
    if any(len(work.after(met.pos)) < WINDOW or deed.effect == shell.INSTALL for met in waiting):
        return step
    others = standing(db, project, "(missing != '' OR worked != '' OR NOT ordinary) AND job != '' AND at > ?", since)
    others += standing(db, project, "missing != '' AND job = '' AND at > ?", since)
    for met in {_how(met): met for met in _stoppers(others)}.values():
        for needed in {bool(met.missing), met.job.partition(" ")[0] == met.missing != ""}:
            if work.may_have_removed(met, needed, step) and not work.may_have_removed(met, needed):
                return step
    return None


def _is_mended(met: Met, latest_first: list[Met]) -> bool:
    """A change that mended a cause is taken to last, until a later session meets that cause again."""
    later = takewhile(lambda other: other is not met, latest_first)
    came_back = any(other.signature == met.signature and other.session != met.session for other in later)
    return bool(met.first) and not met.missing and not came_back


def _only_reads(command: Command) -> bool:
    return shell.only_reads(command) or shell.effect(command) == shell.LOOK or program(command) == "cd"


def _only_overrides(worked: str, met: Met) -> bool:
    """A forced push works where a push was rejected, but it is no advice to give to the next session."""
    return bool(Deed(met.tool, worked).overrides - Deed(met.tool, met.call).overrides)


def _fix(deed: Deed, met: Met, steps: list[Step]) -> tuple[str, bool] | None:
    """The call that worked, and whether it came first, if this success shows one."""
    if _is_same_call(deed, met) or (met.missing and _repeats(deed, met, surely=True)):
        if met.missing:
            installs = [step.call for step in steps if step.effect == shell.INSTALL and step.call]
            named = [call for call in installs if met.missing.lower() in call.lower()]
            edited = not _needs(deed, met) and any(step.effect == shell.EDIT for step in steps)
            return (found[-1], True) if (found := named or ([] if edited else installs)) else None
        calls = [step.call for step in steps if step.effect != shell.EDIT and step.call]
        is_clear = 0 < len(calls) == len(steps) <= 3 and not re.search(_PASSING, met.signature)
        known = [step.call for step in steps if step.effect in (shell.CHANGE, shell.INSTALL)]
        return ("\n".join(known or calls), True) if is_clear and (known or len(calls) == 1) else None
    if not deed.script:
        if deed.tool != met.tool or met.job or deed.code or any(step.effect != shell.LOOK for step in steps):
            return None
        changed = jobs.changed_fields(deed, tuple(met.call.split("\n")))
        return (f"{deed.tool} with {', '.join(changed)}", False) if changed else None
    if met.missing and any(
        c and c.checked and deed.prepares(c, met.missing, met.call) for c in deed.needs(met.missing, met.runner)
    ):
        return (deed.script, False) if deed.effect == shell.INSTALL or "PATH=" in deed.script else None
    if not (job := job_of(met.job)) or len(steps) > 2:
        return None
    lacks_program = met.missing == job.words[0]
    if not lacks_program and any(step.effect != shell.UNKNOWN for step in steps):  # that may be what helped
        return None
    if lacks_program and any(step.effect == shell.UNKNOWN for step in steps) and program(job) not in deed.script:
        return None  # the session has moved on
    if jobs.has_inline_code(job) and not lacks_program and not met.missing:
        return None
    failed = Deed(met.tool, met.call)
    return (
        (deed.script, False) if jobs.replaces(deed, failed, job, met.signature, lacks_program, met.ordinary) else None
    )


def _concerning(db: apsw.Connection, deed: Deed, project: str | None, since: int) -> list[Met]:
    named = json.dumps([deed.tool, *set(re.findall(r"[\w+-]+", f"{deed.script or deed.code} {deed.included}"))])
    where = """at > ? AND meetings.rowid IN (
        SELECT m.rowid FROM json_each(?) CROSS JOIN meetings m ON needle = value AND ended IS NULL AND instr(?, verb)
        UNION SELECT m.rowid FROM json_each(?) CROSS JOIN meetings m ON lack = value AND ended IS NULL
    )"""
    return standing(db, project, where, since, named, deed.script, named)


def _stoppers(meetings: list[Met]) -> list[Met]:
    """Those that are worth stopping a call for."""
    spellings: dict[tuple[str, str, str], set[str]] = {}
    for met in meetings:
        spellings.setdefault((met.signature, met.needle, met.verb), set()).add(met.call)
    fixed = {met.signature for met in meetings if met.worked}
    return [
        met
        for met in meetings
        if met.missing
        or met.worked
        or (
            met.job
            and not met.ordinary
            and met.signature not in fixed
            and len(spellings[met.signature, met.needle, met.verb]) >= SPELLINGS
        )
    ]


@lru_cache(maxsize=1024)
def job_of(line: str) -> Command | None:
    return next(iter(commands(line)), None)


@lru_cache(maxsize=1024)
def _programs(line: str) -> set[tuple[str, str]]:
    return {(program(step), jobs.verb(step)) for step in shell.steps(commands(line)) if program(step) != "cd"}


def _needs(deed: Deed, met: Met) -> bool:
    return bool(met.missing and deed.needs(met.missing, met.runner))


def _repeated(deed: Deed, meetings: list[Met], surely: bool = False) -> list[Met]:
    """Those that the call runs into. Meetings that differ only in when and where are judged once."""
    verdicts = {how: _repeats(deed, met, surely) for how, met in {_how(met): met for met in meetings}.items()}
    return [met for met in meetings if verdicts[_how(met)]]


def _repeats(deed: Deed, met: Met, surely: bool = False) -> bool:
    """Whether the call runs into the meeting's cause. `surely` asks that it could not have succeeded if it did."""

    def counts(command: Command | None) -> bool:
        if command is None:
            return True
        return (
            not command.optional
            and (command.checked or not surely)
            and not deed.prepares(command, met.missing, met.call)
        )

    if met.missing and (needy := deed.needs(met.missing, met.runner)):
        return any(map(counts, needy))
    if met.missing and not met.worked:  # the same script may no longer need it
        return False
    if not deed.script:
        return bool(deed.fields) and not deed.code and not met.first and _is_same_call(deed, met)
    if not (job := job_of(met.job)) or jobs.has_inline_code(job) or met.missing == job.words[0]:
        return False
    replaced = bool(met.worked) and not met.first
    if replaced and _has_fix(deed, met, job):
        return False
    any_operands = replaced and (bool(met.missing) or jobs.is_behind_a_launcher(job, Deed(met.tool, met.worked)))
    same = (step for step in deed.steps if jobs.does(step, job, met.signature, any_operands))
    rewritten = met.missing and any(shell.effect(step) == shell.EDIT for step in deed.steps)
    return not rewritten and any(map(counts, same))


def _has_fix(deed: Deed, met: Met, job: Command) -> bool:
    """It has something that the fix added, or lacks something that the fix dropped."""
    failed, fix = Deed(met.tool, met.call), Deed(met.tool, met.worked)
    work = [c for c in fix.commands if shell.effect(c) != shell.LOOK or program(c) == program(job)]
    added = {word for command in work for word in jobs.words_of(command)} - failed.words - set(jobs.operands(job))
    if program(job) not in {word.rpartition("/")[2] for word in fix.words}:  # another program takes other words
        return False
    # If the fix lay in its options, a call with other options is another job.
    in_options = not met.missing and all(word.startswith("-") for word in added)
    dropped = {word for word in job.words[1:] if word.startswith("-") and (in_options or word not in fix.words)}
    variables = {word.partition("=")[0] for word in deed.words}
    has_added = any(word in deed.words or word.partition("=")[0] in variables for word in added - {"run", "--"})
    return has_added or not dropped <= deed.words


def _is_same_call(deed: Deed, met: Met) -> bool:
    if not (deed.script and (job := job_of(met.job))):
        return deed.tool == met.tool and bool(deed.text) and deed.text == met.call
    if deed.script == met.call:
        return True
    if jobs.has_inline_code(job) or not any(step.words == job.words and step.checked for step in deed.steps):
        return False
    return deed.words <= Deed(met.tool, met.call).words
