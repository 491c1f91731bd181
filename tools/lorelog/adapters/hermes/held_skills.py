"""Takes held skills out of the two lists that Hermes makes from its folders: the prompt's index, and `skills_list`."""

import json
import re

from lorelog.agent.session import Session
from lorelog.text import skill_text
from lorelog_eventlog.events.skills import Skill

_INDEX = re.compile(r"(?s)(?<=<available_skills>\n).*\n(?=</available_skills>)")
_ENTRY = re.compile(r"    - (.+?)(?:: .*)?")
_NAMES_ONLY = " [names only]: "


def out_of_prompt(session: Session, text: str) -> str:
    if "<available_skills>" not in text or not (held := _held(session)):
        return text
    return _INDEX.sub(lambda index: _without(index[0], held), text)


def out_of_list(session: Session, result: str) -> str | None:
    """None if the result can stand."""
    if not (held := _held(session)) or "skills" not in (fields := json.loads(result)):
        return None
    kept = [skill for skill in fields["skills"] if not any(name[:64] == skill["name"] for name in held)]
    return json.dumps(fields | {"skills": kept, "count": len(kept)}, ensure_ascii=False)


def _without(index: str, held: dict[str, str]) -> str:
    kept, description = [], ""
    for line in index.splitlines():
        category, mark, names = line.partition(_NAMES_ONLY)
        if description and " ".join(line.split()).removesuffix("...") in description:
            continue  # a description may run over several lines
        if (entry := _ENTRY.fullmatch(line)) and entry[1] in held:
            description = held[entry[1]]
        else:
            kept.append(category + mark + ", ".join(name for name in names.split(", ") if name not in held))
            description = ""
    return "".join(f"{line}\n" for line in kept)


def _held(session: Session) -> dict[str, str]:
    """The description of each, by the name that Hermes lists."""
    with session.writer.read() as state:
        skills = [item for item in state.held() if isinstance(item, Skill) and not item.project]
    return {skill_text.own_name(skill.text) or skill.name: skill_text.describe(skill.text) for skill in skills}
