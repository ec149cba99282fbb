"""The bundled sources of targets. `table` has them by name."""
