//! `churn` through the Rust API, as `bindings/measure` runs it: one shard, 10,000 nodes, and 10,000 apps that each keep
//! 64 containers asked for. A step releases a node's 8 oldest, passes, and asks again for what was granted.
//!
//! Usage: churn CONFIG NODES SECONDS. It prints the grants of the first sweep, and then the grants a second.

use std::collections::VecDeque;
use std::time::Instant;

use allotter::{AppSpec, AskSpec, ContainerId, Event, Handle, NodeSpec, Resources, Shard, Time};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

const SIZES: [(u64, u64); 4] = [(1024, 1), (2048, 4), (4096, 2), (8192, 2)];

fn pass(
    handle: &Handle,
    shard: &mut Shard,
    running: &mut [VecDeque<ContainerId>],
    now: Time,
) -> Result<usize> {
    let granted = shard.pass(now).granted();
    for event in shard.events() {
        if let Event::Granted(container) = event {
            running[container.node().index()].push_back(container.id());
            handle.add(container.ask().ok_or("it has no master")?, 1, now)?;
        }
    }
    Ok(granted)
}

fn main() -> Result<()> {
    let [_, config, nodes, seconds] = &std::env::args().collect::<Vec<_>>()[..] else {
        return Err("usage: churn CONFIG NODES SECONDS".into());
    };
    let (nodes, seconds): (usize, f64) = (nodes.parse()?, seconds.parse()?);
    let (handle, mut shards) = allotter::start(allotter::files::load(config)?.config().clone())?;
    let (shard, clock, mut running) =
        (&mut shards[0], allotter::Clock::new(), vec![VecDeque::new(); nodes]);
    for node in 0..nodes {
        handle.add_node(
            &NodeSpec::new(Resources::new(131_072, 128)).rack(format!("rack{}", node / 40)),
        )?;
    }
    for app in 0..nodes {
        let (leaf, (memory_mb, cores)) = (app * 1000 / nodes, SIZES[app % 4]);
        let queue = format!("q{}.q{}.q{}", leaf / 100, leaf / 10 % 10, leaf % 10);
        let app = handle.submit(&AppSpec::new().queue(queue), clock.now())?;
        handle.ask(app, &AskSpec::new(Resources::new(memory_mb, cores)).count(64), clock.now())?;
    }
    while pass(&handle, shard, &mut running, clock.now())? > 0 {}

    let mut sweep = || -> Result<usize> {
        let mut granted = 0;
        for node in 0..nodes {
            let count = running[node].len().min(8);
            running[node].drain(..count).try_for_each(|it| shard.release(it))?;
            granted += pass(&handle, shard, &mut running, clock.now())?;
        }
        Ok(granted)
    };
    let (first, start, mut granted) = (sweep()?, Instant::now(), 0);
    while start.elapsed().as_secs_f64() < seconds {
        granted += sweep()?;
    }
    println!("{first} {:.0}", granted as f64 / start.elapsed().as_secs_f64());
    Ok(())
}
