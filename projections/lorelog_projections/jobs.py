"""The job that a call does, whatever its spelling: what it needs, and whether another call does the same."""

import re
import shlex
from functools import cached_property, lru_cache
from itertools import pairwise

from lorelog_projections import shell
from lorelog_projections.shell_syntax import SHELLS, Command, commands, program

MAX_SCRIPT = 20_000  # characters that are read

_INTERPRETERS = ("python", "node", "ruby", "perl", "php", "Rscript", *SHELLS)
# Each takes a module's name. An import that is ready to fail needs nothing.
_IMPORTS = {
    "python": r"(?:^|[;\"'])[ \t]*(?:from[ \t]+|import[ \t]+(?:[\w. ]+,[ \t]*)*){}(?![\w/-])|[ ]-m[ ]*{}(?![\w-])",
    "node": r"(?:require\(|import\(?|from)\s*\\?['\"]{}(?:/[^'\"]*)?\\?['\"]",
    "ruby": r"require\s*\\?['\"]{}\\?['\"]|[ ]-r[ ]?{}\b",
    "perl": r"\buse[ ]+{}\b|[ ]-M{}\b",
    "Rscript": r"library\(['\"]?{}\b",
}
_COPES = r"except\b[^\n:]*(?:ImportError|ModuleNotFound)|try:\s+(?:import|from) |sys\.path|pip\W+install"
# What these do with a file is seldom the job that another program was to do.
_GLANCES = frozenset(("file", "chmod", "chown", "cp", "mv", "rm", "touch", "mkdir", "cd"))
# These run their command on another machine or in a container, which has programs of its own.
_ELSEWHERE = frozenset(
    ("ssh", "docker", "docker-compose", "podman", "nerdctl", "kubectl", "oc", "adb", "vagrant", "wsl")
)
# Words that switch a safeguard off, and the short options that do so for some programs.
_OVERRIDE = (
    r"--(?:force(?:-with-lease)?|no-verify|insecure|no-check-certificate|no-gpg-sign|admin)\b(?!-)|HUSKY=0|SKIP="
)
_SHORT_OVERRIDES = {("git", "-f"), ("git", "--hard"), ("curl", "-k")}
# Programs that bare machines often lack, and after the bar what else does their job. The next call on the same file
# is more often just the next part of the work.
_KIN = """
xxd hexdump hd od |
file | od xxd hexdump
strings | tr grep
jq yq | jq yq
rg ag ack | grep
fd fdfind tree locate | find ls
curl wget |
zip unzip 7z unrar xz | tar jar gzip gunzip
bc dc | awk expr python
netstat ss lsof ifconfig ip | hostname
less more bat | cat head
"""


class Deed:
    """A call as causes see it. It has a `script` if it runs in a shell, `code` if it is Python, or else `fields`."""

    def __init__(
        self, tool: str, script: str = "", code: str = "", fields: tuple[str, ...] = (), content: str | None = None
    ):
        self.tool, self.fields = tool, fields
        self.content = content and content[:MAX_SCRIPT]  # what an edit tool writes; None for other tools
        self.included = ""  # what is known of the files that it runs
        self.script, self.code = script[:MAX_SCRIPT], code[:MAX_SCRIPT]

    @property
    def text(self) -> str:
        return self.script or "\n".join(self.fields)

    @cached_property
    def commands(self) -> list[Command]:
        return commands(self.script)

    @cached_property
    def steps(self) -> list[Command]:
        return shell.steps(self.commands)

    @cached_property
    def words(self) -> set[str]:
        return {word for command in self.commands for word in words_of(command)}

    @cached_property
    def effect(self) -> str:
        if self.script:
            return shell.effect_of_line(self.commands)
        if self.code:
            return shell.INSTALL if re.search(r"pip\W+install", self.code) else shell.UNKNOWN
        return shell.LOOK if self.content is None else shell.EDIT

    @property
    def files(self) -> str:
        """The names of the files that an edit concerns."""
        edits = [step for step in self.steps if shell.effect(step) == shell.EDIT]
        named = [word for step in edits for word in shell.written(step) or step.words[-1:]]
        named += [field for field in self.fields if re.match(r"(?i)\w*(?:path|file)\w*=", field)]
        return " ".join(dict.fromkeys(re.split(r"[/\\=]", name)[-1] for name in named))

    @property
    def runs_elsewhere(self) -> bool:
        return any(program(step) in _ELSEWHERE for step in self.steps)

    @property
    def overrides(self) -> set[str]:
        """The words by which it gets past a safeguard without meeting it."""
        short = {word for step in self.steps for word in step.words if (program(step), word) in _SHORT_OVERRIDES}
        return short | {word for word in self.words if re.match(_OVERRIDE, word)}

    def needs(self, missing: str, runner: str) -> list[Command | None]:
        """Its commands that cannot do without a program, or without a module of `runner`; None stands for its code."""
        if not runner:
            return [command for command in self.commands if command.words[0] == missing]
        if not _import(f"{self.script or self.code}\n{self.included}", missing, runner):
            return []
        return [None] if self.code and runner == "python" else [s for s in self.steps if runner_of(s) == runner]

    def import_of(self, missing: str, runner: str) -> str:
        """The words by which an edit makes a file need a module, or ""."""
        return _import(self.content or self.script, missing, runner)

    def prepares(self, command: Command, missing: str, failed: str) -> bool:
        """Whether the line sees to a command's needs, or checks them, in a way that the `failed` line did not."""
        before = self.commands[: self.commands.index(command)]
        if any(re.match(r"\w*PATH=", extra) for extra in command.extras) or re.search(r"(?m)^PATH=", self.script):
            return True
        if not missing:
            work = [step for step in shell.steps(before) if program(step) != "cd"]
            work = [step for step in work if " ".join(step.words[:2]) not in failed]
            return any(shell.effect(step) not in (shell.LOOK, shell.UNKNOWN) for step in work)
        probes = (step for step in before if program(step) in ("which", "command", "type", "hash"))
        installs = (shell.effect(step) == shell.INSTALL for step in shell.steps(before))
        return any(missing in step.words for step in probes) or any(installs) or f"{missing}()" in self.script

    def culprit(self, error: str, missing: str, runner: str) -> Command | None:
        """The command that most likely gave the error."""
        work = [step for step in self.steps if shell.effect(step) in (shell.UNKNOWN, shell.CHANGE, shell.INSTALL)]
        work = [step for step in work if program(step) != "cd"]
        candidates = (
            [command for command in self.commands if command.words[0] == missing and not runner],
            [step for step in self.steps if missing and runner and runner_of(step) == runner],
            [step for step in self.steps if re.search(rf"(?m)(?:^|[ /:]){re.escape(program(step))}[: ]", error[:200])],
            work,
            self.steps[:1],
        )
        return next((found[-1] for found in candidates if found), None)


def _import(text: str, module: str, runner: str) -> str:
    if module not in text or not (pattern := _IMPORTS.get(_family(runner))) or re.search(_COPES, text):
        return ""
    found = re.search(pattern.replace("{}", re.escape(module)), text, re.M)
    return found[0] if found else ""


def runner_of(command: Command) -> str:
    """The interpreter that it starts, or "". One that is given by its path has modules of its own."""
    if _family(written := str(command.words[0])) not in _IMPORTS:
        return ""
    return "python" if written == "python3" else written


def _family(runner: str) -> str:
    return runner.rpartition("/")[2].rstrip("0123456789.")


def words_of(command: Command) -> set[str]:
    """With its variables, but not its redirections."""
    return {*command.words, *(extra for extra in command.extras if re.match(r"[A-Za-z_]", extra))}


@lru_cache(maxsize=1024)
def operands(command: Command) -> list[str]:
    """`npm run test` is `npm test`."""
    found = [word.removeprefix("./").rstrip("/") for word in command.words[1:] if not word.startswith("-")]
    return found[1:] if found[:1] in (["run"], ["run-script"]) or _has_bare_options(command) else found


def _has_bare_options(command: Command) -> bool:
    return program(command) == "tar" and "".join(command.words[1:2]).isalpha()


def has_inline_code(command: Command) -> bool:
    """Its code is its job, and is never quite the same again."""
    if _family(command.words[0]) not in _INTERPRETERS:
        return False
    return not operands(command) or command.words[1] == "-" or not {"-c", "-e"}.isdisjoint(command.words[1:3])


def does(command: Command, job: Command, signature: str, any_operands: bool = False) -> bool:
    """Whether it is another spelling of a job that failed. After a subcommand, only what the error names matters."""
    wanted, given = operands(job), operands(command)
    if given[:1] != wanted[:1] and (not any_operands or verb(job)):
        return False
    if (runner_of(command) or command.words[0]) != (runner_of(job) or job.words[0]) or shell.asks_for_help(command):
        return False
    if any_operands or verb(job):
        named = {word for word in job.words[1:] if len(word) > 1 and _names(signature, word)}
        return named <= set(command.words)
    return given == wanted


def _names(signature: str, operand: str) -> bool:
    name = operand.rstrip("/").rpartition("/")[2]
    return bool(name and re.search(rf"(?<![^\W_]){re.escape(name)}(?![^\W_])", signature))


def is_behind_a_launcher(job: Command, fix: Deed) -> bool:
    """As `rspec` is in `bundle exec rspec`. It is then the program that needs it, whatever it is given."""
    return any(program(step) != program(job) and _is_set_up(step, job) for step in fix.steps)


def replaces(deed: Deed, failed: Deed, job: Command, signature: str, lacks_program: bool, ordinary: bool) -> bool:
    """Whether a line that succeeded did the job that had failed, in another way."""
    work = [step for step in deed.steps if not (step.optional or shell.asks_for_help(step))]
    if lacks_program and job.words[0] != "sudo" and any(c.words[0] == job.words[0] for c in deed.commands):
        return False
    job = shell.steps(commands(line_of(job)) or [job])[-1] if job.words[0] == "sudo" and job.words[1:] else job
    added = deed.words - failed.words
    for step in work:
        if step.checked and _is_set_up(step, job) and (added or lacks_program) and _is_prefix(deed, step, added, job):
            return True
        if lacks_program and _stands_in(step, job, deed):
            return True
        if step.checked and not (ordinary or lacks_program) and _is_corrected(step, job, signature):
            return True
    return False


def _is_set_up(step: Command, job: Command) -> bool:
    """The very same words, perhaps behind a launcher such as `uv run`, or with the program's path."""
    names = [
        _family(word) if runner_of(job) and step.words[0] != word else word.rpartition("/")[2] for word in step.words
    ]
    name = program(job) if program(job) in names else _family(program(job))
    if name not in names or shell.effect(step) == shell.INSTALL != shell.effect(job):
        return False
    start = names.index(name)
    if start and (program(step) in _GLANCES or shell.effect(step) == shell.LOOK or "show" in names[:start]):
        return False
    return operands(step._replace(words=step.words[start:])) == operands(job)


def _is_prefix(deed: Deed, step: Command, added: set[str], job: Command) -> bool:
    """What is new in the line leads up to the job. A new filter after it, or a new option, is something else."""
    before = [command for command in deed.commands[: deed.commands.index(step)] if shell.effect(command) != shell.LOOK]
    leading = {word for command in before for word in words_of(command)} | words_of(step)
    return not added or bool(added & (leading - {word for word in step.words[1:] if word.startswith("-")}))


def _stands_in(step: Command, job: Command, deed: Deed) -> bool:
    """Another program, given what the missing one was given."""
    missing, other = _family(program(job)), _family(program(step))
    if missing in (other, "-".join(step.words[:2])):  # python3 for python, docker compose for docker-compose
        return True
    wanted = [word for word in operands(job) if len(word) > 1 and not word.isdigit()]
    files = [word for word in wanted if re.search(r"\w[./]\w", word) and " " not in word and not word.startswith(".[")]
    is_code = has_inline_code(step) or step.words[1:2] == ("-m",)
    text = deed.script if is_code or not step.checked or len(deed.steps) > 1 else " ".join((*step.words, *step.extras))
    if kin := next((line.split() for line in _KIN.splitlines() if missing in line.partition("|")[0].split()), None):
        return all(file in text for file in files) and (other in kin or (is_code and bool(files)))
    if shell.effect(step) in (shell.LOOK, shell.EDIT) or other in _GLANCES or shell.effect(step) != shell.effect(job):
        return False
    if is_code:
        return bool(files) and all(file in text for file in files)
    return bool(wanted) and [word for word in operands(step) if word in wanted] == wanted and verb(step) == verb(job)


def verb(command: Command) -> str:
    """Its subcommand, or the script that it interprets."""
    first = "".join(operands(command)[:1])
    return first if re.fullmatch(r"[a-z][a-z:-]*", first) or runner_of(command) else ""


def _is_corrected(step: Command, job: Command, signature: str) -> bool:
    """The same operands with other options or another program, or with the one that the error names put right."""
    if step.words == job.words or has_inline_code(job) or shell.effect(step) == shell.LOOK != shell.effect(job):
        return False
    was, now = _targets(job), _targets(step)
    if program(step) != program(job):
        is_kin = program(step) not in _GLANCES and shell.effect(step) == shell.effect(job)
        return is_kin and bool(was) and operands(step) == operands(job) and (len(was) > 1 or "." not in was[0])
    options_differ = {w for w in step.words if w.startswith("-")} != {w for w in job.words if w.startswith("-")}
    if was == now or (options_differ and was and operands(step)[: len(was)] == was):
        return True
    gone, new = [word for word in was if word not in now], [word for word in now if word not in was]
    if len(gone) != 1 or len(new) != 1 or gone[0].rpartition("/")[2] not in signature:
        return False
    old, other = (word.rpartition("/")[2] for word in (*gone, *new))
    return old in other or sorted(old) == sorted(other) or old.rpartition(".")[0] == other.rpartition(".")[0] != ""


def _targets(command: Command) -> list[str]:
    """Its operands, without the numbers that options take."""
    values = {word for option, word in pairwise(command.words) if option.startswith("-") and word.isdigit()}
    return [word for word in operands(command) if word and word not in values]


def line_of(command: Command) -> str:
    return shlex.join(command.words)


def changed_fields(deed: Deed, failed: tuple[str, ...]) -> list[str]:
    """The arguments in which a call of the same tool differs, if it is otherwise the same call."""
    kept, new = set(deed.fields) & set(failed), [field for field in deed.fields if field not in failed]
    moved = any(re.match(r"(?i)(?:\w*_)?(?:path|url|query|pattern|name)=|filePath=", field) for field in new)
    return new if kept and len(new) <= max(2, len(kept)) and not moved else []
