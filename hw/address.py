"""The addresses of devices, as users type them."""

import contextlib
import ipaddress
import re
from collections.abc import Collection, Iterator

from assets.base.errors import InputError

LOOPBACK_NAMES = ("127.0.0.1", "localhost")


def split_host(address: str, field: str = "host", lowest_port: int = 1) -> tuple[str, int | None]:
    match = re.fullmatch(r"([\w.-]{1,253})(?::(\d{1,5}))?", address, re.ASCII)
    if not match or not lowest_port <= int(match[2] or 1) < 65536:
        raise InputError(f"{field}: {address!r:.60} is no address; write HOST or HOST:PORT")
    # C libraries take 10.0.1 and 010.0.0.1 for some other machine's address.
    if re.fullmatch(r"[\d.]+", match[1]):
        try:
            ipaddress.IPv4Address(match[1])
        except ValueError as error:
            raise InputError(
                f"{field}: '{address}' is no IP address; write four numbers without leading zeros"
            ) from error
    return match[1], int(match[2]) if match[2] else None


def headset_address(device: str | None, default_port: int, flag: str = "--device") -> tuple[str, int]:
    """From HOST, HOST:PORT, :PORT, PORT or nothing. The host is loopback unless it is given."""
    text = (device or "").strip().lower().removesuffix(":") or LOOPBACK_NAMES[0]
    host, port = split_host(re.sub(r"^:?(?=\d+$)", f"{LOOPBACK_NAMES[0]}:", text), flag, lowest_port=0)
    return host, default_port if port is None else port


def per_arm(flag: str, text: str | None, arms: Collection[str]) -> dict[str, str]:
    """Each arm's part of LEFT,RIGHT; empty where none is given."""
    parts = [part.strip() for part in text.split(",")] if text else [""] * len(arms)
    if len(parts) != len(arms):
        form = "LEFT,RIGHT" if len(arms) > 1 else "one address"
        raise InputError(f"{flag}: '{text}' does not fit --arm; give {form}")
    return dict(zip(arms, parts, strict=True))


@contextlib.contextmanager
def listening(flag: str, host: str, port: int) -> Iterator[None]:
    """For the call that binds: its failure becomes one line."""
    try:
        yield
    except (OSError, OverflowError, RuntimeError) as error:  # gRPC raises the last.
        cause = getattr(error, "strerror", None) or "it is in use, or no port"
        raise InputError(
            f"{flag}: cannot listen on {host}:{port} ({cause}); give an address of this machine and a free port, or 0"
        ) from error
