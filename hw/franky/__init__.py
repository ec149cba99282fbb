"""A Franka FR3 and its hand, through `franky-control`."""

from hw.franky.arm import FrankyArm, for_leader

__all__ = ["FrankyArm", "for_leader"]
