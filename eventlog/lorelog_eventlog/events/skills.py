"""Skills, with their support files."""

from collections.abc import Iterator
from typing import ClassVar, Self

from lorelog_eventlog.events.base import LOCAL, SHARED, Body, fold_text
from lorelog_eventlog.events.knowledge import Knowledge

SKILL_FILE = "SKILL.md"


class File(Body, frozen=True, kw_only=True, weakref=True):
    """A file's exact bytes. Even a binary one is kept as text (Latin-1), so that an erasure can search it."""

    FACTS: ClassVar[tuple[str, ...]] = ("binary", "executable", "stored")

    text: str = ""
    binary: bool = False
    executable: bool = False
    stored: str = ""  # in the log only: the id of the Content that stands in for the text

    @classmethod
    def of(cls, data: bytes, executable: bool = False) -> Self:
        try:
            return cls(text=data.decode(), executable=executable)
        except UnicodeDecodeError:
            return cls(text=data.decode("latin-1"), binary=True, executable=executable)

    @property
    def data(self) -> bytes:
        return self.text.encode("latin-1" if self.binary else "utf-8")


class Content(Body, frozen=True, kw_only=True):
    """The bytes of a support file, stored once for all the versions, skills and proposals that have it."""

    FACTS: ClassVar[tuple[str, ...]] = ("id", "shared")
    ROUTINE: ClassVar[bool] = False

    id: str  # random, since a hash would let an erased text be guessed
    shared: bool = False
    text: str = ""
    data: bytes = b""  # in place of a text that JSON would blow up to several times its size

    @classmethod
    def of(cls, id: str, data: bytes, shared: bool) -> Self:
        if 0 in data or (file := File.of(data)).binary:
            return cls(id=id, shared=shared, data=data)
        return cls(id=id, shared=shared, text=file.text)

    def file(self, executable: bool = False) -> File:
        return File.of(self.data, executable) if self.data else File(text=self.text, executable=executable)

    def words(self) -> Iterator[str]:
        yield self.file().text

    @property
    def subject(self) -> str:
        return self.id

    @property
    def stream(self) -> str:
        return SHARED if self.shared else LOCAL


class Skill(Knowledge, frozen=True, kw_only=True, tag="skill"):
    NOUN: ClassVar[str] = "skill"
    VERBS: ClassVar[tuple[str, str, str]] = ("created", "replaced", "removed")
    MORE_VERBS: ClassVar[tuple[str, ...]] = ("appended",)
    FACTS: ClassVar[tuple[str, ...]] = ("flag", "cleared")
    UPCASTS = (dict,)  # version 1 had no `stored` files, and needs no change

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
        return " ".join(
            [self.key, self.project, *(fold_text(f"{path} {file.text}") for path, file in sorted(self.files.items()))]
        )

    @property
    def label(self) -> str:
        return self.name

    def clashes(self, other: Self) -> bool:
        """Two projects may each have a skill of one name."""
        return self.key == other.key and (self.project == other.project or not (self.project and other.project))

    @property
    def substance(self) -> str:
        return self.text

    def shown_as(self) -> dict[str, str]:
        files = {
            f"{self.name}/{path}": f"(binary, {len(file.text):,} bytes)" if file.binary else file.text
            for path, file in self.files.items()
        }
        return files | {name: value for name in ("category", "project") if (value := getattr(self, name))}


STORED = "file.stored"
KINDS: dict[str, type[Body]] = {STORED: Content}
