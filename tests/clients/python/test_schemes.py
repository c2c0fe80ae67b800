"""Serials whose caller gives up, replies that no node would give, and the fake."""

import asyncio
import copy
import datetime
import http.server
import json
import pickle
import socket
import threading

import pytest

import leafd
from leafd.testing import FakeClient

PATIENCE = 30  # In seconds.


@pytest.fixture
def stub():
    """A server that lists its requests, and gives each what `answer` returns, or hangs up."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            server.targets.append(self.path)
            if document := server.answer():
                self.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n" + json.dumps(document).encode())

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.url, server.targets = f"http://127.0.0.1:{server.server_port}", []
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


class Gate:
    """Holds up the threads that pass it, until it is opened."""

    def __init__(self):
        self.reached, self.opened = threading.Event(), threading.Event()

    def wait(self):
        self.reached.set()
        self.opened.wait(PATIENCE)


def abandon_a_serial(url, gate, way):
    """Gives up on a call that is at the gate, and lets its request finish. Returns its error."""

    async def main():
        client = leafd.Client([url, url], timeout=PATIENCE if way == "cancelled" else 1)
        call = asyncio.ensure_future(client.serial_async("receipt"))
        assert await asyncio.to_thread(gate.reached.wait, PATIENCE)
        if way == "cancelled":
            call.cancel()
        return (await asyncio.gather(call, return_exceptions=True))[0]

    earlier_threads = set(threading.enumerate())
    error = asyncio.run(main())
    gate.opened.set()
    for thread in set(threading.enumerate()) - earlier_threads:
        thread.join()
    assert isinstance(error, asyncio.CancelledError if way == "cancelled" else leafd.Unreachable)
    return error


@pytest.mark.parametrize("way", ["cancelled", "timed out"])
def test_an_abandoned_serial_is_not_sent_again(stub, way):
    gate = Gate()
    stub.answer = gate.wait
    error = abandon_a_serial(stub.url, gate, way)
    assert len(stub.targets) == 1
    assert way == "cancelled" or error.detail.endswith("so the request was not sent again")


@pytest.mark.parametrize("way", ["cancelled", "timed out"])
def test_a_serial_that_is_abandoned_before_it_has_a_connection_is_not_sent(stub, monkeypatch, way):
    gate, look_up = Gate(), socket.getaddrinfo
    monkeypatch.setattr(socket, "getaddrinfo", lambda *query: gate.wait() or look_up(*query))
    stub.answer = lambda: {"ids": ["R1"]}
    assert "may have been issued" not in str(abandon_a_serial(stub.url, gate, way))
    leafd.Client(stub.url).serial("last")  # The stub serves its connections in order.
    assert stub.targets == ["/api/serial/get/last?format=json"]


def test_no_code_is_taken_from_a_reply_that_repeats_one(stub):
    replies = iter([["A"], ["B", "B"], ["C", "D"]])
    stub.answer = lambda: {"ids": next(replies), "keep_seconds": 60}
    client = leafd.Client(stub.url)
    assert [client.code("coupon") for _ in range(3)] == ["A", "C", "D"]


def test_a_tag_never_gets_the_buffered_codes_of_its_namesake(node):
    client = leafd.Client(node.url)
    assert len({client.code("coupon") for _ in range(100)}) == 100
    with pytest.raises(leafd.Forbidden):
        client.next("coupon")


@pytest.mark.parametrize("key", ["", 0, 81, b"order-81"])
def test_a_bad_key_never_means_no_key(key):
    with pytest.raises(ValueError, match="key"):
        FakeClient().serial("invoice", key=key)


@pytest.mark.parametrize("series", ["", 0, b"MH"])
def test_a_bad_series_never_means_no_series(series):
    with pytest.raises(ValueError, match="series"):
        FakeClient().serial("bill", series=series)


@pytest.mark.parametrize("date", ["", 0, "20210304", "2021-02-30", datetime.datetime(2021, 3, 4)])
def test_a_date_must_be_a_day(date):
    with pytest.raises(ValueError, match="a date must"):
        FakeClient().serial("bill", date=date)


def test_a_retry_has_the_same_series_and_date(stub):
    replies = iter([None, {"ids": ["B1"]}])
    stub.answer = lambda: next(replies)
    client = leafd.Client(stub.url)
    assert client.serial("bill", key="a", series="MH", date=datetime.date(2021, 3, 4)) == "B1"
    assert stub.targets == ["/api/serial/get/bill?format=json&key=a&series=MH&date=2021-03-04"] * 2


def test_the_fake_counts_each_series_by_itself():
    fake = FakeClient()
    serials = [fake.serial("bill", series=series) for series in ("MH", None, "MH")]
    assert serials == ["bill-MH-000000001", "bill-000000001", "bill-MH-000000002"]


def test_the_fake_is_a_client_that_needs_no_socket_and_can_be_copied(monkeypatch):
    monkeypatch.delattr(socket, "socket")
    fake = FakeClient()
    assert isinstance(fake, leafd.Client)
    assert [each.next("order") for each in (fake, copy.deepcopy(fake), fake)] == [1, 2, 3]
    assert pickle.loads(pickle.dumps(fake)).next("order") == 4
