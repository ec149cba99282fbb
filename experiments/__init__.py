"""Acceptance, the IK comparison and benchmarks."""
