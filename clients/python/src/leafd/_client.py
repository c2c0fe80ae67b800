"""The client's calls, and its safety across a fork, a pickle or a copy."""

from __future__ import annotations

import asyncio
import collections
import concurrent.futures
import contextlib
import copy
import datetime
import functools
import mmap
import os
import ssl
import sys
import weakref
from collections.abc import Sequence
from os import getpid
from time import monotonic
from typing import Any

from ._buffer import Buffer
from ._nodes import Nodes
from ._requests import Codes, Decoding, Id, Request, SegmentIds, Serial, Snowflake

_clients: weakref.WeakSet[Client] = weakref.WeakSet()


class Client:
    """Draws IDs, codes and serials from leafd. Make one per program, and share it between threads.

    `timeout` is the longest that one call may take, in seconds. A call that fails raises a
    subclass of `leafd.Error`.

    A forked child may go on using its parent's client. It starts with empty buffers, and so does
    a client that was copied or pickled.
    """

    def __init__(
        self,
        nodes: str | Sequence[str],
        token: str | None = None,
        *,
        timeout: float = 10.0,
        ssl_context: ssl.SSLContext | None = None,
    ) -> None:
        if not timeout > 0:
            raise ValueError("timeout must be positive")
        urls = [nodes] if isinstance(nodes, str) else list(nodes)
        self._make_nodes = functools.partial(Nodes, urls, token, ssl_context)
        self._timeout = timeout
        self._start_afresh()

    def __getstate__(self) -> dict[str, Any]:
        not_settings = ("_nodes", "_buffers", "_tags", "_pid", "_unforked")
        return {name: value for name, value in vars(self).items() if name not in not_settings}

    def __setstate__(self, settings: dict[str, Any]) -> None:
        vars(self).update(settings)
        self._start_afresh()

    def __deepcopy__(self, memo: object) -> Client:
        """The settings never change, and an `SSLContext` among them could not be copied."""
        return copy.copy(self)

    def next(self, tag: str) -> int:
        """Returns a new ID of the tag, or raises `leafd.Error`."""
        # This spells out `_at_hand`, because calling it would take much of the time.
        if (self._unforked[0] or self._pid == getpid()) and (buffer := self._tags.get(tag)):
            ids, expires = buffer.at_hand
            if monotonic() < expires:
                for buffered in ids:
                    return buffered
        return self.take(tag, 1)[0]

    def take(self, tag: str, count: int) -> list[int]:
        """Returns `count` new IDs of the tag, which need not be consecutive."""
        return self._draw(SegmentIds(tag), count)

    def snowflake(self) -> int:
        """Returns a new snowflake ID. Each takes a request, so that it shows the present time."""
        return self._draw(Snowflake())[0]

    def code(self, name: str) -> str:
        """Returns a new code of the format. Codes are buffered, as a tag's IDs are."""
        return self._at_hand(Codes, name) or self._draw(Codes(name))[0]

    def decode(self, name: str, text: str) -> int:
        """Returns the ID behind a code, or raises `leafd.BadRequest` if the code is mistyped."""
        return self._draw(Decoding(name, text))[0]

    def serial(
        self,
        name: str,
        *,
        key: str | None = None,
        series: str | None = None,
        date: datetime.date | str | None = None,
    ) -> str:
        """Returns the next serial of the format, or the one that `key` was given before.

        Each `series` has its own numbers and keys. `date` is the document's date, which picks the
        period. A key keeps its serial whatever the date.

        Without a key, a request that may have reached a node is never sent again. So the call can
        fail although a serial was issued, and the error's `detail` then says so.
        """
        return self._draw(Serial(name, key, series, date))[0]

    async def next_async(self, tag: str) -> int:
        """Does what `next` does, and never blocks the event loop."""
        buffered = self._at_hand(SegmentIds, tag)
        return (await self.take_async(tag, 1))[0] if buffered is None else buffered

    async def take_async(self, tag: str, count: int) -> list[int]:
        """Does what `take` does, and never blocks the event loop."""
        return await self._draw_async(SegmentIds(tag), count)

    async def snowflake_async(self) -> int:
        """Does what `snowflake` does, and never blocks the event loop."""
        return (await self._draw_async(Snowflake()))[0]

    async def code_async(self, name: str) -> str:
        """Does what `code` does, and never blocks the event loop."""
        return self._at_hand(Codes, name) or (await self._draw_async(Codes(name)))[0]

    async def decode_async(self, name: str, text: str) -> int:
        """Does what `decode` does, and never blocks the event loop."""
        return (await self._draw_async(Decoding(name, text)))[0]

    async def serial_async(
        self,
        name: str,
        *,
        key: str | None = None,
        series: str | None = None,
        date: datetime.date | str | None = None,
    ) -> str:
        """Does what `serial` does, and never blocks the event loop.

        If a call without a key is cancelled, its request is not sent from then on.
        """
        return (await self._draw_async(Serial(name, key, series, date)))[0]

    def close(self) -> None:
        """Closes the idle connections. The client stays usable."""
        self._notice_fork()
        self._nodes.close()

    def _at_hand(self, scheme: type[Request[Id]], name: str) -> Id | None:
        """Returns a buffered ID, if that takes no lock."""
        self._notice_fork()
        buffer: Buffer[Id] | None = self._buffers[scheme.route].get(name)
        if not buffer:
            return None
        ids, expires = buffer.at_hand
        return next(ids, None) if monotonic() < expires else None

    def _draw(self, request: Request[Id], count: int = 1) -> list[Id]:
        ids: list[Id] = []
        buffer, deadline = self._begin(request, count)
        try:
            while refill := buffer.fill(request, ids, count, deadline):
                try:
                    ids += refill.arrival.result(refill.until - monotonic())
                finally:
                    refill.see_thread_end()
        except concurrent.futures.TimeoutError:
            raise request.give_up(self._nodes.failure()) from None
        finally:
            request.withdraw()
        return ids

    async def _draw_async(self, request: Request[Id], count: int = 1) -> list[Id]:
        ids: list[Id] = []
        buffer, deadline = self._begin(request, count)
        try:
            while refill := buffer.fill(request, ids, count, deadline):
                arrival = asyncio.wrap_future(refill.arrival)
                try:
                    ids += await asyncio.wait_for(arrival, refill.until - monotonic())
                finally:
                    refill.see_thread_end()
        except asyncio.TimeoutError:
            raise request.give_up(self._nodes.failure()) from None
        finally:
            request.withdraw()
        return ids

    def _begin(self, request: Request[Id], count: int) -> tuple[Buffer[Id], float]:
        if not isinstance(count, int) or count < 0:
            raise ValueError("a count must be an int that is not negative")
        self._notice_fork()
        by_name = self._buffers[request.route]
        buffer = by_name.get(request.name)
        if not buffer:
            buffer = by_name.setdefault(request.name, Buffer(self._nodes, self._timeout))
        return buffer, monotonic() + self._timeout

    def _notice_fork(self) -> None:
        """A server that forks in C, such as uWSGI, may not run Python's hooks."""
        if not (self._unforked[0] or self._pid == getpid()):
            self._start_afresh()

    def _start_afresh(self) -> None:
        """A child or a copy must not use the IDs, connections or locks of the original."""
        self._nodes = self._make_nodes()
        # Each route has its own names. Tags also have a shortcut, for `next`.
        buffers: dict[str, dict[str, Buffer[Any]]] = collections.defaultdict(dict)
        self._tags: dict[str, Buffer[int]] = buffers[SegmentIds.route]
        self._buffers = buffers
        # These come last: they tell other threads that the rest is new. The process id counts only
        # where the flag cannot work, because a descendant may get the same one.
        flag = _flag_that_a_fork_clears()
        self._pid = None if flag[0] else getpid()
        self._unforked = flag
        _clients.add(self)


def _flag_that_a_fork_clears() -> mmap.mmap | bytes:
    """Reading its first byte is quicker than `getpid`. Where it cannot work, it is never set."""
    wipe_on_fork, nonsense = 18, -1  # The first is MADV_WIPEONFORK, which Python does not name.
    if sys.platform == "linux":
        with contextlib.suppress(OSError):
            page = mmap.mmap(-1, mmap.PAGESIZE, flags=mmap.MAP_PRIVATE)
            page.madvise(wipe_on_fork)
            try:
                page.madvise(nonsense)  # Some emulators accept any advice, and follow none.
            except OSError:
                page[0] = 1
                return page
    return bytes(1)


def _after_fork() -> None:
    for client in list(_clients):
        client._start_afresh()


# The process id alone could miss a fork, because a grandchild may get the id of its ancestor.
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
