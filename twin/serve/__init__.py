"""Emulated devices and a stand-in policy, on loopback or a pty."""
