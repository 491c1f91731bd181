"""Skills, with their support files."""

from typing import ClassVar, Self

from lorelog_eventlog.events.base import Body, fold_text
from lorelog_eventlog.events.knowledge import Knowledge

SKILL_FILE = "SKILL.md"


class File(Body, frozen=True, kw_only=True):
    """A file's exact bytes. Even a binary one is kept as text (Latin-1), so that an erasure can search it."""

    FACTS: ClassVar[tuple[str, ...]] = ("binary", "executable")

    text: str
    binary: bool = False
    executable: bool = False

    @classmethod
    def of(cls, data: bytes, executable: bool = False) -> Self:
        try:
            return cls(text=data.decode(), executable=executable)
        except UnicodeDecodeError:
            return cls(text=data.decode("latin-1"), binary=True, executable=executable)

    @property
    def data(self) -> bytes:
        return self.text.encode("latin-1" if self.binary else "utf-8")


class Skill(Knowledge, frozen=True, kw_only=True, tag="skill"):
    NOUN: ClassVar[str] = "skill"
    VERBS: ClassVar[tuple[str, str, str]] = ("created", "replaced", "removed")
    MORE_VERBS: ClassVar[tuple[str, ...]] = ("appended",)
    FACTS: ClassVar[tuple[str, ...]] = ("flag", "cleared")

    name: str
    files: dict[str, File]  # by relative path with forward slashes; always has SKILL.md
    category: str = ""  # the folders above it in a Hermes home
    project: str = ""

    @property
    def text(self) -> str:
        return self.files[SKILL_FILE].text

    @property
    def key(self) -> str:
        return self.name.casefold()

    @property
    def dedupe_key(self) -> str:
        return " ".join([self.key, *(fold_text(f"{path} {file.text}") for path, file in sorted(self.files.items()))])

    @property
    def label(self) -> str:
        return self.name

    @property
    def substance(self) -> str:
        return self.text

    def shown_as(self) -> dict[str, str]:
        files = {
            f"{self.name}/{path}": f"(binary, {len(file.text):,} bytes)" if file.binary else file.text
            for path, file in self.files.items()
        }
        return files | {name: value for name in ("category", "project") if (value := getattr(self, name))}


KINDS: dict[str, type] = {}
