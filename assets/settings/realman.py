"""Options of the RealMan driver."""

from typing import Annotated, Literal

from pydantic import Field

from assets.base.schema import Number, Section


class RealmanSettings(Section):
    high_follow: bool = False  # Needs a rig rate of 100 Hz or more.
    feedback: Literal["poll", "udp"] = "udp"  # With udp, polling takes over while no datagram arrives.
    poll_hz: Annotated[Number, Field(ge=20, le=150)] = 100.0  # At most: one poll every cycle, or every few.
    udp_port: Annotated[int, Field(ge=0, le=65535)] = 0  # On this computer; 0 picks a free one.
