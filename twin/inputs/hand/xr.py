"""`--input xr`: a PICO headset, through XRoboToolkit's PC service."""

import logging

from hw.address import headset_address
from hw.xr import PICO_PORT, Reader
from twin.app.session import Session
from twin.control.cycle import Input
from twin.inputs.hand.headset import HeadsetInput


def open_input(session: Session) -> Input:
    host, port = headset_address(session.options.device, PICO_PORT)
    logging.getLogger("twin").info("Waiting for a PICO headset, through the PC service at %s:%d", host, port)
    # The SDK keeps its last values when a controller drops out, so only a pose that changes shows a live hand.
    return HeadsetInput(session, Reader("hw.xr_pico", {"host": host, "port": port}), repeats_are_stale=True)
