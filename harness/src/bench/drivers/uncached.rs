//! Churn on the reference scheduler, which works every share out in every comparison and sorts
//! again for each grant.

use std::collections::{HashMap, VecDeque};
use std::time::Instant;

use allotter::{Event, Latency, Policy, Resources};
use anyhow::ensure;

use super::{BACKLOG, FINISH_PER_STEP};
use crate::bench::setup::HostedEngine;
use crate::bench::{Length, Measurement, Plan, Queues, Settings, memory};
use crate::reference::{self, AppKey, NodeKey, Placement, QueueRules, Scheduler};

/// It starts from the engine's full cluster, since it would take minutes to fill its own.
pub fn uncached(plan: &Plan, settings: &Settings) -> anyhow::Result<Measurement> {
    ensure!(
        plan.custom_types.is_empty() && plan.queues != Queues::Capacity && !plan.asks_by_task,
        "the uncached scheduler runs only churn, huge, flat and one-leaf"
    );
    ensure!(settings.shards == 1, "the uncached scheduler has one thread");
    let Length::Time(length) = settings.length else {
        anyhow::bail!("a sweep takes the uncached scheduler too long: give --seconds");
    };
    let (mut scheduler, nodes, apps) = scheduler_for(plan);
    let mut running = vec![VecDeque::new(); nodes.len()];
    for (app, node) in filled_by_the_engine(plan)? {
        running[node].push_back(scheduler.adopt(
            apps[app],
            nodes[node],
            amounts(&plan.apps[app].size),
        ));
    }

    let (start, mut allocations) = (Instant::now(), 0);
    for node in (0..nodes.len()).cycle().take_while(|_| start.elapsed() < length) {
        let finished = running[node].len().min(FINISH_PER_STEP);
        running[node].drain(..finished).for_each(|container| scheduler.release(container));
        while let Some((choice, container)) = scheduler.grant_next() {
            scheduler.set(choice.ask, BACKLOG);
            running[nodes.partition_point(|&it| it < choice.node)].push_back(container);
            allocations += 1;
        }
    }
    Ok(Measurement {
        allocations,
        elapsed: start.elapsed(),
        latency: Latency::default(),
        live_containers: running.iter().map(|node| node.len() as u64).sum(),
        peak_rss_bytes: memory::peak_rss_bytes(),
        findings: None,
        timeline: None,
        tally: None,
        hurdles: None,
    })
}

fn amounts(size: &Resources) -> Vec<u64> {
    vec![size.memory_mb(), size.milli_cpu()]
}

fn scheduler_for(plan: &Plan) -> (Scheduler, Vec<NodeKey>, Vec<AppKey>) {
    let policy = match plan.queues {
        Queues::Fair(Policy::Drf) => reference::Policy::Drf,
        _ => reference::Policy::Fair,
    };
    let rules = |weight: f64| QueueRules {
        policy,
        weight: (1000.0 * weight) as u64,
        ..QueueRules::default()
    };
    let mut scheduler = Scheduler::new(2, Placement::Pack, rules(1.0));
    let mut queues = HashMap::from([("root", Scheduler::ROOT)]);
    for queue in plan.parents.iter().chain(&plan.leaves) {
        let (parent, name) = queue.path.rsplit_once('.').expect("it is beneath the root");
        queues.insert(&queue.path, scheduler.add_queue(queues[parent], name, rules(queue.weight)));
    }
    let nodes = plan.nodes.iter().map(|size| scheduler.add_node(amounts(size))).collect();
    let apps = plan.apps.iter().map(|app| {
        let key = scheduler.submit(queues[plan.leaves[app.leaf].path.as_str()]);
        scheduler.ask(key, amounts(&app.size), BACKLOG, 0);
        key
    });
    let apps = apps.collect();
    (scheduler, nodes, apps)
}

/// The app and the node of each container.
fn filled_by_the_engine(plan: &Plan) -> anyhow::Result<Vec<(usize, usize)>> {
    let settings = Settings { audit: false, ..Settings::new(1, Length::Sweeps(0)) };
    let (engine, mut shards) = HostedEngine::start(plan, &settings)?;
    for ((app, &id), number) in plan.apps.iter().zip(&engine.apps).zip(0..) {
        engine.handle.ask(id, &app.size, 1 << 20, number, engine.clock.now())?;
    }
    let (mut containers, mut has_work) = (Vec::new(), true);
    while has_work {
        has_work = shards[0].pass(engine.clock.now()).has_work();
        containers.extend(shards[0].events().filter_map(|event| match event {
            Event::Granted(it) => Some((it.tag() as usize, it.node().index())),
            _ => None,
        }));
    }
    Ok(containers)
}
