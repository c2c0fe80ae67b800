"""A client for unit tests, which needs no server and opens no socket."""

from __future__ import annotations

import collections
import functools
import re
import threading
from collections.abc import Sequence
from typing import Any

from ._client import Client
from ._errors import make_error
from ._nodes import Nodes
from ._reply import Grant
from ._requests import Codes, Decoding, Request, Serial, Snowflake

__all__ = ["FakeClient"]

_URLS = ["http://fake.invalid"]
_SNOWFLAKE_BASE = 2**60  # A double would lose digits of these IDs, as it does of real ones.
_SERIES = re.compile("[A-Za-z0-9_.-]{1,40}")

_lock = threading.Lock()  # It guards every store. A store with its own could not be pickled.


class FakeClient(Client):
    """A `Client` that counts in memory. Any name works, and each counts from 1.

    Copies share its counters. In another process it counts on by itself, and so repeats IDs.
    """

    def __init__(self) -> None:
        super().__init__(_URLS)
        self._store = _Store()
        self._make_nodes = functools.partial(_FakeNodes, self._store)
        self._start_afresh()

    def fail_with(self, code: str) -> None:
        """Makes all calls fail at once with a code such as "store_unavailable", until `recover`."""
        if not (isinstance(code, str) and code):
            raise ValueError('an error code must be a str such as "store_unavailable"')
        self._store.failure_code = code

    def recover(self) -> None:
        """Lets calls work again."""
        self._store.failure_code = None


class _Store:
    def __init__(self) -> None:
        self.failure_code: str | None = None
        self._counters: collections.Counter[tuple[str | None, ...]] = collections.Counter()
        self._serials_by_key: dict[tuple[str | None, ...], str] = {}

    def answer(self, request: Request[Any], count: int) -> Sequence[object]:
        if code := self.failure_code:
            raise make_error(code, "the fake was told to fail")
        if isinstance(request, Decoding):
            if match := re.fullmatch(re.escape(request.name) + "-([1-9][0-9]{0,17})", request.text):
                return [int(match[1])]
            raise make_error("bad_request", "this is not a code of the format", 400)
        if isinstance(request, Serial):
            return [self._serial(request)]
        numbers = self._issue(count, request.route, request.name)
        if isinstance(request, Snowflake):
            return [_SNOWFLAKE_BASE + number for number in numbers]
        if isinstance(request, Codes):
            return [f"{request.name}-{number}" for number in numbers]
        return numbers

    def _serial(self, request: Serial) -> str:
        name, series = request.name, request.series
        if series and not _SERIES.fullmatch(series):
            detail = "a series must be 1 to 40 ASCII letters, digits, '-', '_' or '.'"
            raise make_error("bad_request", detail, 400)
        key = (name, series, request.key)
        if request.key is None or key not in self._serials_by_key:
            [number] = self._issue(1, request.route, name, series)
            prefix = f"{name}-{series}" if series else name
            self._serials_by_key[key] = f"{prefix}-{number:09}"
        return self._serials_by_key[key]

    def _issue(self, count: int, *counter: str | None) -> range:
        first = self._counters[counter] + 1
        self._counters[counter] += count
        return range(first, first + count)


class _FakeNodes(Nodes):
    """Its grants may not be kept, so that IDs have no gaps and a failure shows at once."""

    def __init__(self, store: _Store) -> None:
        super().__init__(_URLS, None, None)
        self._store = store

    def fetch(self, request: Request[Any], count: int, deadline: float) -> Grant:
        with _lock:
            return Grant([self._store.answer(request, count)])
