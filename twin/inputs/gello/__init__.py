"""Following a GELLO leader arm."""
