"""What the adapters of several harnesses have in common."""
