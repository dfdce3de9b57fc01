//! Embedding with the ready runtime: commands from any thread, events from one stream.

use std::error::Error;
use std::thread;

use allotter::{AppSpec, AskSpec, Config, Event, NodeSpec, QueueConfig, Resources, Runtime};

const TASKS: u32 = 1000;
const QUEUES: [&str; 2] = ["batch", "web"];

fn main() -> Result<(), Box<dyn Error>> {
    let config = QUEUES.into_iter().map(QueueConfig::new).fold(Config::new(), Config::queue);
    let (runtime, mut events) = Runtime::start(config.shards(2))?;
    let (handle, clock) = (runtime.handle(), runtime.clock());
    for node in 0..8 {
        let rack = format!("/rack{}", node / 4);
        handle.add_node(&NodeSpec::new(Resources::new(8192, 8)).rack(rack))?;
    }

    let submitters = QUEUES.map(|queue| {
        let handle = handle.clone();
        thread::spawn(move || {
            let app = handle.submit(&AppSpec::new().queue(queue), clock.now())?;
            handle.ask(app, &AskSpec::new(Resources::new(1024, 1)).count(TASKS), clock.now())
        })
    });
    for submitter in submitters {
        submitter.join().expect("a submitter does not panic")?;
    }

    let mut left = TASKS as usize * QUEUES.len();
    while left > 0 {
        match events.recv().ok_or("the runtime has stopped")? {
            // A real host would start the task here, and release when it ends.
            Event::Granted(container) => handle.release(container.id())?,
            Event::Released(..) => left -= 1,
            Event::ShardDied(shard) => return Err(format!("{shard} died").into()),
            _ => {}
        }
    }
    println!("from ask to grant: {:?}", handle.metrics().latency());
    runtime.shutdown();
    Ok(())
}
