"""`churn` through Python, as `bindings/measure` runs it: one shard, 10,000 nodes, and
10,000 apps that each keep 64 containers asked for. A step releases a node's 8 oldest,
passes, and asks again for what was granted.

Usage: churn.py CONFIG NODES SECONDS. It prints the grants of the first sweep, and then the grants
a second.
"""

import sys
import time
from pathlib import Path

from allotter import Ask, Engine

SIZES = ["1 GB, 1 core", "2 GB, 4 cores", "4 GB, 2 cores", "8 GB, 2 cores"]


def schedule(engine: Engine, running: dict[int, list[int]]) -> int:
    asks = []
    for event in engine.schedule():
        if event.kind == "granted":
            running[event.node].append(event.container)
            asks.append(event.ask)
    engine.add(asks)
    return len(asks)


def sweep(engine: Engine, running: dict[int, list[int]]) -> int:
    granted = 0
    for containers in running.values():
        engine.release(containers[:8])
        del containers[:8]
        granted += schedule(engine, running)
    return granted


def main(config: Path, nodes: int, seconds: float) -> None:
    engine = Engine(config)
    running: dict[int, list[int]] = {}
    for node in range(nodes):
        running[engine.add_node(f"node{node}", "128 GB, 128 cores", rack=f"rack{node // 40}")] = []
    for app in range(nodes):
        leaf = app * 1000 // nodes
        queue = f"q{leaf // 100}.q{leaf // 10 % 10}.q{leaf % 10}"
        engine.ask(engine.submit(queue=queue), Ask(SIZES[app % 4], count=64))
    while schedule(engine, running):
        pass

    first, granted, start = sweep(engine, running), 0, time.perf_counter()
    while time.perf_counter() - start < seconds:
        granted += sweep(engine, running)
    print(first, round(granted / (time.perf_counter() - start)))


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]), float(sys.argv[3]))
