"""Claude Code, which is reached through command hooks and MCP."""
