"""What an agent is given: its session, prompt blocks and tools."""
