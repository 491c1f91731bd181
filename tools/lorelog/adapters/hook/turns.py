"""Recording a client's transcript, and having its turns reviewed."""

from lorelog.adapters.hook.conversation import Conversation
from lorelog.agent.session import Session
from lorelog.core.harnesses import part
from lorelog.decide.message import Message


def record(conversation: Conversation) -> list[Message]:
    """Record what the transcript has gained, and return the conversation's part of that.

    A client may write a turn's last lines only after Stop; those are picked up at the next look.
    """
    if not (path := conversation.file("agent_transcript_path" if conversation.subagent else "transcript_path")):
        return []
    new = part(conversation.CLIENT, "history").follow(conversation.session.writer, path)
    return [Message(said.role, said.text) for said in new if said.session == conversation.id]


def end_turn(conversation: Conversation) -> None:
    """A turn that was interrupted has no Stop, so it is reviewed with the next."""
    new = record(conversation)
    start = next((place for place, message in enumerate(new) if message.role == "user"), 0)
    conversation.session.end_turn(new[start:], recorded=True)


def start_review(session: Session) -> None:
    settings = session.writer.settings.review
    if (settings.model or settings.client_of(session.source)) and session.review_due():
        from lorelog.adapters.hook import detached

        detached.start("review", session.writer.home)
