"""The Python client across forks and copies, and where no thread can be started."""

import contextlib
import copy
import json
import os
import pickle
import signal
import socket
import ssl
import subprocess
import sys
import textwrap

import pytest

import leafd

PATIENCE = 30  # In seconds.
PYTHON_3_12 = os.environ.get("TEST_PYTHON_3_12")

PRELUDE = """
import asyncio, atexit, ctypes, json, mmap, multiprocessing, os, threading
import leafd

client = leafd.Client(os.environ["NODE_URL"])

method, name = "next", "order"

def draw(count):
    return [getattr(client, method)(name) for _ in range(count)]

def report(ids):
    os.write(1, json.dumps(ids).encode() + b"\\n")
"""


@contextlib.contextmanager
def started(command, node, **options):
    """Runs the command, and at the end kills it together with any child that hangs."""
    environment = {**os.environ, "NODE_URL": node.url}
    with subprocess.Popen(
        command, env=environment, stdout=subprocess.PIPE, start_new_session=True, **options
    ) as process:
        try:
            yield process
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def reported_ids(node, *parts, python=sys.executable):
    program = PRELUDE + "\n".join(map(textwrap.dedent, parts))
    with started([python, "-B", "-c", program], node) as process:
        output, _ = process.communicate(timeout=PATIENCE)
    return [each for line in output.splitlines() for each in json.loads(line)]


def assert_different(ids, count):
    assert (len(ids), len(set(ids))) == (count, count)


# After one draw the buffer is empty. The third sends a prefetch, and after many the buffer is full.
@pytest.mark.parametrize(
    "draws, flags",
    [(1, []), (3, ["--master"]), (1000, ["--master", "--enable-threads"])],
    ids=["no master", "master", "threads"],
)
def test_uwsgi_workers_draw_after_the_application_drew_at_import(node, tmp_path, draws, flags):
    workers = 10
    application = f"""
        at_import = draw({draws})

        def application(environment, start_response):
            start_response("200 OK", [])
            return [json.dumps([at_import, draw(100)]).encode()]
        """
    (tmp_path / "shop.py").write_text(PRELUDE + textwrap.dedent(application))
    with contextlib.ExitStack() as stack:
        listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        command = ["uwsgi_python3", f"--http-socket=fd://{listener.fileno()}", *flags]
        command += [f"--processes={workers}", f"--socket-timeout={PATIENCE}", "--wsgi-file=shop.py"]
        stack.enter_context(started(command, node, cwd=tmp_path, pass_fds=[listener.fileno()]))
        wires = [
            stack.enter_context(socket.create_connection(listener.getsockname(), PATIENCE / 2))
            for _ in range(workers)
        ]
        ids = []
        # Each connection occupies a worker, so the last one is served only if all of them run.
        for wire in reversed(wires):
            wire.sendall(b"GET / HTTP/1.0\r\n\r\n")
            with wire.makefile() as reply:
                at_import, in_worker = json.loads(reply.read().splitlines()[-1])
            ids += in_worker
    assert_different(at_import + ids, draws + workers * 100)


SCHEMES = {"segment": "", "code": 'method, name = "code", "coupon"'}
BARE_FORK = "fork = ctypes.PyDLL(None).fork"
FORKS = {
    "os.fork": "fork = os.fork",
    "bare": BARE_FORK,
    "bare, after an async call": f"""
        {BARE_FORK}
        def draw(count):
            return [asyncio.run(getattr(client, method + "_async")(name)) for _ in range(count)]
        """,
    "bare, and the child has the same process id": f"""
        {BARE_FORK}
        leafd._client.getpid = lambda: 1
        client = leafd.Client(os.environ["NODE_URL"])
        """,
    "bare, under an emulator that ignores madvise": f"""
        {BARE_FORK}
        mmap.mmap = type("Emulated", (mmap.mmap,), dict(madvise=lambda *arguments: None))
        client = leafd.Client(os.environ["NODE_URL"])
        """,
}


@pytest.mark.parametrize("way", FORKS)
@pytest.mark.parametrize("scheme", SCHEMES)
def test_a_child_may_be_forked_right_after_any_draw(node, way, scheme):
    program = """
        for _ in range(20):
            ids = draw(1)
            # Beside another thread, the child would hang only now and then.
            assert threading.active_count() == 1
            if fork() == 0:
                report(draw(5))
                os._exit(0)
            os.wait()
            report(ids)
        report(draw(200))
        """
    assert_different(reported_ids(node, SCHEMES[scheme], FORKS[way], program), 20 * 6 + 200)


@pytest.mark.parametrize("method", ["fork", "forkserver", "spawn"])
@pytest.mark.parametrize("scheme", SCHEMES)
def test_multiprocessing_passes_a_client_to_its_workers(node, method, scheme):
    program = f"""
        report(draw(10))
        with multiprocessing.get_context("{method}").Pool(1) as pool:
            report(pool.map(getattr(client, method), [name] * 10))
        report(draw(100))
        """
    assert_different(reported_ids(node, SCHEMES[scheme], program), 120)


def through_pickle(client):
    return pickle.loads(pickle.dumps(client))


@pytest.mark.parametrize("duplicate", [through_pickle, copy.copy, copy.deepcopy])
def test_a_copy_has_the_settings_and_empty_buffers(node, duplicate):
    client = leafd.Client([node.url], "s3same", timeout=7)
    ids = client.take("order", 100) + client.take("order", 100)  # This leaves 201 to 300 buffered.
    twin = duplicate(client)
    assert twin.next("order") == 301
    assert twin._nodes._headers == {"Authorization": "Bearer s3same"}
    assert twin._timeout == 7
    for each in (client, twin, duplicate(twin)):
        ids += each.take("order", 200)
    assert_different(ids + [301], 801)


@pytest.mark.parametrize("duplicate", [through_pickle, copy.copy, copy.deepcopy])
def test_a_copy_has_none_of_the_buffered_codes(node, duplicate):
    client = leafd.Client(node.url)
    codes = [client.code("coupon") for _ in range(100)]
    twin = duplicate(client)
    codes += [twin.code("coupon"), client.code("coupon")]
    assert client.decode("coupon", codes[-2]) > client.decode("coupon", codes[-1]) == 101
    for each in (client, twin, duplicate(twin)):
        codes += [each.code("coupon") for _ in range(200)]
    assert_different(codes, 702)


def test_a_copy_never_loses_its_ssl_context():
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    client = leafd.Client("https://127.0.0.1:1", ssl_context=context)
    for twin in (copy.copy(client), copy.deepcopy(client)):
        assert twin._nodes._nodes[0].ssl_context is context
    with pytest.raises(TypeError, match="SSLContext"):
        pickle.dumps(client)


WITHOUT_THREADS = {
    "in an atexit handler": "atexit.register(lambda: report(draw(100)))",
    "in an atexit handler, async": """
        atexit.register(lambda: report(asyncio.run(client.take_async("order", 100))))
        """,
    "in a thread that outlives the main one": """
        def outlive():
            threading.main_thread().join()
            report(draw(100))
        threading.Thread(target=outlive).start()
        """,
    "in a destructor at the very end": """
        class Last:
            def __del__(self):
                report(draw(100))
        last = Last()
        """,
    "when the system refuses threads": """
        threading.stack_size(2**60)
        report(draw(100))
        """,
}

NEEDS_3_12 = pytest.mark.skipif(not PYTHON_3_12, reason="set TEST_PYTHON_3_12 to Python 3.12")


@pytest.mark.parametrize("place", WITHOUT_THREADS)
@pytest.mark.parametrize(
    "python",
    [sys.executable, pytest.param(PYTHON_3_12, marks=NEEDS_3_12)],
    ids=["own", "3.12"],
)
def test_a_call_needs_no_new_thread(node, python, place):
    assert reported_ids(node, WITHOUT_THREADS[place], python=python) == list(range(1, 101))
