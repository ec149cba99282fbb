"""The WebXR page and the server that takes its pose messages."""
