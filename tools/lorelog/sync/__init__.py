"""One memory on several machines: one merge, and two ways to carry events to it, a file and a hub."""

from lorelog.sync.exchange import Standing, standing, sync
from lorelog.sync.merging import Outcome, merge
from lorelog.sync.sources import Source, source_of

__all__ = ["Outcome", "Source", "Standing", "merge", "source_of", "standing", "sync"]
