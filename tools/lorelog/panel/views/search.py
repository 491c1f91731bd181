"""Search across sessions."""

import re

from lorelog.panel.visit import Context, Page, Visit
from lorelog_projections.search.snippets import CLOSE, OPEN

RESULTS = 20

_MARKED = re.compile(f"{OPEN}([^{OPEN}{CLOSE}]*){CLOSE}")


def search(visit: Visit) -> Context:
    """Without a query it lists the latest sessions."""
    transcripts, query, offset = visit.store.transcripts, visit.text("q").strip(), visit.number("offset")
    project = visit.projects.chosen
    found = (
        transcripts.search(query, RESULTS + 1, offset=offset, project=project, role=visit.text("role") or None)
        if query
        else transcripts.sessions(RESULTS + 1, offset=offset, project=project)
    )
    previous = visit.but(offset=max(0, offset - RESULTS)) if offset else ""
    page = Page(found[:RESULTS], previous, visit.but(offset=offset + RESULTS) if found[RESULTS:] else "")
    return {"query": query, "page": page, "split": _MARKED.split}
