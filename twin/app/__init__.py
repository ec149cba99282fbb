"""A run as users start it: options, wiring, the checks before a real arm moves, and what is shown and summed up."""
