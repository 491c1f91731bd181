"""Run by Hermes's own Python: answers JSON lines by calling the real Hermes code on the home that each names."""

import io
import json
import os
import sys
import threading
from pathlib import Path

protocol, sys.stdout = sys.stdout, io.StringIO()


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


conversations = {}


def turn(arguments):
    """A turn of a real agent, which is kept for the session's next. It waits for Hermes's review."""
    from hermes_cli.config import load_config
    from hermes_state import SessionDB
    from run_agent import AIAgent

    session, model = arguments["session"], load_config()["model"]
    key = os.environ["HERMES_HOME"], session
    if key not in conversations:
        agent = AIAgent(
            model=model["default"],
            **{name: model[name] for name in ("provider", "base_url", "api_key")},
            session_id=session,
            session_db=SessionDB(Path(os.environ["HERMES_HOME"], "state.db")),
            enabled_toolsets=["memory", "skills", "session_search", "terminal", "file", "lorelog"],
            quiet_mode=True,
            **{"platform": "cli"} | arguments.get("options", {}),
        )
        conversations[key] = agent, []
    agent, history = conversations[key]
    notices = []
    agent.background_review_callback = notices.append
    if arguments.get("review"):
        agent._turns_since_memory = agent._memory_nudge_interval
    result = agent.run_conversation(arguments["text"], conversation_history=history)
    conversations[key] = agent, result["messages"]
    for thread in threading.enumerate():
        if thread.name == "bg-review":
            thread.join()
    return {"reply": result["final_response"], "notices": notices}


def evaluate(arguments):
    """Run some code inside Hermes, with its plugins loaded, and give what it leaves in `result`."""
    from hermes_cli.plugins import discover_plugins

    discover_plugins()
    names = {"conversations": conversations, **arguments}
    exec(arguments["code"], names)
    return names.get("result")


for line in sys.stdin:
    home, function, arguments = json.loads(line)
    Path(home).mkdir(parents=True, exist_ok=True)
    os.environ["HERMES_HOME"] = home
    print(json.dumps(globals()[function](arguments)), file=protocol, flush=True)
