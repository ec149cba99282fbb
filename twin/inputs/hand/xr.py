"""`--input xr`: a PICO headset, through XRoboToolkit's PC service."""

import logging

from hw.address import headset_address
from hw.xr import PICO_PORT, Reader, read_pico
from twin.control.cycle import Input
from twin.inputs.hand.headset import HeadsetInput
from twin.inputs.setup import InputSetup


def open_pico(setup: InputSetup) -> Input:
    host, port = headset_address(setup.device, PICO_PORT)
    logging.getLogger("twin").info("Waiting for a PICO headset, through the PC service at %s:%d", host, port)
    # The SDK keeps its last values when a controller drops out, so only a pose that changes shows a live hand.
    return HeadsetInput(setup, Reader(read_pico, host, port), repeats_are_stale=True)
