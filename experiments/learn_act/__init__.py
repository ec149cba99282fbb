"""Trains LeRobot's ACT on multiplied demonstrations, and tries it. It needs LeRobot beside this package."""
