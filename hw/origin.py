"""Keeps other sites' pages away from our web servers."""

from websockets.http11 import Request

from hw.address import LOOPBACK_NAMES


def refusal(request: Request, secure: bool = False) -> str:
    """Why this request is refused, or "". Plain HTTP is for loopback alone, on any port so that a tunnel works."""
    host = ",".join(request.headers.get_all("Host"))
    # Browsers always name the page's origin; other senders need not.
    if request.headers.get_all("Origin") not in ([], [f"{'https' if secure else 'http'}://{host}"]):
        return "Pages of other sites may not connect."
    name, _, port = host.partition(":")
    # Another name that leads here is a foreign site that points its DNS at loopback.
    local = name.lower() in LOOPBACK_NAMES and (not port or port.isdecimal())
    return "" if secure or local else "Open this page as localhost or 127.0.0.1."
