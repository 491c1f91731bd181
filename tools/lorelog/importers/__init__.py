"""What importers share. Live adapters record through the same code, so a message has one id however it arrives."""
