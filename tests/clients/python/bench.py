"""bench.py URL TAG: prints nanoseconds per ID, for each way to draw. See scripts/bench.sh."""

import http.client
import itertools
import sys
import time

import leafd

url, tag = sys.argv[1:]
client = leafd.Client(url)
counter = itertools.count()
connection = http.client.HTTPConnection(url.removeprefix("http://"))


def bare(count):
    for _ in range(count):
        next(counter)


def buffered(count):
    for _ in range(count):
        client.next(tag)


def one_request_each(count):
    for _ in range(count):
        connection.request("GET", "/api/segment/get/" + tag)
        int(connection.getresponse().read())


buffered(2_000_000)
for work, count in ((bare, 3_000_000), (buffered, 3_000_000), (one_request_each, 5000)):
    began = time.perf_counter_ns()
    work(count)
    print(work.__name__, (time.perf_counter_ns() - began) / count)
