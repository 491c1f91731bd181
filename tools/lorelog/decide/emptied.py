"""Whether an erasure has left anything of an item."""

import re

from lorelog.text import skill_text
from lorelog_eventlog.error import Error
from lorelog_eventlog.events.base import Item
from lorelog_eventlog.events.knowledge import Knowledge
from lorelog_eventlog.events.proposals import Proposal
from lorelog_eventlog.events.skills import Skill

BARE = "erased"  # for names, paths and YAML, where brackets mean something


def is_empty(item: Item) -> bool:
    if isinstance(item, Proposal):
        return any(edit.after and is_empty(edit.after) for edit in item.edits)
    text = _substance(item)
    return bool(re.search(BARE, text)) and not re.search(r"[^\W_]", text.replace(BARE, ""))


def _substance(item: Item) -> str:
    if isinstance(item, Skill):
        return instructions(item)
    return item.substance if isinstance(item, Knowledge) else item.label


def instructions(skill: Skill) -> str:
    try:
        return skill_text.parse(skill.text).body
    except Error:
        return skill.text
