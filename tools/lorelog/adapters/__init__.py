"""Thin translations between each harness and `store.session`."""
