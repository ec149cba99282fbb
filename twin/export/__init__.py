"""Recorded episodes as training datasets."""
