"""What follows from the log: state, history, tables and file contents. Never appends."""
