"""The text of a SKILL.md: compose one that every host loads, read anyone's, and change only what is asked."""

import hashlib
import re
import unicodedata
from typing import Any

import attrs

from lorelog.text import frontmatter
from lorelog_eventlog.error import Error, phrase

MAX_NAME = 64
MAX_DESCRIPTION = 500  # in UTF-16 units, which is where DSH cuts
KEBAB_CASE = re.compile(r"[a-z0-9]+(?:-[a-z0-9]+)*")

# Windows devices, folders that Hermes never enters, and the one that Claude Code keeps for itself.
_RESERVED = re.compile(r"con|prn|aux|nul|com\d|lpt\d|venv|site-packages|synced")
_NOT_TEXT = re.compile(r"[\x00\ud800-\udfff]")
_LEADING_BLANK_LINES = re.compile(r"(?:[ \t]*\r?\n)*+")

_POWER_KEYS = {
    "allowed-tools": "grants tools",
    "hooks": "registers hooks",
    # Hermes passes these into the sandbox that runs the skill's commands.
    "required_environment_variables": "takes environment variables",
    "required_credential_files": "takes credential files",
}
# Lookaheads, so that one match cannot hide the start of the next.
_INLINE_SHELL = (
    re.compile(r"!(?=`([^`\n]+)`)"),  # Hermes: anywhere, within a line
    re.compile(r"!(?<![^\s\ufeff-]!)(?=`([^`]+)`)"),  # Claude Code: at the start of a word, across lines
    re.compile(r"```!(?=(.*?)```)", re.DOTALL),  # Claude Code: a fenced block
)
# Claude Code fills in arguments first, and an empty one can join a bang to a backtick.
_ARGUMENT_IN_MARKER = re.compile(r"(?<=[!`\s])(?:\$\w+(?:\[\d+\])?)++(?=[!`])")


@attrs.frozen
class SkillText:
    """A SKILL.md as read. A missing name or description is ""; the description is one line; the body is trimmed."""

    frontmatter: dict[str, Any]
    name: str
    description: str
    body: str


def check_name(name: str) -> None:
    """Refuse a name that some host or file system would not take, and suggest one that all do."""
    if not KEBAB_CASE.fullmatch(name):
        cause = "may hold only a-z, 0-9 and single hyphens between them"
    elif len(name) > MAX_NAME:
        cause = phrase("is longer than {n} characters", n=MAX_NAME)
    elif _RESERVED.fullmatch(name):
        cause = "is a folder name that Windows or a host reserves"
    else:
        return
    suggestion = suggest_name(name) or "my-skill"
    message = phrase("The skill name {name!r} {cause}.", name=name[:80], cause=cause)
    raise Error("bad-name", message, phrase("Try {name!r}.", name=suggestion), suggestion=suggestion)


def suggest_name(name: str) -> str:
    """The nearest name that is safe everywhere, or "" if the name has no Latin letter or digit."""
    letters = "".join(c for c in unicodedata.normalize("NFKD", name[:1000]) if not unicodedata.combining(c))
    kebab = "-".join(re.findall(r"[a-z0-9]+", letters.lower()))[:MAX_NAME].rstrip("-")
    return f"{kebab}-skill" if _RESERVED.fullmatch(kebab) else kebab


def compose(name: str, description: str, body: str) -> str:
    """A whole SKILL.md that DSH, Hermes, Claude Code and Codex all load."""
    check_name(name)
    head = f"name: {frontmatter.quote(name)}\ndescription: {frontmatter.quote(_checked_description(description))}"
    return f"---\n{head}\n---\n\n{_checked_body(body)}\n"


def parse(text: str) -> SkillText:
    """Read a SKILL.md, however it was saved; the limits are those of `frontmatter`."""
    parts = frontmatter.split(text)
    values = frontmatter.load(parts)
    return SkillText(values, one_line(values.get("name")), one_line(values.get("description")), _trim(parts.rest))


def own_name(text: str) -> str:
    """The name in the frontmatter, or "". Where that is not YAML, Hermes still reads a plain `name:` line."""
    try:
        return parse(text).name
    except Error:
        line = re.search(r"^[ \t]*name[ \t]*:(.*)", text[:4000], re.MULTILINE)
        return line[1].strip().strip("\"'") if line else ""


def describe(text: str) -> str:
    """The description, or "" if there is none that can be read."""
    try:
        return one_line(frontmatter.load(frontmatter.split(text)).get("description"))
    except Error:
        return ""


def rewrite(text: str, *, description: str | None = None, body: str | None = None) -> str:
    """Change the description, the body or both, and keep every other byte and the style of line ending."""
    parts = frontmatter.split(text)
    if description is not None and one_line(description) != (describe(text) or None):
        parts = frontmatter.with_value(parts, "description", _checked_description(description))
    if body is not None and (body := _checked_body(body)) != _trim(parts.rest):
        newline = parts.newline
        closing = parts.closing if parts.closing.endswith("\n") else parts.closing + newline
        gap = parts.rest.removesuffix(_without_leading_blank_lines(parts.rest)) if parts.rest else newline
        parts = attrs.evolve(parts, closing=closing, rest=gap + f"{body}\n".replace("\n", newline))
    return parts.text


def append(text: str, addition: str) -> str:
    """The text, a blank line and the addition, in the text's own style of line ending."""
    newline = "\r\n" if text.partition("\n")[0].endswith("\r") else "\n"
    breaks = text[len(text.rstrip("\r\n")) :].count("\n")
    return text + ("\n" * (2 - breaks) + _checked_body(addition) + "\n").replace("\n", newline)


def powers(text: str) -> set[str]:
    """Each way in which the skill grants tools, registers hooks, takes secrets or runs shell as it loads.

    Each names its command or value, so changing one counts as a new power. Never raises.
    """
    text = text.replace("\r\n", "\n")
    commands = {
        command.strip()
        for view in {text, _ARGUMENT_IN_MARKER.sub("", text)}
        for pattern in _INLINE_SHELL
        for command in pattern.findall(view)
    }
    return {f"runs inline shell: {_brief(command)}" for command in commands if command} | _frontmatter_powers(text)


def one_line(value: object) -> str:
    """A scalar as hosts show it, with white space folded; "" for anything else."""
    if not isinstance(value, str | int | float):
        return ""
    # An emoji written as two JSON escapes arrives as two halves.
    return " ".join(str(value).encode("utf-16", "surrogatepass").decode("utf-16", "replace").split())


def utf16_length(text: str) -> int:
    """The length as a JavaScript host counts it."""
    return len(text.encode("utf-16-le", "surrogatepass")) // 2


def _frontmatter_powers(text: str) -> set[str]:
    head = text if text.lstrip("\ufeff \t\n").startswith("---") else ""
    try:
        parts = frontmatter.split(text)
        head = parts.yaml
        values = frontmatter.load(parts)
    except Error:
        # A host with a more forgiving parser may still honour the key.
        return {f"{power} ({key}): {_brief(head)}" for key, power in _POWER_KEYS.items() if key in head}
    return {f"{power} ({key}): {_brief(str(values[key]))}" for key, power in _POWER_KEYS.items() if values.get(key)}


def _brief(text: str) -> str:
    """Short and on one line, yet different for different texts."""
    if len(text) <= 80 and text.isprintable():
        return text
    digest = hashlib.sha256(text.encode("utf-8", "surrogatepass")).hexdigest()[:16]
    return f"{text[:60]!r}... [{digest}]"


def _without_leading_blank_lines(text: str) -> str:
    return _LEADING_BLANK_LINES.sub("", text, count=1)


def _trim(body: str) -> str:
    return _without_leading_blank_lines(body).rstrip().replace("\r\n", "\n")


def _checked_description(description: str) -> str:
    description = _checked("description", one_line(description), "Say in one sentence when to use the skill.")
    if (length := utf16_length(description)) > MAX_DESCRIPTION:
        raise Error(
            "bad-description",
            f"The skill's description is {length} characters long; hosts show at most {MAX_DESCRIPTION}.",
            "Shorten it and move the detail into the body.",
            length=length,
            limit=MAX_DESCRIPTION,
        )
    return description


def _checked_body(body: str) -> str:
    return _checked("body", _trim(body), "Write the steps that the skill teaches.")


def _checked(part: str, text: str, hint_if_empty: str) -> str:
    if not text:
        raise Error(f"bad-{part}", f"The skill's {part} is empty.", hint_if_empty)
    if found := _NOT_TEXT.search(text):
        raise Error(f"bad-{part}", f"The skill's {part} holds U+{ord(found[0]):04X}, which is not text.", "Remove it.")
    return text
