"""A viser server for this machine's own browser, and no other site's page."""

import http
from typing import Any

import viser
import websockets.asyncio.server
from websockets.asyncio.server import ServerConnection
from websockets.http11 import Request, Response

from hw.origin import refusal

MAX_MESSAGE_BYTES = 65_536
# A link can tell viser's page to obey another server, and a frame can put its buttons under a stranger's cursor.
POLICY = "default-src 'self' 'unsafe-inline' 'unsafe-eval' blob: data:; frame-ancestors 'none'"


class LocalServer(viser.ViserServer):
    """Takes the first free port from `port` on. Only for the view's own process, as it patches `websockets`."""

    def __init__(self, port: int) -> None:
        serve = websockets.asyncio.server.serve

        def guarded_serve(*arguments: Any, process_request: Any, **options: Any) -> Any:
            def check(connection: ServerConnection, request: Request) -> Response | None:
                if reason := refusal(request):
                    return connection.respond(http.HTTPStatus.FORBIDDEN, reason)
                response: Response | None = process_request(connection, request)
                if response is not None:
                    response.headers["Content-Security-Policy"] = POLICY
                return response

            options["max_size"] = MAX_MESSAGE_BYTES
            return serve(*arguments, process_request=check, **options)

        # viser has no hook for requests, and lets any page connect.
        websockets.asyncio.server.serve = guarded_serve  # type: ignore[misc, assignment]
        super().__init__("127.0.0.1", port, verbose=False)

    def request_share_url(self, verbose: bool = True) -> None:
        """viser would open a public tunnel for any page that asks."""
