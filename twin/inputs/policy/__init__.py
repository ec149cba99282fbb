"""Running a policy: its messages, the following of its chunks, and a stand-in that needs no training."""
