"""The files are a working copy of the log: outside edits are recorded first, and only then overwritten."""
