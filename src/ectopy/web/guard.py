"""Refuse requests from other sites, and set the security headers."""

from collections.abc import Awaitable, Callable

from fastapi import Request, Response
from fastapi.responses import JSONResponse

LOOPBACK_HOSTS = ("127.0.0.1", "localhost")
_SECURITY_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; "
    "style-src 'self' 'unsafe-inline'; frame-ancestors 'self'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


async def guard_request(
    request: Request, call_next: Callable[[Request], Awaitable[Response]]
) -> Response:
    """Answer 403 unless `Host` is a loopback name and `Origin`, if sent, is that host.

    Any port is accepted in `Host`, so that the page works through an SSH tunnel.
    """
    host = request.headers.get("host", "")
    own_origin = f"http://{host}"
    is_loopback = host.partition(":")[0] in LOOPBACK_HOSTS
    if not is_loopback or request.headers.get("origin", own_origin) != own_origin:
        return JSONResponse({"error": "Only this server's page on localhost is served."}, 403)
    response = await call_next(request)
    response.headers.update(_SECURITY_HEADERS)
    return response
