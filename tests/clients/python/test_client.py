"""What is particular to the Python client. The conformance suite covers the rest."""

import asyncio
import http.client
import os
import pathlib
import pickle
import re
import signal
import socket
import sys
import threading
import types

import pytest

import leafd
from leafd._errors import make_error
from leafd._exchange import Exchange

MANUAL = pathlib.Path(__file__).parents[3] / "docs/callers.md"


def recipe(word, url):
    """Runs the example of the manual that mentions the word, as a module."""
    examples = re.findall(r"```python\n(.*?)```", MANUAL.read_text(), re.DOTALL)
    (source,) = [example for example in examples if word in example]
    module = sys.modules["shop.models"] = types.ModuleType("shop.models")
    exec(re.sub(r"http://[^\"]+", url, source), module.__dict__)
    return module


def test_the_event_loop_runs_while_a_call_waits(node):
    async def main():
        client = leafd.Client(node.url, timeout=60)
        node.send_signal(signal.SIGSTOP)
        waiting = asyncio.ensure_future(client.next_async("order"))
        given_up = asyncio.ensure_future(client.next_async("order"))
        await asyncio.wait([waiting], timeout=0.1)
        assert not waiting.done()
        given_up.cancel()
        node.send_signal(signal.SIGCONT)
        assert await waiting in (1, 2)

    asyncio.run(main())


@pytest.mark.parametrize("call", [("next", "order"), ("code", "coupon"), ("snowflake",)])
def test_a_crowd_of_first_calls_needs_few_threads(node, call):
    async def main():
        client = leafd.Client(node.url, timeout=60)
        node.send_signal(signal.SIGSTOP)
        draw = getattr(client, call[0] + "_async")
        crowd = asyncio.gather(*(draw(*call[1:]) for _ in range(500)))
        await asyncio.wait([crowd], timeout=0.1)
        threads = threading.active_count()
        node.send_signal(signal.SIGCONT)
        assert len(set(await crowd)) == 500
        assert threads < 50

    asyncio.run(main())


def test_a_prefetch_from_a_node_that_hangs_holds_up_no_call(node):
    client = leafd.Client(node.url, timeout=3000)
    client.take("order", 100)
    client.take("order", 100)  # This leaves 100 IDs in the buffer.
    node.send_signal(signal.SIGSTOP)
    assert [client.next("order") for _ in range(100)] == list(range(201, 301))
    node.send_signal(signal.SIGCONT)
    assert client.next("order") == 301


@pytest.mark.parametrize(
    "rest",
    [b"Content-Length: 2\r\n\r\n{}", b"Transfer-Encoding: chunked\r\n\r\n2\r\n{}\r\n0\r\n\r\n"],
)
def test_a_reply_may_arrive_byte_by_byte_between_looks(rest):
    connection = http.client.HTTPConnection("127.0.0.1")
    connection.sock, server = socket.socketpair()
    with server, connection.sock:
        for _ in range(2):
            exchange = Exchange(connection, seconds=3000)
            exchange.send("/", {}, waits=False)
            for byte in b"HTTP/1.1 200 OK\r\n" + rest:
                assert exchange.receive(waits=False) is None
                server.send(bytes([byte]))
            assert exchange.receive(waits=False) == (200, "", b"{}")


def test_a_request_runs_once_if_its_thread_starts_with_an_error(node, monkeypatch):
    start = threading.Thread.start

    def interrupted_start(thread):
        start(thread)
        raise RuntimeError("release unlocked lock")  # A signal's exception can turn into this.

    monkeypatch.setattr(threading.Thread, "start", interrupted_start)
    client = leafd.Client(node.url)
    assert [client.next("order") for _ in range(1000)] == list(range(1, 1001))


def test_quiet_tags_hold_no_connection_each(node):
    client = leafd.Client(node.url)
    files_before = len(os.listdir("/proc/self/fd"))
    for tag in range(50):
        for count in (2, 2, 1):  # The last call sends a prefetch.
            client.take(f"tag{tag}", count)
    assert len(os.listdir("/proc/self/fd")) < files_before + 25
    client.close()
    assert len(os.listdir("/proc/self/fd")) <= files_before
    assert len(set(client.take("tag49", 100))) == 100


def test_a_call_ends_at_its_deadline_while_the_lookup_of_a_name_hangs(monkeypatch):
    release = threading.Event()
    monkeypatch.setattr(socket, "getaddrinfo", lambda *arguments: release.wait() and [])
    with pytest.raises(leafd.Error, match="unreachable"):
        leafd.Client("http://127.0.0.1:1", timeout=0.05).next("order")
    release.set()


@pytest.mark.parametrize(
    "nodes, token",
    [([], None), ("a:8080", None), ("http://me:s3cret@a", None), ("http://a", "s3cret\nX: y")],
)
def test_bad_arguments_are_refused_without_showing_a_secret(nodes, token):
    with pytest.raises(ValueError) as refusal:
        leafd.Client(nodes, token)
    assert "s3cret" not in str(refusal.value)


@pytest.mark.parametrize("code, kind", [("exhausted", leafd.Exhausted), ("later", leafd.Error)])
def test_an_error_survives_the_way_to_another_process(code, kind):
    error = pickle.loads(pickle.dumps(make_error(code, "none left", 409)))
    assert (type(error), error.code, error.detail, error.status) == (kind, code, "none left", 409)


def test_the_django_recipe(node):
    import django
    from django.conf import settings
    from django.db import connection
    from django.db.migrations.writer import MigrationWriter

    database = {"ENGINE": "django.db.backends.sqlite3", "NAME": ":memory:"}
    package = sys.modules["shop"] = types.ModuleType("shop")
    package.__path__ = [str(MANUAL.parent)]
    package.__spec__ = None
    settings.configure(DATABASES={"default": database}, INSTALLED_APPS=["shop"])
    django.setup()
    leafd.Client(node.url).take("order", 500)  # So that the keys differ from SQLite's own.
    order = recipe("django", node.url).Order
    with connection.schema_editor() as editor:
        editor.create_model(order)

    order.objects.create()
    order.objects.bulk_create([order(), order()])
    assert list(order.objects.values_list("id", flat=True)) == [501, 502, 503]
    in_migration, _ = MigrationWriter.serialize(order._meta.pk)
    assert "default=shop.models.next_order_id" in in_migration


def test_the_sqlalchemy_recipe(node):
    import sqlalchemy.orm

    leafd.Client(node.url).take("order", 500)
    shop = recipe("sqlalchemy", node.url)
    engine = sqlalchemy.create_engine("sqlite://")
    shop.Base.metadata.create_all(engine)
    with sqlalchemy.orm.Session(engine) as session:
        session.add_all([shop.Order(), shop.Order()])
        session.commit()
        assert [order.id for order in session.query(shop.Order)] == [501, 502]
