"""Draws unique IDs, codes and serials from leafd."""

from ._client import Client
from ._errors import (
    BadReply,
    BadRequest,
    BadTagRow,
    ClockBehind,
    Disabled,
    Error,
    Exhausted,
    Forbidden,
    LayoutMismatch,
    LeaseLost,
    NotFound,
    Overloaded,
    StoreBehind,
    StoreUnavailable,
    Unauthorized,
    UnknownTag,
    Unreachable,
)

__all__ = [
    "BadReply",
    "BadRequest",
    "BadTagRow",
    "Client",
    "ClockBehind",
    "Disabled",
    "Error",
    "Exhausted",
    "Forbidden",
    "LayoutMismatch",
    "LeaseLost",
    "NotFound",
    "Overloaded",
    "StoreBehind",
    "StoreUnavailable",
    "Unauthorized",
    "UnknownTag",
    "Unreachable",
]
