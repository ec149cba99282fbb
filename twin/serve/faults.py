"""What the emulators share about the faults that they stage."""

MAX_FAULT_S = 86_400
