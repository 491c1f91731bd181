"""The Hermes plugin. Most modules here import Hermes's own, so they load only inside its process."""

from typing import Any


def register(ctx: Any) -> None:
    """If this Hermes lacks something that is needed, an import fails and it runs with nothing of ours attached."""
    from lorelog.adapters.hermes import calls, engine, slash, turns

    ctx.register_hook("pre_llm_call", turns.begin)
    ctx.register_middleware("llm_execution", turns.ask_model)
    ctx.register_hook("on_session_end", turns.end)  # which, despite its name, follows every turn
    ctx.register_hook("on_session_finalize", turns.end)
    ctx.register_hook("pre_tool_call", calls.guard)
    ctx.register_middleware("tool_execution", calls.execute)
    ctx.register_hook("pre_gateway_dispatch", slash.note_sender)
    ctx.register_command("lorelog", slash.run, "See, approve and undo what the agent has learned", slash.VERBS)
    calls.register_tools(ctx)
    engine.register(ctx)
