"""Tells a camera's colour node from its depth and infrared nodes, which FFmpeg would turn into RGB just as well."""

import contextlib
import fcntl
import itertools
import os
import struct
from pathlib import Path
from typing import NamedTuple

from assets.base.errors import RunError

# From the kernel's videodev2.h: each request, and the fields of its structure that are used here.
QUERY_CAPABILITIES, CAPABILITIES = 0x80685600, struct.Struct("48x32s24x")  # The bus.
LIST_FORMAT, FORMAT = 0xC0405602, struct.Struct("II36x4s16x")  # Index, buffer type, pixel format.
_CAPTURE = 1
_DEPTH = {b"Z16 ", b"INZI"}
_STEREO_INFRARED = {b"Y8I ", b"Y12I", b"Y16I"}  # Such a node also offers its grey picture in a colour format.
_GREY = {b"GREY", b"Y04 ", b"Y06 ", b"Y10 ", b"Y10B", b"Y10P", b"Y12 ", b"Y14 ", b"Y16 "}


class Node(NamedTuple):
    bus: bytes  # The nodes of one camera share it.
    formats: set[bytes]

    @property
    def kind(self) -> str:
        if self.formats & _DEPTH:
            return "depth"
        return "grey" if self.formats & _STEREO_INFRARED or self.formats <= _GREY else "colour"


def describe(path: Path) -> Node | None:
    """None for what gives no pictures, or cannot be asked. Opening it for frames then says why."""
    formats = set()
    with contextlib.suppress(OSError), contextlib.ExitStack() as closing:
        fd = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
        closing.callback(os.close, fd)
        (bus,) = CAPABILITIES.unpack(fcntl.ioctl(fd, QUERY_CAPABILITIES, bytes(CAPABILITIES.size)))
        for index in itertools.count():  # The kernel ends the list with an error.
            formats.add(FORMAT.unpack(fcntl.ioctl(fd, LIST_FORMAT, FORMAT.pack(index, _CAPTURE, b"")))[2])
    return Node(bus, formats) if formats else None


def require_colour(device: Path) -> None:
    node = describe(device)
    if node is None or node.kind == "colour":
        return
    others = {path: describe(path) for path in sorted(device.resolve().parent.glob("video*"))}
    colour = [str(path) for path, other in others.items() if other and (other.bus, other.kind) == (node.bus, "colour")]
    instead = f"its colour node is {' or '.join(colour)}" if colour else "it has no colour node"
    raise RunError(f"{device} is the camera's {node.kind} node, and {instead}")
