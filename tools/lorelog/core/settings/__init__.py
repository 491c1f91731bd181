"""config.toml: one attribute for each of its tables."""

import tomllib
from pathlib import Path

import attrs

from lorelog.core.boundary import structure
from lorelog.core.settings.compaction import CompactionSettings
from lorelog.core.settings.files import MemorySettings, SkillSettings
from lorelog.core.settings.lessons import LessonSettings, RuleSettings
from lorelog.core.settings.review import AgentSettings, ReviewSettings
from lorelog.core.settings.transcripts import TranscriptSettings
from lorelog.core.textfile import read_text
from lorelog_eventlog.error import Error

CONFIG_FILE = "config.toml"
MAX_BYTES = 100_000
MAX_DOTS = 200  # in one line; a dotted key costs tomllib time and memory by the square of its length


@attrs.frozen
class Settings:
    memory: MemorySettings = attrs.Factory(MemorySettings)
    skills: SkillSettings = attrs.Factory(SkillSettings)
    agent: AgentSettings = attrs.Factory(AgentSettings)
    review: ReviewSettings = attrs.Factory(ReviewSettings)
    lessons: LessonSettings = attrs.Factory(LessonSettings)
    rules: RuleSettings = attrs.Factory(RuleSettings)
    transcripts: TranscriptSettings = attrs.Factory(TranscriptSettings)
    compaction: CompactionSettings = attrs.Factory(CompactionSettings)


def load(path: Path) -> Settings:
    return parse(read_text(path, MAX_BYTES), path) if path.exists() else Settings()


def parse(text: str, path: Path) -> Settings:
    hint = "Correct the file; docs/settings.md lists every setting."
    if any(line.count(".") > MAX_DOTS for line in text.split("\n")):
        raise Error("bad-config", f"{path} has a line with over {MAX_DOTS} dots.", "Break it into shorter lines.")
    try:
        data = tomllib.loads(text)
    except (ValueError, RecursionError) as failure:
        raise Error("bad-config", f"{path} is not valid TOML: {failure}.", hint) from None
    return structure(data, Settings, code="bad-config", what=str(path), hint=hint)
