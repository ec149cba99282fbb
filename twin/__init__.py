"""The controller core, operator inputs and commands."""
