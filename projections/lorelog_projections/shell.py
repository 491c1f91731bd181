"""What a shell command does to its surroundings, and so whether it may remove a cause. A guess from its words."""

import re

from lorelog_projections.shell_syntax import Command, commands, is_wrapper, program

# Its effect, from the least to the most. An install is also whatever puts programs on the path.
LOOK, UNKNOWN, CHANGE, EDIT, INSTALL = EFFECTS = ("look", "unknown", "change", "edit", "install")

_ALTERING_WORDS = """
activate add apply apply_patch checkout chmod chown ci clean clone commit config configure cp create delete download
fetch fix fmt format generate get i init install kill killall link ln lock login merge migrate mkdir mv patch pkill
prune pull rebase rebuild reload remove reset restart restore revert rm seed set set-url setup start stash stop switch
sync tee tidy touch uninstall up update upgrade venv --fix --in-place --write
"""
_READING_PROGRAMS = """
awk cat cut date df diff du echo env file find grep head jq ls lsof nl printenv printf ps pwd rg sed sleep sort stat
tail tree true uname uniq wc which whoami whereis type command id test [ [[ man tr less more exit :
"""
_READING_WORDS = "blame branch check diff lint list log logs ls ps pytest show status test --help --version"
_INSTALLERS = """
apt apt-get apk dnf yum zypper brew nix conda mamba micromamba pip pipx uv poetry pdm pipenv npm pnpm yarn bun corepack
gem bundle cargo rustup go composer nvm pyenv rbenv asdf mise
"""
_ALTERING, _READERS, _READING = (frozenset(s.split()) for s in (_ALTERING_WORDS, _READING_PROGRAMS, _READING_WORDS))
_INSTALLING = frozenset(("add", "i", "ci", "sync", "get", "use", "enable", "activate", "shell"))
_OF_THE_SHELL = ("cd", "source", ".", "export", "set")


def steps(found: list[Command]) -> list[Command]:
    """The commands that do the work, without those that only run them."""
    return [command for command in found if not is_wrapper(command)]


def effect(command: Command) -> str:
    name, rest = program(command), command.words[1:]
    if name in _READERS or name == "perl":
        in_place = name in ("sed", "perl") and any(re.match(r"-[a-zE]{0,2}i|--in-place", word) for word in rest)
        return EDIT if in_place or written(command) else LOOK if name in _READERS else UNKNOWN
    if asks_for_help(command):
        return LOOK
    if _installs(name, rest):
        return INSTALL
    if name in ("tee", "patch", "apply_patch"):
        return EDIT
    verbs = {name, *(word.rpartition(":")[2] for word in rest)}  # as in db:migrate
    return CHANGE if name in _OF_THE_SHELL or verbs & _ALTERING else UNKNOWN


def effect_of_line(found: list[Command]) -> str:
    """A `cd` on the way to another command is taken to change nothing."""
    work = [command for command in steps(found) if program(command) != "cd"] or steps(found)
    return max(map(effect, work), key=EFFECTS.index, default=LOOK)


def asks_for_help(command: Command) -> bool:
    return not {"--help", "--version", "--dry-run"}.isdisjoint(command.words) or command.words[1:2] == ("help",)


def written(command: Command) -> list[str]:
    """The files that it sends its output to."""
    targets = (re.fullmatch(r"[1&]?>[>|]?(?!/dev/)([^&>].*)", extra, re.S) for extra in command.extras)
    return [target[1] for target in targets if target]


def _installs(name: str, rest: tuple[str, ...]) -> bool:
    if name in ("source", ".", "alias", "ln") or any(re.match(r"\w*PATH=", word) for word in rest):
        return True
    verbs = [word for word in rest if not word.startswith("-")][:3]
    if name.rstrip("0123456789.") in _INSTALLERS.split() and not _INSTALLING.isdisjoint(verbs[:1]):
        return True
    if name in ("dpkg", "rpm", "pacman"):
        return any(re.match(r"-[iSU]", word) for word in rest)
    return (name, rest) == ("yarn", ()) or any(
        re.search(r"(?<!un)install|ensurepip|get-pip|bootstrap|setup\.sh", word) and " " not in word
        for word in (name, *verbs)
    )


def may_fix(script: str, failed: str) -> bool:
    """An unknown command counts as a fix, unless it is like the `failed` call: then it is probably a correction."""
    work = steps(commands(script))
    if len(work) > 1:  # on the way to another command, these change nothing that lasts
        work = [command for command in work if program(command) not in _OF_THE_SHELL] or work
    known = set(re.split(r'[\s"\\]+', failed))
    return any(written(command) or _step_may_fix(command, known) for command in work)


def _step_may_fix(command: Command, failed: set[str]) -> bool:
    if (found := effect(command)) != UNKNOWN:
        return found != LOOK
    return not only_reads(command) and 2 * sum(word in failed for word in command.words) < len(command.words)


def only_reads(command: Command) -> bool:
    """Such as `git status` or `npm test`."""
    return not _READING.isdisjoint((program(command), *(word.rpartition(":")[2] for word in command.words[1:])))
