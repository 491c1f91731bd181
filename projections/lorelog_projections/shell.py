"""Whether a shell command that succeeded may have removed the cause of an earlier error. A guess from its words."""

import re

_ALTERING_WORDS = """
activate add apply apply_patch checkout chmod chown ci clean clone commit config configure cp create delete download
fetch fix fmt format generate get i init install kill killall link ln lock login merge migrate mkdir mv patch pkill
prune pull rebase rebuild reload remove reset restart restore revert rm seed set set-url setup start stash stop switch
sync tee tidy touch uninstall up update upgrade venv --fix --in-place --write
"""
_READING_PROGRAMS = """
awk cat cut date df diff du echo env file find grep head jq ls lsof nl printenv printf ps pwd rg sed sleep sort stat
tail tree true uname uniq wc which whoami
"""
_READING_WORDS = "blame branch check diff lint list log logs ls ps pytest show status test --help --version"
_ALTERING, _READERS, _READING = (frozenset(s.split()) for s in (_ALTERING_WORDS, _READING_PROGRAMS, _READING_WORDS))
_OF_THE_SHELL = ("cd", "source", ".", "export", "set")
_WRITES_A_FILE = r"<<|(?<![-=2])>(?![>&=]| ?/dev/)"


def may_fix(command: str, failed: str) -> bool:
    """An unknown command counts as a fix, unless it is like the `failed` call: then it is probably a correction."""
    unquoted = re.sub(r"""'[^']*'|"[^"]*\"""", "''", command)
    steps = [words for step in re.split(r"[;|\n(]|(?<!>)&", unquoted) if (words := step.split())]
    if len(steps) > 1:  # on the way to another command, these change nothing that lasts
        steps = [words for words in steps if words[0] not in _OF_THE_SHELL] or steps
    known = set(re.split(r'[\s"\\]+', failed))
    return bool(re.search(_WRITES_A_FILE, unquoted)) or any(_step_may_fix(words, known) for words in steps)


def _step_may_fix(words: list[str], failed: set[str]) -> bool:
    program = words[0].rpartition("/")[2]
    if program in ("sed", "perl") and any(re.match(r"-[a-zE]{0,2}i|--in-place", word) for word in words):
        return True
    if program in _READERS:
        return False
    verbs = {program, *(word.rpartition(":")[2] for word in words[1:])}  # as in db:migrate
    if program in _OF_THE_SHELL or verbs & _ALTERING:
        return True
    return not verbs & _READING and 2 * sum(word in failed for word in words) < len(words)
