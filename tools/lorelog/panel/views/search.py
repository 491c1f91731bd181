"""Search across sessions."""

import re

from lorelog.panel.visit import Context, Visit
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
    return {"query": query, "page": visit.page_at(offset, found, RESULTS), "split": _MARKED.split}
