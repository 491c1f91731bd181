"""The fence around what lorelog injects into a conversation, by which it is later left out of transcripts."""

import re

STOP_MARK = "[Stopped by lorelog]"  # in a transcript, it stands for the reason why a call was stopped

_ROLES = "system|assistant|user|human|developer"
_TAGS = rf"lorelog|{_ROLES}|tool[-_]|function[-_]|invoke\b|instructions?\b|memory-context|(?:start|end)_of_turn|<SYS>"
_GAP = r"[\s\u200b-\u200f\u2060\ufeff]{0,20}+"
_TAG_START = rf"(?i)[<＜](?={_GAP}/?{_GAP}(?:\w{{1,20}}:)?(?:{_TAGS})(?![\w-]{{0,40}}\.\w)|[|｜])"
_BRACKETED_ROLE = rf"(?i)\[(?=/?INST\]|(?:{_ROLES})\](?<!\[user\]))"  # [user] is a section of git's config
_ROLE_LABEL = rf"(?im)(?:^|(?<=[\r\x85\u2028\u2029]))([ \t#*>]{{0,20}})({_ROLES})(?=[ *]{{0,4}}[:：])"


def fence(name: str, text: str) -> str:
    """Wrap text so that it can neither close the fence nor speak as a role. Commands in it keep their `<` and `&`."""
    text = re.sub(_TAG_START, "‹", text)
    text = re.sub(_BRACKETED_ROLE, "⟦", text)
    text = re.sub(_ROLE_LABEL, r'\1"\2"', text)
    return f"<lorelog-{name}>\n{text}\n</lorelog-{name}>"


def without_injected(text: str) -> str:
    """The text without its fenced blocks. A tag that is only mentioned, and never closed, stays."""
    if "<lorelog-" not in text:
        return text
    return re.sub(r"(?s)<(lorelog-[\w-]{1,40})>(?:[^<]++|<(?!/?lorelog-))*+</\1>\n*", "", text).strip()


def with_stop_marked(output: str) -> str:
    """A tool's output, so that it still tells of a stop once the fenced reason is left out."""
    return output.replace("</lorelog-rule>", f"</lorelog-rule>{STOP_MARK}", 1)
