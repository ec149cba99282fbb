"""The core: one cycle from an input's request to a guarded command. It does no I/O and is handed its time."""
