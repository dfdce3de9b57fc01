"""Allotter, a cluster scheduling engine: start an `Engine`, or `replay` a trace of jobs."""

from ._native import (
    Ask,
    ConfigError,
    Engine,
    Error,
    Event,
    InboxFullError,
    Reason,
    RefusedError,
    UnknownIdError,
)
from ._replay import Replay, replay

__all__ = [
    "Ask",
    "ConfigError",
    "Engine",
    "Error",
    "Event",
    "InboxFullError",
    "Reason",
    "RefusedError",
    "Replay",
    "UnknownIdError",
    "replay",
]
