"""Opens the editor in a browser without showing its token to the machine's other users.

Anyone can read a browser's command line. So the browser gets a ticket, which is good once, and only to a
connection of this user's where the system can tell. A file that redirects would also do, but sandboxed
browsers cannot read one.
"""

import hmac
import os
import secrets
import sys
import threading
import webbrowser
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

TICKET_PATH = "/open"


def ticket_address(address: str) -> str:
    """`address` is the page's, with the token."""
    parts, nonce = urlsplit(address), secrets.token_hex(8)
    return f"http://{parts.netloc}{TICKET_PATH}?ticket={nonce}.{_sign(parts.path.strip('/'), nonce)}"


def open_browser(address: str, *, wait_s: float = 0) -> None:
    has_screen = sys.platform in ("win32", "darwin")
    # Without one, Python would start a text browser in this terminal.
    if has_screen or any(os.environ.get(name) for name in ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER")):
        # A browser that $BROWSER names is waited for.
        thread = threading.Thread(target=webbrowser.open, args=(ticket_address(address),), daemon=True)
        thread.start()
        thread.join(wait_s)


class Tickets:
    def __init__(self, token: str) -> None:
        self._token, self._spent = token, set[str]()

    def redeem(self, ticket: str, client_port: int, server_port: int) -> bool:
        nonce, _, signature = ticket.partition(".")
        if not hmac.compare_digest(signature.encode(), _sign(self._token, nonce).encode()):
            return False
        if nonce in self._spent or not is_own_connection(client_port, server_port):
            return False
        self._spent.add(nonce)
        return True


def is_own_connection(client_port: int, server_port: int) -> bool:
    """Linux lists each socket's owner. Root's count too, since it relays those of a container's host."""
    ports = f":{client_port:04X}", f":{server_port:04X}"
    for table in ("/proc/net/tcp", "/proc/net/tcp6"):
        with suppress(OSError):
            for row in map(str.split, Path(table).read_text(encoding="ascii").splitlines()[1:]):
                if (row[1][-5:], row[2][-5:]) == ports and int(row[7]) not in (0, os.getuid()):
                    return False
    return True


def _sign(token: str, nonce: str) -> str:
    return hmac.digest(token.encode(), nonce.encode(), "sha256").hex()[:32]
