"""The rig's cameras during a run."""
