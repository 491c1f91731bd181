"""Transcripts as they are read: their sessions, the search index, and how its matches are ranked."""
