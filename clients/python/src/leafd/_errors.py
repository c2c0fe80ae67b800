"""The errors that a call can raise, with one class for each of leafd's codes."""

from __future__ import annotations


class Error(Exception):
    """A call failed. Each code has a subclass, unless it comes from a later release of leafd.

    `code` and `detail` are those of the node's reply, and `status` is its HTTP status. If no node
    gave such a reply, `code` is "unreachable" or "bad_reply". `status` is 0 without any reply.
    """

    def __init__(self, code: str, detail: str, status: int = 0) -> None:
        super().__init__(code, detail, status)
        self.code = code
        self.detail = detail
        self.status = status

    def __str__(self) -> str:
        return f"{self.code}: {self.detail}"

    @property
    def is_from_node(self) -> bool:
        """Whether leafd gave this error, and not a proxy or the network."""
        return self.code not in ("unreachable", "bad_reply")

    @property
    def is_refusal(self) -> bool:
        """Whether the same request would fail again, on any node."""
        return self.is_from_node and 400 <= self.status < 500


class BadRequest(Error):
    """The request is malformed or beyond a limit, or a code is mistyped."""


class Unauthorized(Error):
    """The client lacks a valid token."""


class Forbidden(Error):
    """The token does not allow the call, or the tag is kept for codes."""


class NotFound(Error):
    """The node has no such route."""


class Disabled(Error):
    """The scheme is off, or lacks its store."""


class UnknownTag(Error):
    """The name does not exist."""


class Exhausted(Error):
    """Too few IDs are left."""


class BadTagRow(Error):
    """The tag's row or options are invalid."""


class StoreBehind(Error):
    """The counter is stopped, because its store has lost writes."""


class LayoutMismatch(Error):
    """The node's layout, format or key conflicts with a recorded one."""


class ClockBehind(Error):
    """A clock has gone back, or clocks disagree."""


class LeaseLost(Error):
    """The node has no lease on a worker id."""


class Overloaded(Error):
    """Callers want more than the node, layout or format allows."""


class StoreUnavailable(Error):
    """The node cannot use its store for now."""


class Unreachable(Error):
    """No node answered."""


class BadReply(Error):
    """The reply was not leafd's, and may have come from a proxy."""


_CLASSES: dict[str, type[Error]] = {
    "bad_request": BadRequest,
    "unauthorized": Unauthorized,
    "forbidden": Forbidden,
    "not_found": NotFound,
    "disabled": Disabled,
    "unknown_tag": UnknownTag,
    "exhausted": Exhausted,
    "bad_tag_row": BadTagRow,
    "store_behind": StoreBehind,
    "layout_mismatch": LayoutMismatch,
    "clock_behind": ClockBehind,
    "lease_lost": LeaseLost,
    "overloaded": Overloaded,
    "store_unavailable": StoreUnavailable,
    "unreachable": Unreachable,
    "bad_reply": BadReply,
}


def make_error(code: str, detail: str, status: int = 0) -> Error:
    """Returns an error of the class that belongs to the code."""
    return _CLASSES.get(code, Error)(code, detail, status)
