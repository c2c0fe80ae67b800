"""What is particular to the Python client. The conformance suite covers the rest."""

import asyncio
import ctypes
import os
import pathlib
import pickle
import re
import signal
import subprocess
import sys
import threading
import types

import pytest

import leafd

MANUAL = pathlib.Path(__file__).parents[3] / "docs/callers.md"


@pytest.fixture
def node(tmp_path):
    flags = ["--listen=127.0.0.1:0", f"--state-dir={tmp_path}", "--set=segment.auto_create=true"]
    command = [os.environ["TEST_LEAFD"], *flags]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        process.url = next(line.split()[-1] for line in process.stderr if "listening on" in line)
        yield process
        process.kill()


def recipe(word, url):
    """Runs the example of the manual that mentions the word, as a module."""
    examples = re.findall(r"```python\n(.*?)```", MANUAL.read_text(), re.DOTALL)
    (source,) = [example for example in examples if word in example]
    module = sys.modules["shop.models"] = types.ModuleType("shop.models")
    exec(re.sub(r"http://[^\"]+", url, source), module.__dict__)
    return module


def test_a_fork_that_runs_no_hook_drops_the_buffer(node):
    client = leafd.Client(node.url)
    client.take("order", 100)
    client.take("order", 100)  # This leaves IDs in the buffer.
    client.next("order")
    # Without its own hook, the interpreter can hang in a child that was forked beside a thread.
    while len(os.listdir("/proc/self/task")) > 1:
        os.sched_yield()
    reading, writing = os.pipe()
    child = ctypes.PyDLL(None).fork()
    if child == 0:
        try:
            os.write(writing, str(client.next("order")).encode())
        finally:
            os._exit(0)
    os.close(writing)
    from_child = int(os.read(reading, 100))
    os.waitpid(child, 0)
    assert from_child not in client.take("order", 1000)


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


def test_a_crowd_of_first_calls_needs_few_threads(node):
    async def main():
        client = leafd.Client(node.url, timeout=60)
        node.send_signal(signal.SIGSTOP)
        crowd = asyncio.gather(*(client.next_async("order") for _ in range(500)))
        await asyncio.wait([crowd], timeout=0.1)
        threads = threading.active_count()
        node.send_signal(signal.SIGCONT)
        assert len(set(await crowd)) == 500
        assert threads < 50

    asyncio.run(main())


@pytest.mark.parametrize(
    "nodes, token",
    [([], None), ("a:8080", None), ("http://me:s3cret@a", None), ("http://a", "s3cret\nX: y")],
)
def test_bad_arguments_are_refused_without_showing_a_secret(nodes, token):
    with pytest.raises(ValueError) as refusal:
        leafd.Client(nodes, token)
    assert "s3cret" not in str(refusal.value)


def test_an_error_survives_the_way_to_another_process():
    error = pickle.loads(pickle.dumps(leafd.Error("exhausted", "none left", 409)))
    assert (error.code, error.detail, error.status) == ("exhausted", "none left", 409)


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
