"""Bringing in what other programs have learned and said."""
