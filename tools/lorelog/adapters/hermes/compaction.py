"""Compaction for the plugin's context engine, with Hermes's own models."""

import attrs

from lorelog.adapters.hermes.host import Host
from lorelog.adapters.shared.wire import Json
from lorelog.agent.compaction import Chat, Compactor
from lorelog.review.model import Request
from lorelog_eventlog.error import Error
from lorelog_eventlog.events.compactions import Trigger


@attrs.frozen
class HostModel:
    """Called through the plugin, so that its key stays in Hermes. With no provider, it is at the session's."""

    provider: str
    name: str
    _host: Host = attrs.field(eq=False)

    def __call__(self, request: Request) -> str:
        messages = [{"role": "system", "content": request.system}, {"role": "user", "content": request.prompt}]
        question = {"messages": messages, "max_tokens": request.max_tokens, "timeout": request.timeout}
        answer = self._host.ask("complete", self.provider, self.name, question)
        if answer["cut_off"]:
            raise Error("bad-reply", "The model's answer was cut off.")
        return str(answer["text"])


def settings(host: Host) -> Json:
    return attrs.asdict(host.session.writer.settings.compaction)


def compact(
    host: Host, history: list[Chat], trigger: Trigger, tokens: int, focus: str, model: str, window: int
) -> Json:
    """A message that stays is given as its index, since Hermes's own may hold more than JSON can."""

    def route(provider: str, name: str) -> HostModel:
        return HostModel(provider, name, host)

    host.record()
    compactor, failure = Compactor(host.session, route("", model), window, route, recorded=True), ""
    try:
        done = compactor.compact(history, trigger, tokens=tokens, focus=focus)
    except Error as error:
        if error.code != "compaction-failed":
            raise
        failure, done = error.message, None
    indexes = {id(message): index for index, message in enumerate(history)}
    return {
        "history": [indexes.get(id(each), each) for each in (done.history if done else history)],
        "failure": failure,
    }
