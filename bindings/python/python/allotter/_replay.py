"""`allotter replay` as a function."""

import json
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, field
from os import PathLike, fspath
from typing import Any

from . import _native


@dataclass(frozen=True)
class Replay:
    """The result of a replay."""

    summary: dict[str, Any] = field(repr=False)
    """What `allotter replay --json` prints."""
    jobs: list[dict[str, Any]] = field(repr=False)
    """The rows of `--jobs-out`, as `pandas.DataFrame` and `polars.DataFrame` take them."""


def _arguments(name: str, value: object) -> list[str]:
    option = "--" + name.replace("_", "-")
    if value is None or isinstance(value, bool):
        return [option] if value else []
    if isinstance(value, Mapping):
        pairs = [f"{key}={it}" for key, it in value.items()]
        value = ",".join(pairs) if name in ("queues", "node_size") else pairs
    if isinstance(value, list | tuple):
        return [argument for it in value for argument in _arguments(name, it)]
    return [f"{option}={fspath(value) if isinstance(value, PathLike) else value}"]


def replay(
    trace: str | PathLike[str],
    *,
    config: str | PathLike[str] | None = None,
    nodes: int | str | PathLike[str] | None = None,
    **options: object,
) -> Replay:
    """Simulates a cluster that runs a trace of jobs. Other threads run meanwhile.

    The keywords are the options of `allotter replay`, with `_` for `-`: `keep_queues=True`,
    `site=["yarn-site.xml"]`, `node_size={"memory-mb": 65536, "vcores": 32}`.
    """
    given = {"config": config, "nodes": nodes, **options}
    arguments = [it for name, value in given.items() for it in _arguments(name, value)]
    result = json.loads(_native.replay([*arguments, "--", fspath(trace)]))
    for warning in result["warnings"]:
        warnings.warn(warning, stacklevel=2)
    return Replay(result["summary"], result["jobs"])
