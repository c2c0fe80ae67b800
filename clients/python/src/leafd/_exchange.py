"""Sends one HTTP request, whose reply can be read later and without waiting."""

from __future__ import annotations

import http.client
import io
import socket
import ssl
import time
from typing import Any, NamedTuple, cast

LARGEST_REPLY = 8 << 20  # This holds 10,000 codes, even if JSON escapes all of a long prefix.

_NOT_YET = (BlockingIOError, ssl.SSLWantReadError, ssl.SSLWantWriteError)


class Reply(NamedTuple):
    status: int
    retry_after: str
    body: bytes


class Exchange:
    """One request and its reply, which together may take `seconds`."""

    def __init__(self, connection: http.client.HTTPConnection, seconds: float) -> None:
        self.connection = connection
        self._ends = time.monotonic() + seconds
        self._received = bytearray()

    def connect(self) -> None:
        """Opens the connection unless it is open. No byte of the request leaves here."""
        if not self.connection.sock:
            self.connection.timeout = _seconds_until(self._ends)
            self.connection.connect()
            if time.monotonic() >= self._ends:  # The lookup of a name heeds no timeout.
                raise socket.timeout("timed out")

    def send(self, target: str, headers: dict[str, str], waits: bool) -> None:
        self.connection.sock.settimeout(_seconds_until(self._ends) if waits else 0)
        # A cache might replay the reply to a GET, and so repeat IDs.
        self.connection.request("POST", target, headers=headers)

    def receive(self, waits: bool) -> Reply | None:
        """Returns None if the reply is not complete and still has time, unless it `waits`."""
        wire = self.connection.sock
        if not wire:
            raise ConnectionAbortedError("the client was closed")
        replay = _Replay(wire, self._received, self._ends if waits else 0)
        try:
            with http.client.HTTPResponse(cast(socket.socket, replay)) as reply:
                reply.begin()
                body = reply.read(LARGEST_REPLY)
                is_reusable = reply.isclosed() and not reply.will_close
        except _NOT_YET:
            if time.monotonic() < self._ends:
                return None
            raise socket.timeout("timed out") from None
        # The connection has not seen the reply, so only closing makes it ready for a new request.
        self.connection.sock = None
        self.connection.close()
        if is_reusable:
            self.connection.sock = wire
        else:
            wire.close()
        return Reply(reply.status, reply.getheader("Retry-After", ""), body)


class _Replay(io.RawIOBase):
    """Stands in for a socket. It gives the bytes received so far, and then more until a time.

    The parser of `http.client` cannot pause, so it starts over for each attempt. Nor has it a
    deadline, because each byte starts a socket's timeout again.
    """

    def __init__(self, wire: socket.socket, received: bytearray, until: float) -> None:
        self._wire = wire
        self._received = received
        self._until = until
        self._position = 0

    def makefile(self, mode: str) -> io.BufferedReader:
        return io.BufferedReader(self)

    def readable(self) -> bool:
        return True

    def readinto(self, space: Any) -> int:
        if self._position == len(self._received) < LARGEST_REPLY:
            self._wire.settimeout(_seconds_until(self._until))
            self._received += self._wire.recv(len(space))
        part = self._received[self._position:self._position + len(space)]
        space[:len(part)] = part
        self._position += len(part)
        return len(part)


def is_usable(idle: http.client.HTTPConnection) -> bool:
    """Looks without waiting. An idle connection has nothing to read until its peer ends it."""
    try:
        idle.sock.settimeout(0)
        idle.sock.recv(1)
    except OSError as failure:
        return isinstance(failure, _NOT_YET)
    return False


def _seconds_until(moment: float) -> float:
    return max(moment - time.monotonic(), 0)
