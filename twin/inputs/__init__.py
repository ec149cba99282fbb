"""Sources of targets. Each module has `open_input(session)`."""
