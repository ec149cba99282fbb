"""Tracking error, stops and step time of our solvers and their peers, side by side."""
