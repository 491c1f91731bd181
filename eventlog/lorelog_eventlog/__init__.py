"""What happened: events, their envelope, and the log that holds them. Knows no policy."""
