"""Who said each part of a conversation: the user, the agent, its local tools, or someone outside."""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Literal

import attrs

from lorelog.decide.calls import is_own_tool
from lorelog.review import fetching
from lorelog.review.restating import content_terms
from lorelog.text.checks import brief
from lorelog_eventlog.events.messages import as_text
from lorelog_projections.calls import Attempt, is_shell
from lorelog_projections.search.sessions import StoredMessage
from lorelog_projections.tokens import words

EDITOR = "text that the editor attached"
PIPED = "text that was piped into a headless run"

_SAVED_AS = re.compile(r"""(?:>>?|\s(?:-\w*[oO]|--output(?:-document)?[= ]|tee))\s*['"]?([\w./~-]+)""")
# To the last closing mark, since what is attached could hold one of its own.
_ATTACHED = re.compile(
    r"(?s)<(ide_\w+|pasted_content)\b(?:.*</\1[^<>]{0,80}>|.*)|^<stdin>\n.*|\A\s*# .*^## My request(?: for \w+)?:",
    re.MULTILINE,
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
            source = PIPED if is_piped(attached) else EDITOR
            found += [Passage("outside", attached, said, source), Passage("user", own, said)]
        elif said.role == "assistant":
            found.append(Passage("agent", said.text, said))
        elif not is_own_tool(said.tool):
            source, fetched = _source(said), _fetched_from(said, downloads)
            downloads |= dict.fromkeys(_saved_files(said) if fetched else (), fetched)
            found.append(Passage("agent", as_text(said.arguments), said, source))
            found.append(Passage("outside" if fetched else "work", said.output, said, fetched or source))
    return [attrs.evolve(each, text=_ends(each.text)) for each in found if each.text.strip()]


def parted(text: str) -> tuple[str, str]:
    """A user's message as their own words, and what an editor or a pipe attached to them."""
    return _ATTACHED.sub("", text).strip(), "\n".join(found[0] for found in _ATTACHED.finditer(text))


def is_piped(text: str) -> bool:
    return text.startswith("<stdin>\n")


def only_reads(step: StoredMessage) -> bool:
    """Whether a step merely looked at files."""
    return not step.failed and all(name and fetching.name_words(name) <= fetching.READING for name in called(step))


def called(step: StoredMessage) -> list[str]:
    """The programs that a step ran, or else its tool."""
    programs = fetching.programs(_script(step)) if step.arguments and is_shell(step.tool.lower()) else ()
    return [name for name in programs if name != "cd"] or [step.tool]


def _source(step: StoredMessage) -> str:
    given = step.arguments or {}
    target = next((given[name] for name in ("url", "file_path", "path", "query") if given.get(name)), "")
    command = _script(step) if given or fetching.PROGRAMS.intersection(fetching.programs(_script(step))) else ""
    return brief(command or f"{step.tool or 'a tool'} {as_text(target)}", 200)


def _fetched_from(step: StoredMessage, downloads: dict[str, str]) -> str:
    """Where a step's output came from, if that is outside this machine; else ""."""
    asked = as_text(step.arguments)
    if (address := fetching.address(step.tool, _script(step), step.arguments or {}, asked)) is not None:
        return brief(address, 200) or _source(step)
    return next((downloads[word] for word in re.findall(r"[\w.-]+", asked) if word in downloads), "")


def _saved_files(step: StoredMessage) -> Iterator[str]:
    script = _script(step)
    remote_names = [address for address in fetching.ADDRESS.findall(script) if re.search(r"\bwget\b|\s-\w*O\b", script)]
    names = (path.rpartition("/")[2] for path in (*_SAVED_AS.findall(script), *remote_names))
    return (name for name in names if len(name) > 1 and name != "null")


def _script(step: StoredMessage) -> str:
    """What a shell or an interpreter was given. Without the arguments, its output may begin with that."""
    if step.arguments:
        return Attempt(step.tool, step.arguments).command[:_LONGEST]
    first = step.text[:2000].partition("\n")[0] if is_shell(step.tool.lower()) else ""
    return re.sub(r"\A(?:\$|command:|cmd:) ", "", first)


def _ends(text: str) -> str:
    return text if len(text) <= 2 * _LONGEST else f"{text[:_LONGEST]}\n{text[-_LONGEST:]}"
