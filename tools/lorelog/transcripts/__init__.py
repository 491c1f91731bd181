"""Recording and forgetting what was said."""
