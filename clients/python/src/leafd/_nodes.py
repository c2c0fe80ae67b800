"""Sends requests to a list of nodes, with failover and backoff."""

from __future__ import annotations

import http.client
import random
import re
import socket
import ssl
import threading
import time
import urllib.parse
from collections.abc import Sequence
from typing import Any

from ._errors import Error, make_error
from ._exchange import Exchange, is_usable
from ._reply import Grant, read_reply
from ._requests import Request

FIRST_BACKOFF = 0.05
LONGEST_BACKOFF = 1.0
LONGEST_RETRY_AFTER = 10
ATTEMPTS_PER_DEADLINE = 3  # A node that hangs must leave time for two more.

# This has no seed, which the workers of a pre-forking server would share.
_jitter = random.SystemRandom()


class Node:
    """One node's address, idle connections and recent failures. `Nodes` guards it with its lock."""

    def __init__(self, url: str, ssl_context: ssl.SSLContext | None) -> None:
        self.url = urllib.parse.urlsplit(url.strip().rstrip("/"))
        if self.url.scheme not in ("http", "https") or not self.url.hostname or self.url.username:
            # The URL is not shown, because it may hold a password.
            raise ValueError("a node's URL must be http://host:port or https://host:port")
        # This loads the codec, which could not be imported any more while the interpreter ends.
        self.host = self.url.hostname.encode("idna").decode()
        self.port = self.url.port or (443 if self.url.scheme == "https" else 80)
        self.ssl_context = ssl_context
        self.idle: list[http.client.HTTPConnection] = []
        self.failure: Error | None = None
        self.backoff = 0.0
        self.retry_at = 0.0

    def connection(self) -> http.client.HTTPConnection:
        """Takes an idle connection, or else makes one that connects when it is first used."""
        if self.idle:
            return self.idle.pop()
        if self.url.scheme == "https":
            return http.client.HTTPSConnection(self.host, self.port, context=self.ssl_context)
        return http.client.HTTPConnection(self.host, self.port)

    def drop_ended_connections(self) -> None:
        """Makes sure that the next connection is not one that the node has closed."""
        while self.idle and not is_usable(self.idle[-1]):
            self.idle.pop().close()

    def close_idle(self) -> None:
        while self.idle:
            self.idle.pop().close()

    def note_failure(self, failure: Error, earliest_retry: float) -> None:
        self.failure = failure
        self.backoff = min(max(2 * self.backoff, FIRST_BACKOFF), LONGEST_BACKOFF)
        self.retry_at = earliest_retry + self.backoff * _jitter.uniform(0.5, 1)

    def note_answer(self) -> None:
        self.failure, self.backoff, self.retry_at = None, 0.0, 0.0


class Attempt:
    """One request to one node. Its `outcome` is set once."""

    def __init__(self, node: Node, request: Request[Any], count: int, seconds: float) -> None:
        self.node = node
        self.request = request
        self.count = count
        self.began = time.monotonic()
        self.exchange = Exchange(node.connection(), seconds)
        self.was_idle = self.exchange.connection.sock is not None
        self.outcome: Grant | Error | None = None


class Nodes:
    """The nodes of one client. It stays with a node until that one fails. Thread-safe."""

    def __init__(
        self, urls: Sequence[str], token: str | None, ssl_context: ssl.SSLContext | None
    ) -> None:
        if not urls:
            raise ValueError("a client needs the URL of at least one node")
        if token and not re.fullmatch("[!-~]+", token.strip()):
            raise ValueError("a token must consist of ASCII characters other than spaces")
        self._headers = {"Authorization": f"Bearer {token.strip()}"} if token else {}
        self._nodes = [Node(url, ssl_context) for url in urls]
        self._lock = threading.Lock()
        # Any call may read the replies to these prefetches. It takes their lock before the other.
        self._unread: set[Attempt] = set()
        self._unread_lock = threading.Lock()

    def fetch(self, request: Request[Any], count: int, deadline: float) -> Grant:
        """Tries the nodes until one gives `count` IDs or refuses, or until the deadline."""
        self.collect_prefetches()
        patience = (deadline - time.monotonic()) / ATTEMPTS_PER_DEADLINE
        while True:
            with self._lock:
                node = self._preferred()
                now, retry_at = time.monotonic(), node.retry_at
                attempt = None
                if retry_at <= now < deadline:
                    node.drop_ended_connections()
                    attempt = Attempt(node, request, count, min(patience, deadline - now))
            if attempt:
                self._send(attempt, waits=True)
                outcome = self.wait_for(attempt)
                if isinstance(outcome, Grant):
                    return outcome
                if outcome and outcome.is_refusal:
                    raise outcome
                if outcome and not request.may_be_sent():
                    raise request.give_up(outcome)
            elif max(now, retry_at) >= deadline:
                raise self.failure()
            else:
                time.sleep(retry_at - now)

    def prefetch(self, request: Request[Any], count: int, timeout: float) -> Attempt | None:
        """Sends a request if that needs no waiting, which takes a connection that is open."""
        self.collect_prefetches()
        with self._lock:
            node = self._preferred()
            if not node.idle or node.retry_at > time.monotonic():
                return None
            attempt = Attempt(node, request, count, timeout / ATTEMPTS_PER_DEADLINE)
        self._send(attempt, waits=False)
        with self._unread_lock:
            self._unread.add(attempt)
        return attempt

    def collect_prefetches(self) -> None:
        """Reads the replies that have arrived, for all tags, so that none holds a connection."""
        with self._unread_lock:
            ended = set(filter(self._receive, self._unread))
            self._unread -= ended

    def wait_for(self, attempt: Attempt) -> Grant | Error | None:
        with self._unread_lock:
            self._unread.discard(attempt)
        return self._receive(attempt, waits=True)

    def failure(self) -> Error:
        """Says why no IDs have come. A node's own explanation is better than any other."""
        with self._lock:
            failures = [node.failure for node in self._nodes if node.failure]
        failures.append(make_error("unreachable", "no node answered in time"))
        best = max(failures, key=lambda failure: (failure.is_from_node, failure.status))
        return make_error(best.code, best.detail, best.status)

    def close(self) -> None:
        self.collect_prefetches()
        with self._unread_lock, self._lock:
            for attempt in self._unread:
                attempt.exchange.connection.close()
            for node in self._nodes:
                node.close_idle()

    def _preferred(self) -> Node:
        return min(self._nodes, key=lambda node: node.retry_at)

    def _send(self, attempt: Attempt, waits: bool) -> None:
        target = attempt.node.url.path + attempt.request.target(attempt.count)
        try:
            attempt.exchange.connect()
            if attempt.request.claim_sending():
                attempt.exchange.send(target, self._headers, waits)
            else:
                attempt.exchange.connection.close()
                attempt.outcome = make_error("unreachable", "the caller has given up")
        except (OSError, http.client.HTTPException) as cause:
            self._note_failure(attempt, cause, "", time.monotonic())

    def _receive(self, attempt: Attempt, waits: bool = False) -> Grant | Error | None:
        """Returns the outcome. Unless it `waits`, there may be none yet."""
        retry_after = ""
        try:
            if not attempt.outcome and (reply := attempt.exchange.receive(waits)):
                retry_after = reply.retry_after
                grant = read_reply(reply.status, reply.body, attempt.count, attempt.request.read)
                self._note_grant(attempt, grant)
        except (Error, OSError, http.client.HTTPException) as cause:
            # A reply that nobody waited for may be old, and the node has then rested already.
            failed_at = time.monotonic() if waits else attempt.began
            self._note_failure(attempt, cause, retry_after, failed_at)
        return attempt.outcome

    def _note_grant(self, attempt: Attempt, grant: Grant) -> None:
        attempt.outcome = grant
        with self._lock:
            attempt.node.note_answer()
            if attempt.exchange.connection.sock:
                attempt.node.idle.append(attempt.exchange.connection)

    def _note_failure(
        self, attempt: Attempt, cause: Exception, retry_after: str, failed_at: float
    ) -> None:
        node = attempt.node
        unreachable = make_error("unreachable", f"{node.url.geturl()}: {cause!r}")
        attempt.outcome = failure = cause if isinstance(cause, Error) else unreachable
        attempt.exchange.connection.close()
        if failure.is_refusal:
            return
        seconds = int(retry_after) if re.fullmatch("[0-9]{1,9}", retry_after) else 0
        # A node closes connections that have been idle, which is no failure of that node. But if
        # the request cannot be sent again, no new connection will show whether that was the cause.
        is_excused = attempt.was_idle and attempt.request.may_be_sent()
        with self._lock:
            node.close_idle()
            if not is_excused or isinstance(cause, (Error, socket.timeout)):
                node.note_failure(failure, failed_at + min(seconds, LONGEST_RETRY_AFTER))
