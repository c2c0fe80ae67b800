"""Runs the Python client for the conformance suite. tests/clients/driver.h has the protocol."""

import array
import asyncio
import concurrent.futures
import multiprocessing
import re
import ssl
import sys

import leafd
import leafd.testing

language, urls, timeout_ms, token, ca_file = sys.argv[1:]
uses_asyncio = language == "python-asyncio"
if urls == "fake":
    client = leafd.testing.FakeClient()
else:
    client = leafd.Client(
        urls.split(","),
        token,
        timeout=int(timeout_ms) / 1000,
        ssl_context=ssl.create_default_context(cafile=ca_file) if ca_file else None,
    )


def call(method, *arguments, **options):
    if uses_asyncio:
        return asyncio.run(getattr(client, method + "_async")(*arguments, **options))
    return getattr(client, method)(*arguments, **options)


def call_in_threads(method, name, threads, each):
    def draw(_):
        return [getattr(client, method)(name) for _ in range(each)]

    async def draw_async():
        return [await getattr(client, method + "_async")(name) for _ in range(each)]

    async def gather():
        return await asyncio.gather(*(draw_async() for _ in range(threads)))

    if uses_asyncio:
        return sum(asyncio.run(gather()), [])
    with concurrent.futures.ThreadPoolExecutor(threads) as pool:
        return sum(pool.map(draw, range(threads)), [])


def draw_to_file(tag, threads, each, path):
    half = ("next", tag, int(threads) // 2, int(each))
    with multiprocessing.get_context("fork").Pool(1) as child, open(path, "wb") as file:
        from_child = child.apply_async(call_in_threads, half)
        file.write(array.array("q", call_in_threads(*half) + from_child.get()))


def unhex(word):
    return bytes.fromhex(word).decode()


def run(command, *words):
    if command == "fail":
        client.recover() if words[0] == "none" else client.fail_with(words[0])
        return ["ok"]
    if command == "snowflake":
        return ["ok", call("snowflake")]
    name, *rest = unhex(words[0]), *words[1:]
    if command in ("next", "decode"):
        return ["ok", call(command, name, *map(unhex, rest))]
    if command == "take":
        return ["ok", *call("take", name, int(rest[0]))]
    if command == "codes":
        return ["text", *call_in_threads("code", name, *map(int, rest))]
    if command == "serial":
        return ["text", call("serial", name, key=unhex(rest[0]) if rest else None)]
    if command == "serial-of":
        key, series, date = (None if word == "-" else word for word in rest)
        key, series = key and unhex(key), series and unhex(series)
        return ["text", call("serial", name, key=key, series=series, date=date)]
    draw_to_file(name, *rest)
    return ["ok"]


def code_by_class(error):
    if type(error) is leafd.Error:
        return "other"
    return re.sub("(?<=.)(?=[A-Z])", "_", type(error).__name__).lower()


sys.stdout.reconfigure(encoding="utf-8")
for line in sys.stdin:
    try:
        print(" ".join(map(str, run(*line.rstrip("\n").split(" ", 4)))), flush=True)
    except leafd.Error as error:
        print(f"error {code_by_class(error)} {error.detail}", flush=True)
