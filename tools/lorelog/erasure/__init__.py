"""Removing text for good, from the logs and from all that was made of them."""
