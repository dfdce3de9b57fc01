import sys
import threading
from pathlib import Path

import allotter
import pytest
from allotter import Ask, Engine

EXAMPLES = Path(__file__).parents[3] / "examples"


def kinds(events):
    return [event.kind for event in events]


def test_a_grant_has_its_node_size_and_devices():
    engine = Engine(list_containers=True)
    node = engine.add_node("gpu-1", "64 GB, 16 cores, 2 gpus")
    app = engine.submit("notebook", now=5)
    ask = engine.ask(app, Ask("8 GB, 1.5 cores, 0.5 gpus", tag=7), now=5)
    _, it = engine.schedule(now=6)
    assert (it.kind, it.app, it.ask, it.node, it.node_name) == ("granted", app, ask, node, "gpu-1")
    assert (it.memory_mb, it.cores, it.gpus, it.devices, it.tag) == (8192, 1.5, 0.5, [0], 7)
    assert "on gpu-1, with 8192 MB, 1.5 cores, 0.5 gpus" in str(it)
    assert engine.nodes()[0]["free_gpus"] == 1.5
    assert (engine.apps()[0]["submitted_at"], engine.containers()[0]["started_at"]) == (5, 6)
    assert "allotter_live_containers 1" in engine.metrics()
    engine.release(event.container for event in [it])
    assert [(it.kind, it.reason) for it in engine.schedule(now=7)] == [("released", "requested")]


@pytest.mark.parametrize("shards", [1, 2])
def test_a_gang_starts_whole(shards):
    engine = Engine(shards=shards)
    engine.add_node("a", "8 GB, 8 cores")
    app = engine.submit()
    engine.ask_gang(app, [Ask("8 GB, 8 cores", count=2)])
    assert kinds(engine.schedule()) == ["node_added"]
    assert engine.why_pending(app).kind == "gang_too_large"
    engine.add_node("b", "8 GB, 8 cores")
    assert [len(it.members) for it in engine.schedule() if it.kind == "gang_started"] == [2]


def test_a_simulation_follows_the_deadlines_to_a_preemption():
    queues = "[[queue]]\npath = 'a'\n[[queue]]\npath = 'b'\nfair-share-timeout = 0.3"
    engine, events = Engine(f"version = 1\n[preemption]\n{queues}"), []
    engine.add_node("n", "4 GB, 4 cores")
    for queue in "ab":
        engine.ask(engine.submit(queue=queue, now=0), Ask("1 GB", count=4), now=0)
        engine.schedule(now=0)
    for _ in range(20):
        events += engine.schedule(now=engine.deadline or 1000)
    assert kinds(events)[:3] == ["preemption_warning", "released", "granted"]


def test_errors_are_exceptions():
    engine, other = Engine(), Engine()
    app = engine.submit()
    other.submit()
    with pytest.raises(allotter.UnknownIdError):
        other.finish(app)
    with pytest.raises(allotter.UnknownIdError):
        engine.release([app])
    with pytest.raises(allotter.RefusedError, match="nowhere"):
        engine.submit(queue="nowhere")
    with pytest.raises(ValueError, match="has no unit"):
        engine.ask(app, Ask("4096"))
    with pytest.raises(allotter.ConfigError, match="shrds"):
        engine.reload("version = 1\nshrds = 2")
    with pytest.raises(allotter.ConfigError, match="pathlib"):
        Engine("fair-scheduler.xml")
    with pytest.warns(UserWarning, match="wieght"):
        Engine("<allocations><queue name='a'><wieght>1</wieght></queue></allocations>")
    with engine:
        pass
    with pytest.raises(allotter.Error, match="closed"):
        engine.submit()


def test_a_loop_over_events_is_woken_by_other_threads_and_loses_none():
    engine = Engine()
    threading.Timer(0.05, lambda: [engine.add_node(it, "1 GB") for it in "abc"]).start()
    names = [next(engine.events()).node_name for _ in range(3)]
    assert names == ["a", "b", "c"]
    assert list(engine.events(timeout=0)) == []
    threading.Timer(0.05, engine.close).start()
    assert list(engine.events()) == []


def test_another_thread_runs_during_a_pass():
    engine, seen = Engine(), []
    engine.add_node("n", "1000 GB")
    engine.ask(engine.submit(), Ask("1 MB", count=500_000))
    thread = threading.Thread(target=engine.schedule)
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)  # So that only the engine can give the GIL back.
    try:
        thread.start()
        while thread.is_alive():
            seen.append(engine.asks()[0]["pending"])
            thread.join(0.001)
    finally:
        sys.setswitchinterval(interval)
    assert any(0 < pending < 500_000 for pending in seen)


def test_a_replay_loads_into_a_data_frame():
    import pandas

    result = allotter.replay(
        EXAMPLES / "jobs.csv",
        config=EXAMPLES / "fair-scheduler.xml",
        nodes=20,
        node_size={"memory-mb": 16384, "vcores": 16},
    )
    jobs = pandas.DataFrame(result.jobs)
    assert len(jobs) == result.summary["jobs_submitted"] > 0
    assert jobs.task_wait_ms.max() == result.summary["task_wait_ms"]["max"]
    with pytest.raises(allotter.Error, match="--nods"):
        allotter.replay(EXAMPLES / "jobs.csv", nods=2)


def test_the_default_calculator_starts_and_refuses_gpus():
    queues = "version = 1\nscheduler = 'capacity'\n[[queue]]\npath = 'default'\ncapacity = '100%'"
    with Engine(queues) as engine:
        engine.add_node("n", "4 GB, 4 cores")
        engine.ask(engine.submit(queue="default"), Ask("1 GB, 1 core"))
        assert "granted" in [it.kind for it in engine.schedule()]
        with pytest.raises(ValueError, match="gpu"):
            engine.add_node("g", "4 GB, 4 cores, 1 gpu")


def test_no_call_takes_another_engines_id_and_no_error_loses_events():
    with Engine() as engine, Engine() as other:
        engine.add_node("n", "4 GB, 4 cores")
        foreign, app = other.add_node("n", "4 GB, 4 cores"), engine.submit()
        with pytest.raises(allotter.UnknownIdError):
            engine.ask(app, Ask("1 GB, 1 core", prefer_nodes=[foreign]))
        with pytest.raises(allotter.UnknownIdError):
            engine.release([foreign], failed=True)
        engine.ask(app, Ask("1 GB, 1 core", count=3))
        assert next(engine.events()).kind == "node_added"
        with pytest.raises(allotter.UnknownIdError):
            engine.schedule(shard=3)
        assert [it.kind for it in engine.schedule()] == ["granted"] * 3


def test_a_reload_adds_a_type_after_the_gpus():
    with Engine("version = 1") as engine:
        engine.reload("version = 1\ngpus = true\nresource-types = ['gpu-milli', 'fpga']")
        engine.add_node("n", "4 GB, 4 cores, 2 fpga")
        engine.schedule()
        assert engine.nodes()[0]["fpga"] == 2
