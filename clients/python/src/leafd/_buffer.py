"""Keeps one tag's IDs in memory, and refills them in the background."""

from __future__ import annotations

import collections
import itertools
import operator
import sys
import threading
import time
from collections.abc import Iterator
from concurrent.futures import Future
from typing import Callable

from ._reply import Error, Grant

LARGEST_REQUEST = 1_000_000
MOST_UNBUFFERED_REQUESTS = 16  # At a time. Each takes a thread and a connection.

# Two threads can take from one iterator without a lock only if the interpreter has its global one.
HAS_GLOBAL_LOCK: bool = getattr(sys, "_is_gil_enabled", lambda: True)()

# Asks the nodes for a number of IDs, by a deadline.
Fetch = Callable[[int, float], Grant]


class Buffer:
    """One tag's double buffer: an active range, and the ranges that follow it. Thread-safe.

    Nothing here blocks. A call that has to wait gets a future, so that it can wait in a thread or
    in an event loop.
    """

    def __init__(self, fetch: Fetch, timeout: float, assumed_keep_seconds: float) -> None:
        self._fetch = fetch
        self._timeout = timeout
        self._assumed_keep_seconds = assumed_keep_seconds

        # The active range and the time when it expires, for callers who do not take the lock.
        self.at_hand: tuple[Iterator[int], float] = (iter(()), 0.0)

        # The lock guards all that follows.
        self._lock = threading.Lock()
        self._active: Iterator[int] = iter(())
        self._expires = 0.0
        self._active_length = 0
        self._standby: collections.deque[tuple[range, float]] = collections.deque()
        self._in_flight: list[Future[list[int]]] = []

        # While the tag may not be buffered, or is not known yet, `_size` is 0. Each call then sends
        # its own request, which is what strict order needs.
        self._size = 0
        self._keep_seconds = 0.0
        self._drawn = 0  # Since `_sized_at`.
        self._sized_at = 0.0

    def fill(self, ids: list[int], count: int, deadline: float) -> Future[list[int]] | None:
        """Extends `ids` towards `count`. If it falls short, the future may have more of them."""
        with self._lock:
            while True:
                if time.monotonic() < self._expires:
                    ids.extend(itertools.islice(self._active, count - len(ids)))
                if len(ids) == count:
                    return None
                self._activate(range(0), 0.0)
                if not self._standby:
                    if len(self._in_flight) >= (1 if self._size else MOST_UNBUFFERED_REQUESTS):
                        return self._in_flight[0]
                    return self._start_request(min(count - len(ids), LARGEST_REQUEST), deadline)
                self._activate(*self._standby.popleft())
                if not self._standby and not self._in_flight and time.monotonic() < self._expires:
                    self._start_request(0, time.monotonic() + self._timeout)

    def _activate(self, ids: range, expires: float) -> None:
        self._drawn += self._active_length - operator.length_hint(self._active)
        self._active, self._expires, self._active_length = iter(ids), expires, len(ids)
        if HAS_GLOBAL_LOCK:
            self.at_hand = (self._active, expires)

    def _next_size(self) -> int:
        """Aims at a quarter of the time that IDs may be kept, so that a standby range is used."""
        now = time.monotonic()
        wanted = self._drawn * self._keep_seconds / 4 / max(now - self._sized_at, 1e-6)
        self._drawn, self._sized_at = 0, now
        return min(max(int(wanted), 1), 2 * self._size, LARGEST_REQUEST)

    def _start_request(self, need: int, deadline: float) -> Future[list[int]]:
        """The future gets the first `need` IDs, and the buffer gets the rest."""
        self._drawn += need
        own: Future[list[int]] = Future()
        # Other callers wait for this one, which has neither IDs nor an error for them.
        shared: Future[list[int]] = Future()
        for future in (own, shared):
            future.set_running_or_notify_cancel()  # A caller who gives up cannot cancel it.
        arguments = (need, max(need, self._next_size()), deadline, own, shared)
        threading.Thread(target=self._request, args=arguments, name="leafd", daemon=True).start()
        self._in_flight.append(shared)
        return own

    def _request(
        self,
        need: int,
        count: int,
        deadline: float,
        own: Future[list[int]],
        shared: Future[list[int]],
    ) -> None:
        began = time.monotonic()
        outcome: Grant | Exception
        try:
            outcome = self._fetch(count, deadline)
        except Exception as failure:
            outcome = failure
        is_exhausted = isinstance(outcome, Error) and outcome.code == "exhausted"
        with self._lock:
            self._in_flight.remove(shared)
            ids = self._accept(outcome, need, began) if isinstance(outcome, Grant) else []
            if is_exhausted:
                self._size = 0
            elif isinstance(outcome, Error) and outcome.is_refusal:
                self._stop_buffering()
        shared.set_result([])
        # A tag that is too close to its limit for a whole range may still have `need` IDs.
        if isinstance(outcome, Grant) or (is_exhausted and count > need):
            own.set_result(ids)
        else:
            own.set_exception(outcome)

    def _accept(self, grant: Grant, need: int, began: float) -> list[int]:
        keep = self._assumed_keep_seconds if grant.keep_seconds is None else grant.keep_seconds
        self._keep_seconds = keep
        self._size = sum(map(len, grant.ranges))
        ids: list[int] = []
        for granted in grant.ranges:
            taken = min(need - len(ids), len(granted))
            ids.extend(granted[:taken])
            if taken < len(granted):
                self._standby.append((granted[taken:], began + keep))
        if keep == 0:
            self._stop_buffering()
        return ids

    def _stop_buffering(self) -> None:
        self._size = 0
        self._activate(range(0), 0.0)
        self._standby.clear()
