"""Codex, which is reached through command hooks and MCP."""
