"""What stands between any command and an arm: the guard, the stop latch and the hardware watchdog."""
