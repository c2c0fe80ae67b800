"""What each scheme asks a node, how it reads the reply, and whether it may ask twice."""

from __future__ import annotations

import contextlib
import datetime
import threading
from typing import Any, Generic, TypeVar
from urllib.parse import quote, urlencode

from ._errors import Error, make_error
from ._reply import Grant, read_codes, read_integer, read_ranges, read_texts

Id = TypeVar("Id")

MAY_HAVE_BEEN_ISSUED = "; the serial may have been issued, so the request was not sent again"


class Request(Generic[Id]):
    """What one call wants. Unless a subclass says otherwise, it may be sent any number of times."""

    route: str
    largest_count = 1

    def __init__(self, name: str) -> None:
        if not isinstance(name, str):
            raise ValueError("a tag or name must be a str")
        self.name = name

    def target(self, count: int) -> str:
        query = urlencode(self.parameters(count), quote_via=quote)
        return f"/api/{self.route}/{quote(self.name, safe='')}?{query}"

    def parameters(self, count: int) -> dict[str, object]:
        return {"format": "json"}

    def read(self, document: Any, count: int) -> Grant:
        raise NotImplementedError

    def may_be_sent(self) -> bool:
        return True

    def claim_sending(self) -> bool:
        """Comes right before the first byte is sent, and tells whether that may happen."""
        return True

    def withdraw(self) -> None:
        """Says that the caller waits no longer."""

    def give_up(self, failure: Error) -> Error:
        """Withdraws the request, and returns the error that the caller should see."""
        return failure


class SegmentIds(Request[int]):
    route = "segment/get"
    largest_count = 1_000_000

    def parameters(self, count: int) -> dict[str, object]:
        return {"format": "ranges", "count": count}

    def read(self, document: Any, count: int) -> Grant:
        return read_ranges(document, count)


class Snowflake(Request[int]):
    route = "snowflake/get"

    def __init__(self) -> None:
        super().__init__("id")  # The route needs a name, which has no effect on the ID.

    def read(self, document: Any, count: int) -> Grant:
        return Grant([[read_integer(text) for text in read_texts(document, count)]])


class Codes(Request[str]):
    route = "code/get"
    largest_count = 10_000

    def parameters(self, count: int) -> dict[str, object]:
        return {"format": "json", "count": count}

    def read(self, document: Any, count: int) -> Grant:
        return read_codes(document, count)


class Decoding(Request[int]):
    route = "code/decode"

    def __init__(self, name: str, text: str) -> None:
        if not isinstance(text, str):
            raise ValueError("a code must be a str")
        super().__init__(name)
        self.text = text

    def parameters(self, count: int) -> dict[str, object]:
        return {"code": self.text}

    def read(self, document: Any, count: int) -> Grant:
        return Grant([[read_integer(document["id"])]])


class Serial(Request[str]):
    """Without a key, each arrival uses up a number. So it is sent once, and only for a caller."""

    route = "serial/get"

    def __init__(
        self, name: str, key: str | None, series: str | None, date: datetime.date | str | None
    ) -> None:
        for what, text in ("key", key), ("series", series):
            if text is not None and not (isinstance(text, str) and text):
                raise ValueError(f"a {what} must be a str that is not empty")
        super().__init__(name)
        self.key = key
        self.series = series
        self.date = None if date is None else _iso_day(date)
        # The thread that sends and the caller who gives up race for this. Neither releases it.
        self._only_chance = threading.Lock()

    def parameters(self, count: int) -> dict[str, object]:
        options = {"format": "json", "key": self.key, "series": self.series, "date": self.date}
        return {option: value for option, value in options.items() if value is not None}

    def read(self, document: Any, count: int) -> Grant:
        return Grant([read_texts(document, count)])

    def may_be_sent(self) -> bool:
        return not self._only_chance.locked()

    def claim_sending(self) -> bool:
        return self.key is not None or self._only_chance.acquire(blocking=False)

    def withdraw(self) -> None:
        self.claim_sending()

    def give_up(self, failure: Error) -> Error:
        if self.claim_sending():
            return failure
        return make_error(failure.code, failure.detail + MAY_HAVE_BEEN_ISSUED, failure.status)


def _iso_day(date: object) -> str:
    if isinstance(date, datetime.datetime):
        raise ValueError("a date must not be a datetime, whose day depends on a time zone")
    if isinstance(date, datetime.date):
        return date.isoformat()
    with contextlib.suppress(ValueError):
        # From Python 3.11 on, the parser also takes forms that a node does not.
        if isinstance(date, str) and datetime.date.fromisoformat(date).isoformat() == date:
            return date
    raise ValueError("a date must be a datetime.date, or a str that gives a day as YYYY-MM-DD")
