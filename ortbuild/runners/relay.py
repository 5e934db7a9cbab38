"""Carries TCP connections through a socket file, so that a container with no network reaches one named server."""

import socket
import socketserver
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


@contextmanager
def outer_end(file: Path, server: tuple[str, int]) -> Iterator[None]:
    handler = _forwarding_to(lambda: socket.create_connection(server, timeout=10))
    with _serving(socketserver.ThreadingUnixStreamServer(str(file), handler)):
        yield


@contextmanager
def inner_end(file: Path, port: int) -> Iterator[None]:
    def connect() -> socket.socket:
        connection = socket.socket(socket.AF_UNIX)
        connection.connect(str(file))
        return connection

    with _serving(socketserver.ThreadingTCPServer(("127.0.0.1", port), _forwarding_to(connect))):
        yield


def _forwarding_to(connect: Callable[[], socket.socket]) -> type[socketserver.BaseRequestHandler]:
    class Handler(socketserver.BaseRequestHandler):
        def handle(self) -> None:
            # ccache and distcc both go on locally when their server is away.
            with suppress(OSError), connect() as far:
                far.settimeout(None)
                answers = threading.Thread(target=_pump, args=(far, self.request), daemon=True)
                answers.start()
                _pump(self.request, far)
                answers.join()

    return Handler


def _pump(source: socket.socket, sink: socket.socket) -> None:
    with suppress(OSError):
        while data := source.recv(2**16):
            sink.sendall(data)
    with suppress(OSError):
        sink.shutdown(socket.SHUT_WR)


@contextmanager
def _serving(server: "socketserver.ThreadingTCPServer | socketserver.ThreadingUnixStreamServer") -> Iterator[None]:
    server.daemon_threads = True
    with server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield
        finally:
            server.shutdown()
