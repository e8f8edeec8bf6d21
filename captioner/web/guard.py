"""Who may ask: checks a request's Host, the page that sent it and its key, before any of its body is read."""

import hmac
import ipaddress
import re
import socket
from collections.abc import Callable
from dataclasses import dataclass, field

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_HOST = re.compile(r"(?:\[([0-9a-f:.]+)\]|([a-z0-9_.-]+))(?::\d{1,5})?")
# Nobody can register a name under these, so no site can point one at this machine (DNS rebinding).
_PRIVATE_DOMAINS = (".local", ".lan", ".home", ".home.arpa", ".internal", ".localdomain")
_PROXY_HEADERS = ("forwarded", "x-forwarded-for", "x-real-ip")
_ANSWER_HEADERS = {
    "x-content-type-options": "nosniff",
    "x-frame-options": "DENY",
    "cross-origin-resource-policy": "same-origin",
    "referrer-policy": "same-origin",  # An address may hold the key.
}

Refuse = Callable[[Request, int, str], Response]
"""Words a refusal, given its status and reason."""


@dataclass(frozen=True, slots=True)
class Access:
    key: str | None = field(default=None, repr=False)
    """Sent as `Authorization: Bearer KEY`."""
    is_key_in_path: bool = False
    """Whether the path's first part may carry the key, so that a page's relative links all have it."""
    open_paths: frozenset[str] = frozenset()
    """Paths that need no key. The other checks still hold."""
    is_on_network: bool = False
    """Whether other machines can connect. Host may then be any address, or a name on a private network."""
    host_names: frozenset[str] = frozenset()
    """Further names that Host may give, in lower case."""


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def host_name(header: str) -> str | None:
    """The name or address in a Host header, without its port. None if the header is malformed."""
    match = _HOST.fullmatch(header.lower())
    return match and (match[1] or match[2].removesuffix("."))


class Guard:
    """Wraps an application. It sends no CORS header, so browsers also hide every answer from other sites."""

    def __init__(self, app: ASGIApp, access: Access, refuse: Refuse) -> None:
        self._app, self._access, self._refuse = app, access, refuse

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":  # The runner speaks no WebSocket, which would need checks of its own.
            if scope["type"] == "lifespan":
                await self._app(scope, receive, send)
            return

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _ANSWER_HEADERS.items():
                    headers.setdefault(name, value)
                if message["status"] == 401:
                    headers["www-authenticate"] = "Bearer"
            await send(message)

        request = Request(scope)
        objection = self._objection(request)
        app = self._refuse(request, *objection) if objection else self._app
        await app(scope, receive, send_with_headers)

    def _objection(self, request: Request) -> tuple[int, str] | None:
        headers, access = request.headers, self._access
        host = headers.get("host", "")
        name = host_name(host)
        if name is None:
            return 400, "The Host header is missing or malformed."
        if not self._answers_to(name):
            return 403, f"This server does not answer to the name {name[:100]}."
        # "same-site" is refused too: it includes every other port of this machine.
        is_own_page = headers.get("sec-fetch-site", "none") in ("none", "same-origin")
        own_origins = (f"http://{host}".lower(), f"https://{host}".lower())
        if not is_own_page or headers.get("origin", own_origins[0]).lower() not in own_origins:
            return 403, "Pages of other sites may not use this server."
        if request.scope["path"] in access.open_paths:
            return None
        if access.key is None:
            is_proxied = any(header in headers for header in _PROXY_HEADERS)
            return (403, "Behind a proxy, this server needs a key.") if is_proxied else None
        return None if self._has_key(request, access.key) else (401, "The key is missing or wrong.")

    def _answers_to(self, name: str) -> bool:
        if is_loopback(name) or name in self._access.host_names:
            return True
        if not self._access.is_on_network:
            return False
        try:
            ipaddress.ip_address(name)  # Any, since a container or a router forwards from another address.
        except ValueError:
            return "." not in name or name.endswith(_PRIVATE_DOMAINS) or name == socket.gethostname().lower()
        return True

    def _has_key(self, request: Request, key: str) -> bool:
        scheme, _, bearer = request.headers.get("authorization", "").partition(" ")
        given = [bearer.strip()] if scheme.lower() == "bearer" else []
        if self._access.is_key_in_path:
            given += request.scope["path"].split("/")[1:2]
        return any(hmac.compare_digest(each.encode(), key.encode()) for each in given)
