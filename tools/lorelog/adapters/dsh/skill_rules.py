"""Where DSH looks for skills, and how it reads them."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from lorelog.agent.doctor.hosts import Environment, Host, Values, folder_from
from lorelog.agent.doctor.report import Finding
from lorelog.text import frontmatter
from lorelog.text.frontmatter import Parts
from lorelog.text.skill_text import KEBAB_CASE, MAX_DESCRIPTION, one_line, suggest_name, utf16_length
from lorelog_eventlog.error import phrase

_RETIRED_KEYS = {
    "disableModelInvocation": "disable-model-invocation",
    "modelInvocable": "disable-model-invocation",
    "userInvocable": "user-invocable",
}
_SWITCH_VALUES = {"true", "false", "yes", "no", "on", "off", "0", "1"}
# Ordinary characters to DSH's YAML parser; ours refuses them or takes them for line breaks.
_TEXT_TO_DSH = re.compile(r"[\x01-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u2028\u2029\ufffe\uffff]|\r(?!\n)")


class _Dsh(Host):
    id, title = "dsh", "DSH"
    shown = MAX_DESCRIPTION
    needs = ("name", "description")
    lists_flat_files = takes_blanks_for_text = True
    long_name = None

    def home(self, environ: Environment) -> Path:
        return folder_from("DSH_HOME", "~/.dsh", environ)

    def roots(self, folders: Sequence[Path], environ: Environment) -> list[Path]:
        bases = [folder / name for folder in folders[-1:] for name in (".dsh", ".agents")]
        bases += [self.home(environ), folder_from("DSH_AGENTS_HOME", "~/.agents", environ)]
        return [base / "skills" for base in bases]

    def as_parsed(self, text: str) -> str:
        return _TEXT_TO_DSH.sub("\ufffd", text)

    def description_length(self, values: Values) -> int:
        return utf16_length(one_line(values.get("description")))

    def check_text(self, text: str) -> Iterator[Finding]:
        if "\0" in text:
            yield Finding("error", "nul-byte", "DSH takes a file with a NUL byte for binary.", "Remove it.")

    def check_fences(self, parts: Parts) -> Iterator[Finding]:
        if re.search(r"---[ \t]", parts.opening + parts.closing):
            yield self.unusable("fence-space", "white space follows a ---", "Remove it.")

    def check_values(self, parts: Parts, values: Values) -> Iterator[Finding]:
        name = values.get("name")
        if isinstance(name, str) and name and not KEBAB_CASE.fullmatch(name):
            message = phrase(
                "The name {name!r} may hold only a-z, 0-9 and single hyphens between them.", name=name[:80]
            )
            yield Finding("error", "bad-name", message, phrase("Try {name!r}.", name=suggest_name(name) or "my-skill"))
        for key, successor in _RETIRED_KEYS.items():
            if key in values:
                message = phrase("DSH refuses the key {key}.", key=key)
                yield Finding("error", "retired-key", message, phrase("Use {key}.", key=successor))
        for key in ("disable-model-invocation", "user-invocable"):
            if key in values and str(values[key]).lower() not in _SWITCH_VALUES:
                message = phrase("{key} is neither true nor false.", key=key)
                yield Finding("error", "bad-switch", message, "Write true or false.")
        yield from _check_yaml(parts)


def _check_yaml(parts: Parts) -> Iterator[Finding]:
    """DSH's parser holds to two rules of YAML that ours lets pass."""
    if re.search(r"[\"'\[{]", parts.yaml):
        for key, span in frontmatter.spans(parts).items():
            written = parts.yaml[span.start : span.end]
            if written.startswith(("'", '"', "[", "{")) and re.search(r"\n[^\s\]}#]", written):
                message = phrase("The value of {key!r} runs on without indentation.", key=key)
                yield Finding("error", "bad-yaml", message, "Indent it.")
            elif span.style in ("'", '"') and parts.yaml.startswith("#", span.end):
                message = phrase("A comment touches the value of {key!r}.", key=key)
                yield Finding("error", "bad-yaml", message, "Put a space before #.")


HOST = _Dsh()
