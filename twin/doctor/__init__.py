"""Read-only checks of the install, the rig and the devices."""
