"""Episodes on disk: their format, and how they are read."""
