"""The controller core, operator inputs and commands. `connect` is for scripts, and `plugins` for your own parts."""

import twin.shell.startup  # noqa: F401  First, because it must run before NumPy or any package of ours loads.
from twin.api import background, connect, drive

__all__ = ["background", "connect", "drive"]
