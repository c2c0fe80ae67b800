"""Gets the IDs of one name. It keeps as many as the node allows, and refills them ahead of time.

No thread runs here unless a call is waiting for it. A server that forks in C, such as uWSGI, does
not tell the interpreter. If another thread wants the interpreter's lock at that moment, the child
waits for that thread for ever. So a prefetch is only sent by one call, and read by a later one.
"""

from __future__ import annotations

import collections
import contextlib
import itertools
import math
import operator
import sys
import threading
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from typing import Any, Generic, NamedTuple

from ._errors import Error, Exhausted
from ._nodes import Attempt, Nodes
from ._reply import Grant
from ._requests import Id, Request

MOST_UNBUFFERED_REQUESTS = 16  # At a time. Each takes a thread and a connection.
LOOK_INTERVAL = 0.01  # In seconds, between two looks at a prefetch.
TIME_TO_END = 0.1  # In seconds, for a thread whose request has reached its deadline.

# Two threads can take from one iterator without a lock only if the interpreter has its global one.
HAS_GLOBAL_LOCK: bool = getattr(sys, "_is_gil_enabled", lambda: True)()


class Refill(NamedTuple):
    """What a call waits for, and until when. The thread is there if this call started it."""

    arrival: Future[list[Any]]
    until: float
    thread: threading.Thread | None = None

    def see_thread_end(self) -> None:
        if self.thread and self.arrival.done():
            self.thread.join()


class Buffer(Generic[Id]):
    """One name's double buffer: an active batch, and the batches that follow it. Thread-safe.

    It stays empty for a scheme whose grants may not be kept, so each call gets its own reply.

    A call that has to wait gets a future, so that it can wait in a thread or in an event loop.
    Nothing here blocks, unless no thread can be started.
    """

    def __init__(self, nodes: Nodes, timeout: float) -> None:
        self._nodes = nodes
        self._timeout = timeout

        # The active batch, and until when callers may draw from it without taking the lock.
        self.at_hand: tuple[Iterator[Id], float] = (iter(()), 0.0)

        # The lock guards all that follows.
        self._lock = threading.Lock()
        self._active: Iterator[Id] = iter(())
        self._expires = 0.0
        self._left_when_counted = 0
        self._standby: collections.deque[tuple[Sequence[Id], float]] = collections.deque()
        self._in_flight: list[Future[list[Id]]] = []
        self._prefetch: Attempt | None = None
        self._look_at = 0.0

        # While the name may not be buffered, or is not known yet, `_size` is 0. Each call then
        # sends its own request, which is what strict order needs.
        self._size = 0
        self._keep_seconds = 0.0
        self._drawn = 0  # Since `_sized_at`.
        self._sized_at = 0.0

    def fill(
        self, request: Request[Id], ids: list[Id], count: int, deadline: float
    ) -> Refill | None:
        """Extends `ids` towards `count`. If it falls short, the refill may have more of them."""
        with self._lock:
            if self._draw(ids, count) or (self._accept_prefetch() and self._draw(ids, count)):
                if time.monotonic() >= self._look_at:
                    self._look_ahead(request)
                return None
            if len(self._in_flight) >= (1 if self._size else MOST_UNBUFFERED_REQUESTS):
                return Refill(self._in_flight[0], deadline)

            own: Future[list[Id]] = Future()
            # Other callers wait for this one, which has neither IDs nor an error for them.
            shared: Future[list[Id]] = Future()
            for future in (own, shared):
                future.set_running_or_notify_cancel()  # A caller who gives up cannot cancel it.
            prefetch, self._prefetch = self._prefetch, None
            need = size = 0
            if not prefetch:
                need = min(count - len(ids), request.largest_count)
                self._drawn += need
                size = max(need, self._next_size(request))
                self._drawn, self._sized_at = 0, time.monotonic()
            # A start that is interrupted can fail although the thread runs. If both threads then
            # made the request, they would both accept the IDs of the prefetch.
            claim = threading.Lock()

            def request_once() -> None:
                if claim.acquire(blocking=False):
                    self._fetch(request, prefetch, need, size, deadline, own, shared)

            # A thread keeps the caller's deadline even if the lookup of a host's name hangs.
            thread = threading.Thread(target=request_once, name="leafd")
            has_started = _try_to_start(thread)
            self._in_flight.append(shared)
        if not has_started:
            request_once()
        return Refill(own, deadline + TIME_TO_END, thread if has_started else None)

    def _draw(self, ids: list[Id], count: int) -> bool:
        """Moves IDs from the buffer to `ids`, and tells whether there are now `count`."""
        while True:
            if time.monotonic() < self._expires:
                ids.extend(itertools.islice(self._active, count - len(ids)))
            if len(ids) == count:
                return True
            if not self._standby:
                self._activate((), 0.0)
                return False
            self._activate(*self._standby.popleft())

    def _activate(self, ids: Sequence[Id], expires: float) -> None:
        self._count_drawn()
        self._active, self._expires, self._left_when_counted = iter(ids), expires, len(ids)
        self._look_again_at(0.0)

    def _count_drawn(self) -> None:
        left = operator.length_hint(self._active)
        self._drawn += self._left_when_counted - left
        self._left_when_counted = left

    def _look_again_at(self, moment: float) -> None:
        self._look_at = moment
        if HAS_GLOBAL_LOCK:
            self.at_hand = (self._active, min(self._expires, moment))

    def _look_ahead(self, request: Request[Id]) -> None:
        """Reads the prefetch if it has arrived, or sends one if the active batch is the last."""
        self._accept_prefetch()
        now = time.monotonic()
        lacks_standby = self._size > 0 and not self._standby and now < self._expires
        if lacks_standby and not self._prefetch and not self._in_flight:
            self._prefetch = self._nodes.prefetch(request, self._next_size(request), self._timeout)
            if self._prefetch:
                self._drawn, self._sized_at = 0, now
        self._look_again_at(now + LOOK_INTERVAL if lacks_standby else math.inf)

    def _accept_prefetch(self) -> bool:
        if not (prefetch := self._prefetch):
            return False
        self._nodes.collect_prefetches()
        if not prefetch.outcome:
            return False
        self._prefetch = None  # This comes first, so that no interruption lets IDs in twice.
        self._settle(prefetch.outcome, 0, prefetch.began)
        return True

    def _next_size(self, request: Request[Id]) -> int:
        """Aims at a quarter of the time that IDs may be kept, so that a standby batch is used."""
        self._count_drawn()
        wanted = self._drawn * self._keep_seconds / 4 / max(time.monotonic() - self._sized_at, 1e-6)
        return min(max(int(wanted), 1), 2 * self._size, request.largest_count)

    def _fetch(
        self,
        request: Request[Id],
        prefetch: Attempt | None,
        need: int,
        count: int,
        deadline: float,
        own: Future[list[Id]],
        shared: Future[list[Id]],
    ) -> None:
        """Waits for the prefetch, or else fetches `count` IDs, of which `own` gets `need`."""
        began = prefetch.began if prefetch else time.monotonic()
        outcome: Grant | BaseException | None
        try:
            if prefetch:
                outcome = self._nodes.wait_for(prefetch)
            else:
                outcome = self._nodes.fetch(request, count, deadline)
        except BaseException as failure:  # In the calling thread, this includes Ctrl-C.
            outcome = failure
        with self._lock:
            with contextlib.suppress(ValueError):  # The caller was interrupted before it was added.
                self._in_flight.remove(shared)
            ids = self._settle(outcome, need, began)
        shared.set_result([])
        # The caller asks for itself after a prefetch has failed. It also does so if the tag is too
        # close to its limit for a whole batch, because it may still have `need` IDs.
        asks_again = isinstance(outcome, Error) and (
            prefetch or (isinstance(outcome, Exhausted) and count > need)
        )
        if isinstance(outcome, BaseException) and not asks_again:
            own.set_exception(outcome)
        else:
            own.set_result(ids)

    def _settle(self, outcome: Grant | BaseException | None, need: int, began: float) -> list[Id]:
        """Returns the first `need` IDs of a grant, and keeps the rest."""
        if isinstance(outcome, Grant):
            return self._accept(outcome, need, began)
        if isinstance(outcome, Exhausted):
            self._size = 0
        elif isinstance(outcome, Error) and outcome.is_refusal:
            self._stop_buffering()
        return []

    def _accept(self, grant: Grant, need: int, began: float) -> list[Id]:
        self._keep_seconds = keep = grant.keep_seconds
        self._size = sum(map(len, grant.batches))
        ids: list[Id] = []
        for granted in grant.batches:
            taken = min(need - len(ids), len(granted))
            ids.extend(granted[:taken])
            if taken < len(granted):
                self._standby.append((granted[taken:], began + keep))
        if keep == 0:
            self._stop_buffering()
        return ids

    def _stop_buffering(self) -> None:
        self._size = 0
        self._activate((), 0.0)
        self._standby.clear()


def _try_to_start(thread: threading.Thread) -> bool:
    """It fails at the system's limits, and while the interpreter ends."""
    if sys.is_finalizing():  # Before Python 3.12, `start` would then hang.
        return False
    try:
        thread.daemon = True
        thread.start()
    except RuntimeError:
        return False
    return True
