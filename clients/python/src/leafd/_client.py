"""The client's calls, and its safety across `fork`."""

from __future__ import annotations

import asyncio
import concurrent.futures
import contextlib
import functools
import mmap
import os
import ssl
import sys
import weakref
from collections.abc import Sequence
from os import getpid
from time import monotonic

from ._buffer import Buffer
from ._nodes import Nodes

_clients: weakref.WeakSet[Client] = weakref.WeakSet()


class Client:
    """Draws segment IDs from leafd. Make one per program, and share it between threads.

    `timeout` is the longest that one call may take, in seconds. Nodes of version 0.1.0 do not say
    how long IDs may be kept, so the client buffers theirs only for `assumed_keep_seconds`.

    A forked child may go on using its parent's client. It starts with empty buffers.
    """

    def __init__(
        self,
        nodes: str | Sequence[str],
        token: str | None = None,
        *,
        timeout: float = 10.0,
        ssl_context: ssl.SSLContext | None = None,
        assumed_keep_seconds: float = 0.0,
    ) -> None:
        if not timeout > 0 or not assumed_keep_seconds >= 0:
            raise ValueError("timeout must be positive, and assumed_keep_seconds not negative")
        urls = [nodes] if isinstance(nodes, str) else list(nodes)
        self._make_nodes = functools.partial(Nodes, urls, token, ssl_context)
        self._timeout = timeout
        self._assumed_keep_seconds = assumed_keep_seconds
        self._start_afresh()
        _clients.add(self)

    def next(self, tag: str) -> int:
        """Returns a new ID of the tag, or raises `leafd.Error`."""
        if (self._unforked[0] or self._pid == getpid()) and (buffer := self._buffers.get(tag)):
            ids, expires = buffer.at_hand
            if monotonic() < expires:
                for buffered in ids:
                    return buffered
        return self.take(tag, 1)[0]

    def take(self, tag: str, count: int) -> list[int]:
        """Returns `count` new IDs of the tag, which need not be consecutive."""
        ids: list[int] = []
        buffer, deadline = self._begin(tag, count)
        while refill := buffer.fill(ids, count, deadline):
            try:
                ids += refill.result(deadline - monotonic())
            except concurrent.futures.TimeoutError:
                raise self._nodes.failure() from None
        return ids

    async def next_async(self, tag: str) -> int:
        """Does what `next` does, and never blocks the event loop."""
        return (await self.take_async(tag, 1))[0]

    async def take_async(self, tag: str, count: int) -> list[int]:
        """Does what `take` does, and never blocks the event loop."""
        ids: list[int] = []
        buffer, deadline = self._begin(tag, count)
        while refill := buffer.fill(ids, count, deadline):
            arrival = asyncio.wrap_future(refill)
            try:
                ids += await asyncio.wait_for(arrival, deadline - monotonic())
            except asyncio.TimeoutError:
                raise self._nodes.failure() from None
        return ids

    def close(self) -> None:
        """Closes the idle connections. The client stays usable."""
        self._nodes.close()

    def _begin(self, tag: str, count: int) -> tuple[Buffer, float]:
        if not isinstance(tag, str) or not isinstance(count, int) or count < 0:
            raise ValueError("a tag must be a str, and a count an int that is not negative")
        # A server that forks in C, such as uWSGI, may not run Python's hooks.
        if self._pid != getpid():
            self._start_afresh()
        buffer = self._buffers.get(tag)
        if not buffer:
            fetch = functools.partial(self._nodes.fetch, tag)
            new = Buffer(fetch, self._timeout, self._assumed_keep_seconds)
            buffer = self._buffers.setdefault(tag, new)
        return buffer, monotonic() + self._timeout

    def _start_afresh(self) -> None:
        """A child must not use its parent's IDs, connections or locks."""
        self._nodes = self._make_nodes()
        self._buffers: dict[str, Buffer] = {}
        self._pid = getpid()  # These come last: they tell other threads that the rest is new.
        self._unforked = _flag_that_a_fork_clears()


def _flag_that_a_fork_clears() -> mmap.mmap | bytes:
    """Reading its first byte is quicker than `getpid`. Where it cannot work, it is never set."""
    wipe_on_fork = 18  # Linux's MADV_WIPEONFORK, which Python does not name.
    if sys.platform == "linux":
        with contextlib.suppress(OSError):
            page = mmap.mmap(-1, mmap.PAGESIZE, flags=mmap.MAP_PRIVATE)
            page.madvise(wipe_on_fork)
            page[0] = 1
            return page
    return bytes(1)


def _after_fork() -> None:
    for client in _clients:
        client._start_afresh()


# The process id alone could miss a fork, because a grandchild may get the id of its ancestor.
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
