"""Whether a tool call brings in outside content. The hook asks too, so this imports next to nothing."""

import re
from collections.abc import Mapping
from functools import lru_cache

from lorelog_projections import shell_syntax

# A tool is local only if every word of its name is one of these, so one that is not known counts as outside.
_READING_WORDS = "cat dir directory file files find glob grep head list nl read rg search sed tail view wc"
_WORKING_WORDS = """
apply based bash build cmd code command create describe edit editor exec execute git kill lint local ls make manage
multi notebook output patch plan powershell process pwsh pytest python replace run sh shell skill skills stdin str
terminal test tests todo tool update write zsh
"""
READING = frozenset(_READING_WORDS.split())
_LOCAL = READING | frozenset(_WORKING_WORDS.split())
_FETCHING_PROGRAMS = """
aria2c aws az curl curlie elinks ftp gcloud gh glab gsutil himalaya http https invoke-restmethod invoke-webrequest irm
iwr jira links lynx mail mutt nc neomutt notmuch rclone rsync scp sftp ssh w3m wget xh yt-dlp
"""
PROGRAMS = frozenset(_FETCHING_PROGRAMS.split())
ADDRESS = re.compile(r"""(?i)\b(?:https?|ftp)://[^\s'"<>|;)]+""")
_LOOPBACK = re.compile(r"(?i)(?:\w+://)?(?:localhost|127\.0\.0\.1|\[::1\])(?::\d+)?(?:/|$)")
# Code that fetches from an address which it does not spell out, and what a registry says of a stranger's package.
_FETCHES = re.compile(
    r"\b(?:urlopen|urlretrieve|fetch|(?:requests|httpx|axios|https?)\.(?:get|post|request))\(|\bimaplib\b"
    r"|\b(?:npm|pnpm|yarn|brew|cargo|gem) (?:view|info|search)\b"
)


def address(tool: str, script: str, arguments: Mapping[str, object], asked: str) -> str | None:
    """What a call fetches: "" if it names no address, and None if it is local. `asked` is its arguments as text."""
    name = name_words(tool)
    is_local = name <= _LOCAL and name != {"search"}
    # Some tools that read files also take an address.
    target = " ".join(str(value) for key, value in arguments.items() if re.search("(?i)path|file$|ur[li]", key))
    addresses = ADDRESS.findall(script or (target if is_local else asked))
    is_outside = not is_local or (not addresses and _fetches(script))
    return next((each for each in addresses if not _LOOPBACK.match(each)), "" if is_outside else None)


@lru_cache(maxsize=256)  # each review looks back over much the same steps, and asks several times about each
def programs(script: str) -> tuple[str, ...]:
    return tuple(shell_syntax.program(command).lower() for command in shell_syntax.commands(script))


def name_words(tool: str) -> set[str]:
    return set(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", tool.replace("PowerShell", "pwsh")).lower()))


def _fetches(script: str) -> bool:
    if not PROGRAMS.intersection(names := programs(script)):
        only_mentions = all(name == "cd" or name in READING for name in names)
        return not only_mentions and bool(_FETCHES.search(script))
    fetching = (each for each in shell_syntax.commands(script) if shell_syntax.program(each).lower() in PROGRAMS)
    return not all(map(_asks_this_machine, fetching))


def _asks_this_machine(command: shell_syntax.Command) -> bool:
    operands = [word for word in command.words[1:] if not word.startswith("-")]
    return bool(operands) and all(map(_LOOPBACK.match, operands))
