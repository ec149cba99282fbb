"""From tracked hands to TCP targets, for every headset."""
