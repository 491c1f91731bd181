"""Recording a client's transcript, and having its turns reviewed."""

from lorelog.adapters.hook import handoff
from lorelog.adapters.hook.conversation import Conversation
from lorelog.agent.session import Session
from lorelog.core.harnesses import part
from lorelog.decide.message import Message
from lorelog.subjects import transcripts
from lorelog_projections.search.sessions import StoredMessage


def record(conversation: Conversation) -> list[StoredMessage]:
    """Record what the transcript has gained, and return the conversation's part of that.

    A client may write a turn's last lines only after Stop; those are picked up at the next look.
    """
    if not (path := conversation.file("agent_transcript_path" if conversation.subagent else "transcript_path")):
        return []
    new = part(conversation.CLIENT, "history").follow(conversation.session.writer, path)
    return [said for said in new if said.session == conversation.id]


def record_unfinished(conversation: Conversation) -> None:
    """The turn may yet go on, and is then to be reviewed from its start."""
    if spoken := [said.seq for said in record(conversation) if said.role == "user"]:
        handoff.leave(conversation.home, f"{conversation.id} began", spoken[0])


def end_turn(conversation: Conversation) -> None:
    """A turn that was interrupted has no Stop, so it is reviewed with the next."""
    new = record(conversation)
    if (began := handoff.take(conversation.home, f"{conversation.id} began")) is not None:
        new = transcripts.Transcripts(conversation.session.writer).read(conversation.id, began)
    start = next((place for place, message in enumerate(new) if message.role == "user"), 0)
    conversation.session.end_turn([Message(said.role, said.text) for said in new[start:]], recorded=True)


def start_review(session: Session) -> None:
    settings = session.writer.settings.review
    if (settings.model or settings.client_of(session.source)) and session.review_due():
        from lorelog.adapters.hook import detached

        detached.start("review", session.writer.home)
