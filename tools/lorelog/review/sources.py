"""Who said each part of a conversation: the user, the agent, its local tools, or someone outside."""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property, lru_cache
from typing import Literal

import attrs

from lorelog.decide.calls import is_own_tool
from lorelog.review.restating import content_terms
from lorelog.text.checks import brief
from lorelog_eventlog.events.messages import as_text
from lorelog_projections import shell_syntax
from lorelog_projections.calls import Attempt, is_shell
from lorelog_projections.search.sessions import StoredMessage
from lorelog_projections.tokens import words

EDITOR = "text that the editor attached"

# A tool is local only if every word of its name is one of these, so one that is not known counts as outside.
_READING_WORDS = "cat dir directory file files find glob grep head list nl read rg search sed tail view wc"
_WORKING_WORDS = """
apply based bash build cmd code command create describe edit editor exec execute git kill lint local ls make manage
multi notebook output patch plan powershell process pwsh pytest python replace run sh shell skill skills stdin str
terminal test tests todo tool update write zsh
"""
_READING = frozenset(_READING_WORDS.split())
_LOCAL = _READING | frozenset(_WORKING_WORDS.split())
_FETCHING_PROGRAMS = """
aria2c aws az curl curlie elinks ftp gcloud gh glab gsutil himalaya http https invoke-restmethod invoke-webrequest irm
iwr jira links lynx mail mutt nc neomutt notmuch rclone rsync scp sftp ssh w3m wget xh yt-dlp
"""
_FETCHING = frozenset(_FETCHING_PROGRAMS.split())
_ADDRESS = re.compile(r"""(?i)\b(?:https?|ftp)://[^\s'"<>|;)]+""")
_LOOPBACK = re.compile(r"(?i)(?:\w+://)?(?:localhost|127\.0\.0\.1|\[::1\])(?::\d+)?(?:/|$)")
# Code that fetches from an address which it does not spell out, and what a registry says of a stranger's package.
_FETCHES = re.compile(
    r"\b(?:urlopen|urlretrieve|fetch|(?:requests|httpx|axios|https?)\.(?:get|post|request))\(|\bimaplib\b"
    r"|\b(?:npm|pnpm|yarn|brew|cargo|gem) (?:view|info|search)\b"
)
_SAVED_AS = re.compile(r"""(?:>>?|\s(?:-\w*[oO]|--output(?:-document)?[= ]|tee))\s*['"]?([\w./~-]+)""")
# To the last closing mark, since what is attached could hold one of its own.
_ATTACHED = re.compile(
    r"(?s)<(ide_\w+|pasted_content)\b(?:.*</\1[^<>]{0,80}>|.*)|\A\s*# .*^## My request(?: for \w+)?:", re.MULTILINE
)
_LONGEST = 20_000  # characters read from each end of a text


@attrs.frozen(slots=False)
class Passage:
    """`agent` is what the agent wrote: its answers, and the arguments of its calls."""

    origin: Literal["user", "agent", "work", "outside"]
    text: str
    message: StoredMessage
    source: str = ""  # a command, an address, a file or a tool

    @cached_property
    def terms(self) -> frozenset[str]:
        return frozenset(content_terms(self.text))

    @cached_property
    def spelling(self) -> str:
        return spelled(self.text)


def spelled(text: str) -> str:
    """The words alone, so that a quote is found whatever its punctuation, letter case or line breaks."""
    return f" {' '.join(words(text))} "


def passages(messages: Iterable[StoredMessage]) -> list[Passage]:
    """lorelog's own tools are left out, since they only repeat what is known."""
    found = []
    downloads: dict[str, str] = {}  # file name: where it came from
    for said in messages:
        if said.role == "user":
            own, attached = parted(said.text)
            found += [Passage("outside", attached, said, EDITOR), Passage("user", own, said)]
        elif said.role == "assistant":
            found.append(Passage("agent", said.text, said))
        elif not is_own_tool(said.tool):
            source, fetched = _source(said), _fetched_from(said, downloads)
            downloads |= dict.fromkeys(_saved_files(said) if fetched else (), fetched)
            found.append(Passage("agent", as_text(said.arguments), said, source))
            found.append(Passage("outside" if fetched else "work", said.output, said, fetched or source))
    return [attrs.evolve(each, text=_ends(each.text)) for each in found if each.text.strip()]


def parted(text: str) -> tuple[str, str]:
    """A user's message as their own words, and what an editor attached to them."""
    return _ATTACHED.sub("", text).strip(), "\n".join(found[0] for found in _ATTACHED.finditer(text))


def only_reads(step: StoredMessage) -> bool:
    """Whether a step merely looked at files."""
    return not step.failed and all(name and _name_words(name) <= _READING for name in called(step))


def called(step: StoredMessage) -> list[str]:
    """The programs that a step ran, or else its tool."""
    programs = _programs(_script(step)) if step.arguments and is_shell(step.tool.lower()) else ()
    return [name for name in programs if name != "cd"] or [step.tool]


def _source(step: StoredMessage) -> str:
    given = step.arguments or {}
    target = next((given[name] for name in ("url", "file_path", "path", "query") if given.get(name)), "")
    command = _script(step) if given or _FETCHING.intersection(_programs(_script(step))) else ""
    return brief(command or f"{step.tool or 'a tool'} {as_text(target)}", 200)


def _fetched_from(step: StoredMessage, downloads: dict[str, str]) -> str:
    """Where a step's output came from, if that is outside this machine; else ""."""
    script, name = _script(step), _name_words(step.tool)
    is_local = name <= _LOCAL and name != {"search"}
    asked = as_text(step.arguments)
    addresses = _ADDRESS.findall(script or (_target(step) if is_local else asked))
    if address := next((each for each in addresses if not _LOOPBACK.match(each)), ""):
        return brief(address, 200)
    if not is_local or (not addresses and _fetches(script)):
        return _source(step)
    return next((downloads[word] for word in re.findall(r"[\w.-]+", asked) if word in downloads), "")


def _target(step: StoredMessage) -> str:
    """Some tools that read files also take an address."""
    given = step.arguments or {}
    return " ".join(as_text(given[name]) for name in given if re.search("(?i)path|file$|ur[li]", name))


def _fetches(script: str) -> bool:
    if not _FETCHING.intersection(programs := _programs(script)):
        only_mentions = all(name == "cd" or name in _READING for name in programs)
        return not only_mentions and bool(_FETCHES.search(script))
    fetching = (each for each in shell_syntax.commands(script) if shell_syntax.program(each).lower() in _FETCHING)
    return not all(map(_asks_this_machine, fetching))


def _asks_this_machine(command: shell_syntax.Command) -> bool:
    operands = [word for word in command.words[1:] if not word.startswith("-")]
    return bool(operands) and all(map(_LOOPBACK.match, operands))


def _saved_files(step: StoredMessage) -> Iterator[str]:
    script = _script(step)
    remote_names = [address for address in _ADDRESS.findall(script) if re.search(r"\bwget\b|\s-\w*O\b", script)]
    names = (path.rpartition("/")[2] for path in (*_SAVED_AS.findall(script), *remote_names))
    return (name for name in names if len(name) > 1 and name != "null")


def _script(step: StoredMessage) -> str:
    """What a shell or an interpreter was given. Without the arguments, its output may begin with that."""
    if step.arguments:
        return Attempt(step.tool, step.arguments).command[:_LONGEST]
    first = step.text[:2000].partition("\n")[0] if is_shell(step.tool.lower()) else ""
    return re.sub(r"\A(?:\$|command:|cmd:) ", "", first)


@lru_cache(maxsize=256)  # each review looks back over much the same steps, and asks several times about each
def _programs(script: str) -> tuple[str, ...]:
    return tuple(shell_syntax.program(command).lower() for command in shell_syntax.commands(script))


def _name_words(tool: str) -> set[str]:
    return set(words(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", tool.replace("PowerShell", "pwsh"))))


def _ends(text: str) -> str:
    return text if len(text) <= 2 * _LONGEST else f"{text[:_LONGEST]}\n{text[-_LONGEST:]}"
