"""Reads a node's replies."""

from __future__ import annotations

import json
import math
import re
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from ._errors import make_error

HIGHEST_ID = 2**63 - 1


class Grant(NamedTuple):
    """The IDs of one reply, and how long they may be kept. A node of version 0.1.0 does not say."""

    batches: Sequence[Sequence[Any]]  # Each is a range of integers, or a list.
    keep_seconds: int = 0


def read_reply(status: int, body: bytes, count: int, read: Callable[[Any, int], Grant]) -> Grant:
    """Returns the `count` IDs of a reply, or raises the error that it holds."""
    try:
        document = json.loads(body)
        if status == 200:
            return read(document, count)
        # Anything less than this may come from a proxy, and the client then tries the next node.
        if document["status"] != status:
            raise ValueError("the document is not about this reply")
        error = make_error(_typed(document["code"], str), _typed(document["detail"], str), status)
    except (ValueError, TypeError, KeyError, RecursionError):
        error = make_error("bad_reply", f"the reply with status {status} is not leafd's", status)
    raise error


def read_ranges(document: Any, count: int) -> Grant:
    ranges = []
    for item in _typed(document["ranges"], list):
        first = read_integer(item["first"])
        length, stride = _typed(item["count"], int), _typed(item["stride"], int)
        last = first + (length - 1) * stride
        if not (0 < length <= count and stride > 0 and last <= HIGHEST_ID):
            raise ValueError("a range is impossible")
        ranges.append(range(first, last + 1, stride))
    # With several ticket servers, IDs rise per server. The remainder tells the servers apart.
    common_stride = math.gcd(*(ids.step for ids in ranges))
    last_by_remainder: dict[int, int] = {}
    for ids in ranges:
        if ids[0] <= last_by_remainder.get(ids[0] % common_stride, -1):
            raise ValueError("ranges overlap")
        last_by_remainder[ids[0] % common_stride] = ids[-1]
    if sum(map(len, ranges)) != count:
        raise ValueError("the number of IDs is wrong")
    return Grant(ranges, _read_keep_seconds(document))


def read_codes(document: Any, count: int) -> Grant:
    return Grant([read_texts(document, count)], _read_keep_seconds(document))


def read_texts(document: Any, count: int) -> list[str]:
    texts = [_typed(text, str) for text in _typed(document["ids"], list)]
    if not (len(texts) == len(set(texts)) == count and all(texts)):
        raise ValueError("IDs are missing, repeated or too many")
    return texts


def read_integer(text: Any) -> int:
    if not re.fullmatch("[0-9]{1,19}", text) or int(text) > HIGHEST_ID:
        raise ValueError("an ID is impossible")
    return int(text)


def _read_keep_seconds(document: Any) -> int:
    keep_seconds: int = _typed(document.get("keep_seconds", 0), int)
    if not 0 <= keep_seconds < 2**31:
        raise ValueError("keep_seconds is impossible")
    return keep_seconds


def _typed(value: Any, kind: type) -> Any:
    if type(value) is not kind:
        raise TypeError(f"a value is no {kind.__name__}")
    return value
