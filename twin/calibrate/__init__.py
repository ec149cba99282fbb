"""Measures a servo or a leader arm, or writes an arm's limits."""
