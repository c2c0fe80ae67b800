"""Draws unique IDs from leafd, and keeps ranges of them in memory between requests."""

from ._client import Client
from ._reply import Error

__all__ = ["Client", "Error"]
