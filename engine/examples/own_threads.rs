//! Embedding with the host's own threads and clock: each thread passes one shard, and sleeps
//! until the shard's hook or deadline wakes it.

use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::thread;

use allotter::{AppSpec, AskSpec, Clock, Config, Error, Event, NodeSpec, Resources, Shard};

const TASKS: u32 = 10_000;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let (handle, shards) = allotter::start(Config::new().shards(2))?;
    let clock = Clock::new();
    for _ in 0..8 {
        handle.add_node(&NodeSpec::new(Resources::new(8192, 8)))?;
    }
    let app = handle.submit(&AppSpec::new(), clock.now())?;
    handle.ask(app, &AskSpec::new(Resources::new(1024, 1)).count(TASKS), clock.now())?;

    let done = &AtomicU32::new(0);
    thread::scope(|scope| {
        let start = |shard| scope.spawn(move || drive(shard, clock, done));
        let threads: Vec<_> = shards.into_iter().map(start).collect();
        threads.into_iter().try_for_each(|it| it.join().expect("a shard does not panic"))
    })?;
    println!("{} containers granted", handle.metrics().granted());
    Ok(())
}

/// The first thread to see the end drops its shard, which wakes the others.
fn drive(mut shard: Shard, clock: Clock, done: &AtomicU32) -> Result<(), Error> {
    let this_thread = thread::current();
    shard.on_wake(move || this_thread.unpark());

    while done.load(SeqCst) < TASKS {
        let pass = shard.pass(clock.now());
        let events: Vec<Event> = shard.events().collect();
        for event in &events {
            if let Event::Granted(container) = event {
                // A real host would start the task here, and release when it ends.
                shard.release(container.id())?;
                done.fetch_add(1, SeqCst);
            }
        }
        if events.is_empty() && !pass.has_work() {
            match pass.deadline() {
                Some(deadline) => thread::park_timeout(deadline.since(clock.now())),
                None => thread::park(),
            }
        }
    }
    Ok(())
}
