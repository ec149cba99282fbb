"""The `Arm` interface and device drivers."""
