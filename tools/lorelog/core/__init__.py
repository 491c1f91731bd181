"""What everything else rests on: settings, where things are, and input from outside."""
