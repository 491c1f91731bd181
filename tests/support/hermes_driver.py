"""Run by Hermes's own Python: answers JSON lines by calling the real Hermes code on the home that each names."""

import json
import os
import sys
from pathlib import Path

protocol, sys.stdout = sys.stdout, sys.stderr


def memory(arguments):
    from tools.memory_tool import MemoryStore, memory_tool

    store = MemoryStore(*arguments.pop("limits", ()))
    store.load_from_disk()
    return json.loads(memory_tool(**arguments, store=store))


def skill_manage(arguments):
    from tools.skill_manager_tool import skill_manage

    return json.loads(skill_manage(**arguments))


def prompt(_):
    from agent.prompt_builder import build_skills_system_prompt, clear_skills_system_prompt_cache
    from tools.memory_tool import MemoryStore

    store = MemoryStore()
    store.load_from_disk()
    clear_skills_system_prompt_cache(clear_snapshot=True)
    return {
        "memory": store.memory_entries,
        "user": store.user_entries,
        "block": store.format_for_system_prompt("memory"),
        "skills": build_skills_system_prompt(),
    }


def skill_view(arguments):
    from tools.skills_tool import skill_view

    return json.loads(skill_view(**arguments))


for line in sys.stdin:
    home, function, arguments = json.loads(line)
    Path(home).mkdir(parents=True, exist_ok=True)
    os.environ["HERMES_HOME"] = home
    print(json.dumps(globals()[function](arguments)), file=protocol, flush=True)
