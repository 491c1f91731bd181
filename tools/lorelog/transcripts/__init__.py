"""Recording what was said, and keeping its index."""
