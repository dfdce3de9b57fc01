//! The untimed start and end that the drivers share.

use std::ops::Range;

use allotter::{AppId, Clock, Config, Error, Event, NodeId, Shard, ShardId, Time};
use anyhow::bail;

use super::{AppPlan, Plan, Settings};
use crate::audit::{AuditedHandle, Auditor, Findings};

pub(super) const NODES_PER_RACK: usize = 40;
const NODES_PER_BLOCK: usize = 1000;
/// Far below an inbox's capacity, and small enough that the commands do not show in peak memory.
const NODES_PER_BATCH: usize = 1024;

/// The contiguous range of nodes, or of anything else, that falls to a shard.
pub(super) fn part_of(count: usize, shard: ShardId, shards: usize) -> Range<usize> {
    count * shard.index() / shards..count * (shard.index() + 1) / shards
}

/// Adds the nodes in order, so that a node's index is its place in the plan. `admit` must let the
/// shards take the given number of nodes from their inboxes.
pub(super) fn add_nodes(
    plan: &Plan,
    handle: &AuditedHandle,
    shards: &[ShardId],
    mut admit: impl FnMut(usize) -> anyhow::Result<()>,
) -> anyhow::Result<Vec<NodeId>> {
    let mut nodes = Vec::new();
    for &shard in shards {
        let range = part_of(plan.nodes.len(), shard, shards.len());
        for first in range.clone().step_by(NODES_PER_BATCH) {
            let batch = first..range.end.min(first + NODES_PER_BATCH);
            for index in batch.clone() {
                nodes.push(add_node(plan, handle, index, shard)?);
            }
            admit(batch.len())?;
        }
    }
    Ok(nodes)
}

pub(super) fn add_node(
    plan: &Plan,
    handle: &AuditedHandle,
    index: usize,
    shard: ShardId,
) -> anyhow::Result<NodeId> {
    let rack = format!("rack{}", index / NODES_PER_RACK);
    let block = plan.has_blocks.then(|| format!("block{}", index / NODES_PER_BLOCK));
    let node = handle.add_node_in(block, &plan.nodes[index], &rack, shard)?;
    anyhow::ensure!(node.index() == index, "{node} is out of order");
    Ok(node)
}

pub(super) fn submit_apps(plan: &Plan, handle: &AuditedHandle) -> Result<Vec<AppId>, Error> {
    let submit = |(number, app): (usize, &AppPlan)| {
        handle.submit_as(&plan.leaves[app.leaf].path, &plan.user_of(number), None, Time::ZERO)
    };
    plan.apps.iter().enumerate().map(submit).collect()
}

/// No workload makes a command that should be refused, or kills a shard.
#[cold]
pub(super) fn expect_harmless(event: Event) -> anyhow::Result<()> {
    match event {
        Event::Refused(command, error) => bail!("the engine refused {command:?}: {error}"),
        Event::ShardDied(shard) => bail!("{shard} died"),
        _ => Ok(()),
    }
}

/// An engine that the driver's own threads run, with its nodes and apps and no asks.
pub(super) struct HostedEngine {
    pub(super) handle: AuditedHandle,
    pub(super) apps: Vec<AppId>,
    pub(super) nodes: Vec<NodeId>,
    pub(super) clock: Clock,
}

impl HostedEngine {
    pub(super) fn start(plan: &Plan, settings: &Settings) -> anyhow::Result<(Self, Vec<Shard>)> {
        let auditor = settings.audit.then(|| plan.auditor(settings.shards));
        let (mut engine, mut shards) =
            Self::without_apps(plan, plan.config(settings.shards), auditor)?;
        engine.apps = submit_apps(plan, &engine.handle)?;
        engine.settle(&mut shards, Time::ZERO)?;
        Ok((engine, shards))
    }

    pub(super) fn without_apps(
        plan: &Plan,
        config: Config,
        auditor: Option<Auditor>,
    ) -> anyhow::Result<(Self, Vec<Shard>)> {
        let (handle, mut shards) = allotter::start(config)?;
        let ids: Vec<ShardId> = handle.shards().collect();
        let handle = AuditedHandle::new(handle, auditor.map(Auditor::with_digest));
        let mut engine = Self { handle, apps: Vec::new(), nodes: Vec::new(), clock: Clock::new() };
        // Not by the clock: how long this takes must not move a deadline in a run on simulated time.
        engine.nodes =
            add_nodes(plan, &engine.handle, &ids, |_| engine.settle(&mut shards, Time::ZERO))?;
        if let Some(mut auditor) = engine.handle.auditor() {
            // It judges limits that follow the cluster's size only once that size has been at rest.
            auditor.check_at_rest(&engine.handle.metrics());
        }
        Ok((engine, shards))
    }

    /// Passes until no shard has work, and shows the events to the auditor alone.
    pub(super) fn settle(&self, shards: &mut [Shard], now: Time) -> anyhow::Result<()> {
        take_turns(shards, |shard| {
            let mut is_busy = shard.pass(now).has_work();
            for event in shard.events() {
                is_busy = true;
                self.handle.observe(&event);
                expect_harmless(event)?;
            }
            Ok(is_busy)
        })
    }

    /// Finishes every app, and has `auditor` check that nothing is left.
    pub(super) fn wind_up(
        self,
        mut shards: Vec<Shard>,
        mut auditor: Auditor,
    ) -> anyhow::Result<Findings> {
        self.apps.iter().try_for_each(|&app| self.handle.finish(app))?;
        self.settle(&mut shards, self.clock.now())?;
        auditor.check_counters(&self.handle.metrics());
        Ok(auditor.findings().clone())
    }
}

/// Gives each worker a turn until none has been busy for two rounds: a pass that finds nothing to
/// do still publishes usage, which the shards before it take up in the next round.
pub(super) fn take_turns<W>(
    workers: &mut [W],
    mut turn: impl FnMut(&mut W) -> anyhow::Result<bool>,
) -> anyhow::Result<()> {
    let mut quiet_rounds = 0;
    while quiet_rounds < 2 {
        quiet_rounds += 1;
        for worker in &mut *workers {
            if turn(worker)? {
                quiet_rounds = 0;
            }
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use allotter::{Policy, Preemption};

    use super::*;
    use crate::bench::{Queues, Scale, Workload};

    #[test]
    fn the_audit_of_capacity_finds_a_user_above_the_limit() {
        let plan = Workload::Capacity.plan(Scale { nodes: 100, apps: 8, fanout: [2, 2, 2] });
        let violations = |config| {
            let auditor = Some(plan.auditor(1));
            let (engine, mut shards) = HostedEngine::without_apps(&plan, config, auditor).unwrap();
            let apps = submit_apps(&plan, &engine.handle).unwrap();
            engine.handle.ask(apps[0], &plan.apps[0].size, 5000, 0, Time::ZERO).unwrap();
            engine.settle(&mut shards, Time::ZERO).unwrap();
            engine.handle.auditor().unwrap().findings().count()
        };
        let unlimited = Plan { queues: Queues::Fair(Policy::Drf), ..plan.clone() };

        assert_eq!(violations(plan.config(1)), 0);
        assert_ne!(violations(unlimited.config(1)), 0);
    }

    #[test]
    fn the_time_that_the_start_takes_moves_no_deadline() {
        let plan = Workload::Churn.plan(Scale { nodes: 200, apps: 8, fanout: [2, 2, 2] });
        let interval = Duration::from_secs(7);
        let config = plan.config(1).preemption(Preemption::new().interval(interval));
        let (engine, mut shards) = HostedEngine::without_apps(&plan, config, None).unwrap();

        submit_apps(&plan, &engine.handle).unwrap();

        assert_eq!(shards[0].pass(Time::ZERO).deadline(), Some(Time::ZERO + interval));
    }
}
