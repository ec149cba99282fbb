"""`--input xr`: a PICO headset, through XRoboToolkit's PC service."""

import logging

from assets.errors import import_extra
from hw.xr import PICO_PORT, Reader
from twin.cycle import Input
from twin.hand.address import parse_address
from twin.hand.headset import HeadsetInput
from twin.session import Session


def open_input(session: Session) -> Input:
    host, port = parse_address(session.options.device or "", PICO_PORT, f"127.0.0.1:{PICO_PORT}")
    import_extra("xrobotoolkit_sdk", "xr")
    logging.getLogger("twin").info("Waiting for a PICO headset, through the PC service at %s:%d", host, port)
    # The SDK keeps its last values when a controller drops out, so only a pose that changes shows a live hand.
    return HeadsetInput(session, Reader("hw.xr_pico", {"host": host, "port": port}), repeats_are_stale=True)
