"""config.toml: one attribute for each of its tables."""

import codecs
import tomllib
from pathlib import Path
from typing import cast

import attrs

from lorelog.core.boundary import if_flawless, structure
from lorelog.core.settings.bookkeeping import BookkeepingSettings
from lorelog.core.settings.compaction import CompactionSettings
from lorelog.core.settings.files import MemorySettings, SkillSettings
from lorelog.core.settings.lessons import LessonSettings, RuleSettings
from lorelog.core.settings.meaning import MeaningSettings
from lorelog.core.settings.notes import NoteSettings
from lorelog.core.settings.review import AgentSettings, ReviewSettings
from lorelog.core.settings.transcripts import TranscriptSettings
from lorelog.core.textfile import decode, read_bytes
from lorelog_eventlog.error import Error, Phrase, phrase
from lorelog_projections.rules import DAY

CONFIG_FILE = "config.toml"
MAX_BYTES = 100_000
MAX_DOTS = 200  # in one line; a dotted key costs tomllib time and memory by the square of its length
_HINT = "Correct the file; docs/settings.md lists every setting."


@attrs.frozen
class Settings:
    memory: MemorySettings = attrs.Factory(MemorySettings)
    notes: NoteSettings = attrs.Factory(NoteSettings)
    meaning: MeaningSettings = attrs.Factory(MeaningSettings)
    skills: SkillSettings = attrs.Factory(SkillSettings)
    agent: AgentSettings = attrs.Factory(AgentSettings)
    review: ReviewSettings = attrs.Factory(ReviewSettings)
    lessons: LessonSettings = attrs.Factory(LessonSettings)
    rules: RuleSettings = attrs.Factory(RuleSettings)
    transcripts: TranscriptSettings = attrs.Factory(TranscriptSettings)
    compaction: CompactionSettings = attrs.Factory(CompactionSettings)
    bookkeeping: BookkeepingSettings = attrs.Factory(BookkeepingSettings)

    def bookkeeping_since(self, now: int) -> int:
        """The time from which bookkeeping is kept. Rules and the review queue may need it for longer."""
        days = self.bookkeeping.keep_days
        return max(0, now - max(days, self.rules.expire_days, self.review.max_age_days) * DAY) if days else 0


def load(path: Path) -> tuple[Settings, list[Error]]:
    """All that is sound in the file, and what is not. A mistake in it never stops a store."""
    data = None
    try:
        data = read_bytes(path, MAX_BYTES) or b""
        return parse(decode(data, path), path) if data else Settings(), []
    except Error as refusal:
        return _recovered(data, path, Error("bad-config", *refusal.phrases))


def _recovered(data: bytes | None, path: Path, refusal: Error) -> tuple[Settings, list[Error]]:
    from lorelog.core.settings.recovery import Recovery

    def check(tables: object) -> str:
        try:
            structure(tables, Settings, code="bad-config", what="A bad setting")
        except Error as problem:
            return phrase("{what}: {cause}", **cast(Phrase, problem.phrases[0]).values)
        return ""

    known = {name: list(table) for name, table in attrs.asdict(Settings()).items()}
    recovery = Recovery(known, check, MAX_DOTS)
    encoding = "utf-16" if data and data.startswith(codecs.BOM_UTF16_LE) else "utf-8-sig"  # as PowerShell's > saves it
    recovery.read(None if data is None else data.decode(encoding, "replace"))
    faults = (phrase("{path}, line {n}: {cause}.", path=path, n=line, cause=cause) for line, cause in recovery.problems)
    problems = [Error("bad-config", fault, _HINT) for fault in faults]
    return structure(recovery.tables, Settings, code="bad-config", what=str(path)), problems or [refusal]


def parse(text: str, path: Path) -> Settings:
    """Refuses a file with any mistake, as an editor should."""
    if any(line.count(".") > MAX_DOTS for line in text.split("\n")):
        raise Error("bad-config", f"{path} has a line with over {MAX_DOTS} dots.", "Break it into shorter lines.")
    try:
        data = tomllib.loads(text)
    except (ValueError, RecursionError) as failure:
        message = phrase("{path} is not valid TOML: {fault}.", path=path, fault=str(failure))
        raise Error("bad-config", message, _HINT) from None
    return if_flawless(data, Settings) or structure(data, Settings, code="bad-config", what=str(path), hint=_HINT)
