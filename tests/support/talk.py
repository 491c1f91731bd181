"""Short ways to fill a store's transcripts and to look at them."""

from lorelog import Message


def say(store, session, *texts, role="user", **options):
    return store.transcripts.record(session, [Message(role, text) for text in texts], **options)


def places(store, query, **options):
    return [(hit.session, hit.seq) for hit in store.transcripts.search(query, **options)]


def transcript(store, session):
    return [(said.role, said.text) for said in store.transcripts.read(session)]
