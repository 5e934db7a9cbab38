"""Forwards TCP connections through a socket file, so that a container with no network can reach one named server."""

import socket
import socketserver
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_CONNECT_TIMEOUT_SECONDS = 10
_SHUTDOWN_POLL_SECONDS = 0.05
_CHUNK_BYTES = 64 * 1024


@contextmanager
def host_side(socket_file: Path, server: tuple[str, int]) -> Iterator[None]:
    """Listen on the socket file, and forward each connection to the server's host and port."""

    def connect() -> socket.socket:
        return socket.create_connection(server, timeout=_CONNECT_TIMEOUT_SECONDS)

    listener = socketserver.ThreadingUnixStreamServer(str(socket_file), _forwarding_handler(connect))
    with _serve_in_background(listener):
        yield


@contextmanager
def container_side(socket_file: Path, port: int) -> Iterator[None]:
    """Listen on a loopback port, and forward each connection to the socket file."""

    def connect() -> socket.socket:
        connection = socket.socket(socket.AF_UNIX)
        connection.connect(str(socket_file))
        return connection

    listener = socketserver.ThreadingTCPServer(("127.0.0.1", port), _forwarding_handler(connect))
    with _serve_in_background(listener):
        yield


def _forwarding_handler(connect: Callable[[], socket.socket]) -> type[socketserver.BaseRequestHandler]:
    class Handler(socketserver.BaseRequestHandler):
        def handle(self) -> None:
            client = self.request
            # Errors are ignored, since ccache and distcc both work locally when their server cannot be reached.
            with suppress(OSError), connect() as upstream:
                upstream.settimeout(None)
                replies = threading.Thread(target=_copy_until_closed, args=(upstream, client), daemon=True)
                replies.start()
                _copy_until_closed(client, upstream)
                replies.join()

    return Handler


def _copy_until_closed(source: socket.socket, destination: socket.socket) -> None:
    with suppress(OSError):
        while data := source.recv(_CHUNK_BYTES):
            destination.sendall(data)
    with suppress(OSError):
        destination.shutdown(socket.SHUT_WR)


@contextmanager
def _serve_in_background(
    server: "socketserver.ThreadingTCPServer | socketserver.ThreadingUnixStreamServer",
) -> Iterator[None]:
    server.daemon_threads = True
    with server:
        threading.Thread(target=server.serve_forever, args=(_SHUTDOWN_POLL_SECONDS,), daemon=True).start()
        try:
            yield
        finally:
            server.shutdown()
