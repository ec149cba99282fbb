"""Task scenes for the simulation."""
