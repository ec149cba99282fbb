"""Recording takes, and saving them as episodes."""
