"""One memory on several machines: one merge, and two ways to carry events to it, a file and a hub."""
