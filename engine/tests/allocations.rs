//! A grant and a release allocate no memory once the tables have their size.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::collections::VecDeque;

use allotter::*;

thread_local!(static ALLOCATIONS: Cell<u64> = const { Cell::new(0) });

struct Counting;

// SAFETY: it hands every call on to the system's allocator.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: the caller's contract is the same.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the caller's contract is the same.
        unsafe { System.dealloc(block, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

const GRANTS: u64 = 20_000;
/// Of a node and of a container.
const SIZES: [Resources; 2] = [Resources::new(8192, 8), Resources::new(1024, 1)];

/// How often memory is allocated while so many containers turn over, after as many did before.
fn allocations(config: Config, sizes: [Resources; 2], asks_by_task: bool) -> u64 {
    allocations_with(config, sizes, asks_by_task, |ask, _| ask)
}

fn allocations_with(
    config: Config,
    [node, size]: [Resources; 2],
    asks_by_task: bool,
    terms: impl Fn(AskSpec, &[NodeId]) -> AskSpec,
) -> u64 {
    let limited = QueueConfig::new("b").max(Resources::new(1 << 20, 1 << 10));
    let config = config.default_policy(Policy::Drf).queue(QueueConfig::new("a")).queue(limited);
    let (handle, mut shards) = start(config).unwrap();
    let node = |at: usize| NodeSpec::new(node.clone()).rack(format!("r{at}"));
    let nodes: Vec<_> = (0..8).map(|at| handle.add_node(&node(at)).unwrap()).collect();
    let task = terms(AskSpec::new(size), &nodes);
    for queue in ["a", "b"].repeat(4) {
        let app = handle.submit(&AppSpec::new().queue(queue), Time::ZERO).unwrap();
        let (asks, count) = if asks_by_task { (64, 1) } else { (1, 64) };
        let ask = task.clone().count(count);
        (0..asks).for_each(|_| _ = handle.ask(app, &ask, Time::ZERO).unwrap());
    }
    let (shard, mut running, mut now) = (&mut shards[0], VecDeque::new(), Time::ZERO);
    let mut turn_over = || {
        let before = ALLOCATIONS.get();
        for _ in 0..GRANTS {
            now = now + std::time::Duration::from_micros(1);
            shard.pass(now);
            for event in shard.events() {
                let Event::Granted(container) = event else { continue };
                running.push_back(container.id());
                if asks_by_task {
                    handle.cancel(container.ask().unwrap()).unwrap();
                    handle.ask(container.app(), &task, now).unwrap();
                } else {
                    handle.add(container.ask().unwrap(), 1, now).unwrap();
                }
            }
            shard.release(running.pop_front().unwrap()).unwrap();
        }
        ALLOCATIONS.get() - before
    };
    assert!(turn_over() > 0, "the tables have to grow at first");
    turn_over()
}

#[test]
fn plain_and_limited_grants_allocate_nothing() {
    assert_eq!(allocations(Config::new(), SIZES, false), 0);
}

#[test]
fn nor_does_an_ask_for_each_task() {
    assert_eq!(allocations(Config::new(), SIZES, true), 0);
}

#[test]
fn nor_does_one_that_prefers_three_hosts() {
    let near = |ask, nodes: &[NodeId]| nodes[..3].iter().copied().fold(ask, AskSpec::prefer_host);
    assert_eq!(allocations_with(Config::new(), SIZES, true, near), 0);
}

#[test]
fn nor_do_grants_of_gpus() {
    let mut config = Config::new();
    let gpu = config.gpus();
    let [node, half] =
        [(8, 4000), (1, 500)].map(|(gb, it)| Resources::new(gb * 1024, gb).with(gpu, it));
    assert_eq!(allocations(config, [node, half], false), 0);
}
