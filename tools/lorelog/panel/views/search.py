"""Search across sessions, and one conversation."""

import re

from lorelog.panel.visit import Context, Page, Visit
from lorelog_projections.search.snippets import CLOSE, OPEN

RESULTS = 20
MESSAGES = 50
LEAD_IN = 10  # messages shown before the one that was asked for

_MARKED = re.compile(f"{OPEN}([^{OPEN}{CLOSE}]*){CLOSE}")


def search(visit: Visit) -> Context:
    """Without a query it lists the latest sessions."""
    transcripts, query, offset = visit.store.transcripts, visit.text("q").strip(), visit.number("offset")
    found = (
        transcripts.search(query, RESULTS + 1, offset=offset, role=visit.text("role") or None)
        if query
        else transcripts.sessions(RESULTS + 1, offset=offset)
    )
    previous = visit.but(offset=max(0, offset - RESULTS)) if offset else ""
    page = Page(found[:RESULTS], previous, visit.but(offset=offset + RESULTS) if found[RESULTS:] else "")
    return {"query": query, "page": page, "split": _MARKED.split}


def session(visit: Visit) -> Context:
    seq = visit.number("seq", -1)
    start = visit.number("start", max(0, seq - LEAD_IN))
    said = visit.store.transcripts.read(visit.text("id"), start, start + MESSAGES + 1)
    previous = visit.but(start=max(0, start - MESSAGES)) if start else ""
    page = Page(said[:MESSAGES], previous, visit.but(start=start + MESSAGES) if said[MESSAGES:] else "")
    return {"id": visit.text("id"), "page": page, "seq": seq}
