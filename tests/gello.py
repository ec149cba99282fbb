"""An emulated leader whose pose a test sets."""

import contextlib

import numpy as np

from assets.rig_file import load_rig
from hw.emulators.gello import GelloEmulator
from hw.gello import Assembly

# The published FR3 leader's signs, and offsets that pair each sign with odd quarter turns.
SKEWED = {"signs": [1, -1, 1, -1, 1, 1, -1], "offsets_deg": [0, 90, 180, 270, 90, 270, 0]}


def rig_with(base=None, **gello):
    return load_rig(base, {"arms": {"right": {"gello": gello}}})


@contextlib.contextmanager
def emulated_leader(rig, joints_rad=None, turns=0, arm="right"):
    """Set `.joints_rad` and `.opening` to move it."""
    assembly = Assembly(rig, arm)

    class Posed(GelloEmulator):
        opening = 1.0

        def __init__(self):
            self.joints_rad = np.array(rig.arm(arm).start_rad if joints_rad is None else joints_rad)
            super().__init__(
                assembly.ids, lambda _: assembly.raw_rad(self.joints_rad, self.opening), assembly.settings.baud, turns
            )

        def let_time_pass(self, requests=6):
            for _ in range(requests):
                self.asked.clear()
                assert self.asked.wait(30)

    with contextlib.closing(Posed()) as emulator:
        yield emulator
