"""DSH's models, called through the plugin, so that no key reaches Python."""

import attrs

from lorelog.adapters.shared.wire import CallBack, Json
from lorelog.agent.compaction import Chat
from lorelog.importers.translation import blocks, text_of
from lorelog.review.model import Request
from lorelog_eventlog.error import Error


@attrs.frozen
class HostModel:
    provider: str
    name: str
    _call_back: CallBack = attrs.field(eq=False)

    def __call__(self, request: Request) -> str:
        route = {"provider": self.provider, "model": self.name, "maxTokens": request.max_tokens}
        question = {"route": route, "system": request.system, "prompt": request.prompt, "timeout": request.timeout}
        return _text(self._call_back(question))

    def own_summary(self) -> str:
        """The answer to DSH's own request, which reuses the conversation's prompt cache."""
        return _text(self._call_back({}))


def chat(message: Json) -> Chat:
    """DSH puts its own notices and a subagent's report in the user's role, but they are not the user's words."""
    role, content = message["role"], message["content"]
    if role == "user":
        role = {"user": "user", "compact-checkpoint": "assistant"}.get(message.get("source", {}).get("kind"), "tool")
    calls = [{"id": call["id"], "function": call} for call in blocks(content, "tool-call")]
    return {"role": role, "content": text_of(content), "tool_calls": calls, "tool_call_id": message.get("toolCallId")}


def _text(answer: Json) -> str:
    match answer:
        case {"cancelled": True}:
            raise Error("cancelled", "The call was cancelled.")
        case {"finish": {"kind": "stop"}, "text": str(text)}:
            return text
        case {"finish": {"kind": "max-tokens"}}:
            raise Error("bad-reply", "The reply was cut off.", "Raise max_tokens in lorelog's config.toml.")
    failure = answer.get("finish", {}).get("failure", {})
    cause = f"{failure.get('code', 'NO_ANSWER')}: {failure.get('message', 'the model did not finish')}"
    raise Error("model-failed", cause, "Check the model in DSH.")
