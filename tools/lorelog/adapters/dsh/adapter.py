"""What each of the plugin's requests does. All that matters is in the store, so the child can be replaced."""

import os
import threading
from collections.abc import Callable, Iterable
from functools import cached_property
from pathlib import Path

import lorelog
from lorelog.adapters.dsh.history import Translator
from lorelog.adapters.dsh.models import HostModel, chat
from lorelog.adapters.dsh.outcome import outcome
from lorelog.adapters.dsh.skill_rules import HOST
from lorelog.adapters.shared import heard
from lorelog.adapters.shared.activity import PluginReport
from lorelog.adapters.shared.child import hello
from lorelog.adapters.shared.wire import CallBack, Json
from lorelog.agent.compaction import Compactor
from lorelog.agent.session import Session
from lorelog.decide.message import Message
from lorelog.fail_open import fail_open
from lorelog.importers.recorder import Recorder
from lorelog.importers.translation import Conversation, text_of
from lorelog.review.model import Request
from lorelog.store import Store
from lorelog.text.checks import brief

IN_ORDER = ("hello", "prompt", "step", "before_tool", "after_tool", "compacted", "end_turn", "learned")

# Seconds to wait for another writer. Each step of a turn waits for what is answered in order.
_HURRIED, _PATIENT = 0.5, 10
_USUAL_WINDOW = 128_000  # tokens; if it is too much, the summarizer finds out
_SUMMARY_WIDTH = 110  # DSH shows 120 UTF-16 units of a folded row


class Adapter:
    def __init__(self, home: Path) -> None:
        self._home = home
        self._routes: dict[str, Json] = {}  # of the sessions that have queued a review
        self._reviewing = threading.Lock()
        self._report = PluginReport()

    def answer(self, method: str, params: Json, call_back: CallBack) -> object:
        """None, after any failure, has DSH carry on as it would without lorelog."""
        with fail_open(self._home, f"dsh {method}"):
            store = self._hurried if method in IN_ORDER else self._patient
            about = _conversation(params.get("header", {"id": ""}))
            session = store.session(about.session, about.cwd, source=Translator.SOURCE, kind=about.kind)
            handler: Callable[[Session, Json, CallBack], object] = getattr(self, f"_on_{method}")
            return handler(session, params, call_back)
        return None

    @cached_property
    def _hurried(self) -> Store:
        return lorelog.open(self._home, timeout=_HURRIED)

    @cached_property
    def _patient(self) -> Store:
        return lorelog.open(self._home, timeout=_PATIENT)

    def _on_hello(self, session: Session, params: Json, _: CallBack) -> Json:
        self._report = PluginReport(params.get("version", ""))
        return hello(session, params)

    def _on_prompt(self, session: Session, *_: object) -> str:
        return session.system_prompt()

    def _on_step(self, session: Session, params: Json, _: CallBack) -> Json:
        heard.note(self._home, Translator.SOURCE, HOST.home(os.environ), self._report.encoded)
        recorded = _record(session, params)
        request = "\n".join(text_of(message["content"]) for message in params["request"])
        return {"recorded": recorded, "advice": session.unseen_context(request)}

    def _on_before_tool(self, session: Session, params: Json, _: CallBack) -> str | None:
        return session.before_tool(params["name"], params.get("arguments"))

    def _on_after_tool(self, session: Session, params: Json, _: CallBack) -> None:
        if ended := outcome(params["name"], params["result"]):
            session.after_tool(params["name"], params.get("arguments"), ended.error)

    def _on_tool(self, session: Session, params: Json, _: CallBack) -> Json:
        result = session.call(params["name"], params.get("arguments"))
        return {"ok": result["ok"], "message": result["message"]}

    def _on_compacted(self, session: Session, *_: object) -> None:
        session.compacted()

    def _on_end_turn(self, session: Session, params: Json, _: CallBack) -> Json:
        recorded, turn = _record(session, params), _messages(params["events"], params["turnStart"])
        if recorded:
            session.end_turn(turn, params["reason"] == "completed", recorded=True)
            self._routes[session.id] = params["route"]
        return {"recorded": recorded}

    def _on_review(self, session: Session, params: Json, call_back: CallBack) -> None:
        settings, reviews = session.writer.settings.review, self._patient.reviews

        def model(request: Request) -> str:
            """A turn goes to the model that had it, if this child saw that, and else to this session's."""
            route = self._routes.get(request.session) or params["route"]
            provider, name = settings.dsh_provider or route["provider"], settings.dsh_model or route["model"]
            return HostModel(provider, name, call_back)(request)

        if session.kind != "human" or not session.review_due():
            return
        with self._reviewing:  # rather than leave the queue to another thread, so that the learning row comes after
            if settings.model and not (settings.dsh_provider or settings.dsh_model):
                reviews.run(due_only=True)
            else:
                reviews.run(
                    model, name=settings.dsh_model or params["route"]["model"], source=Translator.SOURCE, due_only=True
                )

    def _on_learned(self, session: Session, *_: object) -> Json | None:
        if not (learned := session.learning_record()):
            return None
        return {"text": learned.row, "summary": brief(learned.notice, _SUMMARY_WIDTH), "changes": learned.changes}

    def _on_compact(self, session: Session, params: Json, call_back: CallBack) -> str | None:
        """DSH has chosen the messages and will replace them. The last is its instruction to summarize."""
        if not (session.writer.settings.compaction.enabled and _record(session, params)):
            return None
        own = HostModel(params["provider"], params["model"], call_back)

        def route(provider: str, name: str) -> HostModel:
            return HostModel(provider or own.provider, name, call_back)

        old = [chat(message) for message in params["messages"][:-1] if message["role"] not in ("system", "developer")]
        compactor = Compactor(session, own, params.get("window") or _USUAL_WINDOW, route, recorded=True)
        return compactor.summarize(old, whole=own.own_summary).summary


def _conversation(header: Json) -> Conversation:
    translator = Translator()
    translator.feed({**header, "type": "session"})
    assert translator.conversation
    return translator.conversation


def _messages(events: Iterable[Json], since: int) -> list[Message]:
    translator = Translator()
    return [message for event in events if event["seq"] >= since for message in translator.feed(event)]


def _record(session: Session, params: Json) -> bool:
    """Until this is true, the plugin sends the same events again."""
    with session.fail_open("record"):
        if messages := _messages(params["events"], params["unrecorded"]):
            recorder = Recorder(session.writer, Translator.SOURCE)
            recorder.add(_conversation(params["header"]), messages)
            recorder.flush()
        return True
    return False
