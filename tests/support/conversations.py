"""Many users talking to one async process at once."""

import asyncio
import json
import re


async def reviewer(request):
    """Learns each colour that it is shown."""
    await asyncio.sleep(0.01)
    said = set(re.findall(r"My colour in talk \d+ is shade\d+x\d+\.", request.prompt))
    return json.dumps({"memory": [{"target": "user", "action": "add", "content": s, "quote": s} for s in said]})


async def converse(store, user, talk, model, turns=2):
    """Each turn has a call of `memory`, two failing calls and a review. Returns all that the model was shown."""
    session, history, shown = store.async_session(f"talk {talk}"), [], []
    for turn, request in enumerate([f"My colour in talk {talk} is shade{user}x{talk}.", "Build it again."][:turns]):
        history.append({"role": "user", "content": request})
        fact = {"action": "add", "content": f"Locker {turn} of talk {talk} is shade{user}x{talk}."}
        for name, arguments in (("memory", fact), ("bash", {"command": "make"}), ("bash", {"command": f"ls {talk}"})):
            shown += [await session.system_prompt(), await session.context(request, again=True)]
            await model()
            if name == "memory":
                output = (await session.call(name, arguments))["message"]
            elif not (output := await session.before_tool(name, arguments)):
                await session.after_tool(name, arguments, output := "No rule to make target")
            call = {"id": "c", "function": {"name": name, "arguments": json.dumps(arguments)}}
            history.append({"role": "assistant", "tool_calls": [call]})
            history.append({"role": "tool", "tool_call_id": "c", "content": output})
        history.append({"role": "assistant", "content": "Done."})
        await session.end_turn(history)
        await store.reviews.arun(reviewer)
    shown.append((await session.call("session_search", {"query": "colour"}))["message"])
    return "\n".join(shown)
