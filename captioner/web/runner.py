"""Binds a port, and serves an application on it until the process is interrupted."""

import errno
import logging
import os
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import uvicorn

from captioner.core.errors import CaptionerError, OptionError
from captioner.web.guard import Guard, is_loopback
from captioner.web.lingering import Lingering

LOOPBACK = "127.0.0.1"
_GRACE_S = 1  # For answers that are under way. cli/main.py waits 3 s in all.
_KEEP_ALIVE_S = 75  # Longer than clients and proxies keep theirs, so none sends on a connection as it closes.

_log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Listener:
    socket: socket.socket
    host: str
    port: int

    @property
    def is_on_network(self) -> bool:
        return not is_loopback(self.host)

    @property
    def url(self) -> str:
        return f"http://[{self.host}]:{self.port}" if ":" in self.host else f"http://{self.host}:{self.port}"


@contextmanager
def listening(host: str = LOOPBACK, port: int = 0) -> Iterator[Listener]:
    """Take the port before any slow work. Clients that come early wait. Port 0 is any free one."""
    try:
        found = socket.getaddrinfo(host.strip("[]"), port, type=socket.SOCK_STREAM)
        family, *_, address = min(found)  # IPv4 first, which every client tries for "localhost".
        is_dual = address[0] == "::" and socket.has_dualstack_ipv6()
        bound = socket.create_server(address, family=family, dualstack_ipv6=is_dual)
    except (socket.gaierror, UnicodeError):
        raise OptionError(f"--host {host!r} is not an address, or a name that can be found.") from None
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise OptionError(f"Port {port} of {host} is in use. Choose another with --port.") from None
        reason = os.strerror(error.errno) if error.errno else error
        raise OptionError(f"Cannot listen on port {port} of {host}: {reason}.") from None
    # asyncio sets this only on sockets that it made. Without it each answer's body waits 40 ms for an ACK.
    bound.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    with bound:
        yield Listener(bound, *bound.getsockname()[:2])


class _Faults(logging.Handler):
    """Passes on uvicorn's reports of our own faults. The rest tell of bad clients, or of stopping."""

    def emit(self, record: logging.LogRecord) -> None:
        error = record.exc_info and record.exc_info[1]
        if isinstance(error, Exception):
            _log.warning("A request failed: %s: %s", type(error).__name__, error)
            _log.debug("Its traceback:", exc_info=error)


@contextmanager
def serving(app: Guard, listener: Listener) -> Iterator[threading.Event]:
    """Serve from another thread during the block. The event is set if the server ends by itself."""
    logger = logging.getLogger("uvicorn")
    logger.handlers, logger.propagate = [_Faults()], False
    config = uvicorn.Config(
        Lingering(app),
        http="h11",
        ws="none",
        loop="asyncio",
        log_config=None,
        access_log=False,  # An address may hold a key.
        proxy_headers=False,
        server_header=False,
        timeout_keep_alive=_KEEP_ALIVE_S,
        timeout_graceful_shutdown=_GRACE_S,
    )
    server, ended = uvicorn.Server(config), threading.Event()

    def run() -> None:
        try:
            server.run([listener.socket])
        finally:
            ended.set()

    # Outside the main thread, uvicorn leaves signals to cli/main.py. It is no daemon, or the threads that it
    # starts would be too, and would get no time to clear up.
    thread = threading.Thread(target=run, name="web server")
    thread.start()
    try:
        yield ended
    finally:
        server.should_exit = True
        thread.join(_GRACE_S + 1)


def serve(app: Guard, listener: Listener) -> None:
    """Serve until KeyboardInterrupt, which cli/main.py raises for every signal that ends a run."""
    with serving(app, listener) as ended:
        while not ended.wait(0.5):  # On Windows, an endless wait cannot be interrupted.
            pass
    raise CaptionerError("The server stopped unexpectedly.")
