"""Emulators that speak each device's real wire protocol, on loopback or a pty."""
