"""The `--device` of a headset."""

import re

from assets.errors import InputError


def parse_address(device: str, default_port: int, example: str) -> tuple[str, int]:
    """HOST, HOST:PORT, :PORT or PORT. The host is loopback unless it is given."""
    match = re.fullmatch(r"(?:([a-z0-9.-]*[a-z.][a-z0-9.-]*)(?::|$)|:?)([0-9]{1,5})?", device.strip().lower()[:260])
    if not match or int(match[2] or 0) > 65535:
        raise InputError(f"--device: {device!r:.60} is no address; write HOST[:PORT], such as {example}")
    return match[1] or "127.0.0.1", int(match[2] or default_port)
