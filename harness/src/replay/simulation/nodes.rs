//! Nodes that fail, drain, join and return while the jobs run.

use std::collections::{BTreeSet, VecDeque};

use allotter::{Metrics, ResourceType, Resources};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Simulation;
use crate::cluster::{Change, Cluster};

/// So that the engine's inbox never fills.
const CHANGES_PER_PASS: usize = 1024;

pub(super) struct Fleet<'a> {
    cluster: &'a Cluster,
    /// Those to come, each with its time and its node's index.
    changes: VecDeque<(u64, usize, Change)>,
    ups_left: usize,
    /// With every node up.
    whole: Resources,
    /// For each type, what is down now, and the sum of that over the time until `since_ms`.
    missing: Vec<(ResourceType, u64, f64)>,
    since_ms: u64,
}

impl<'a> Fleet<'a> {
    /// `metrics` are those of the cluster with every node up.
    pub(super) fn new(cluster: &'a Cluster, metrics: &Metrics) -> Self {
        let nodes = cluster.nodes.iter().enumerate();
        let mut changes: Vec<_> = nodes
            .flat_map(|(at, node)| node.changes.iter().map(move |it| (it.0, at, it.1)))
            .collect();
        changes.sort_by_key(|it| it.0);
        let ups_left = changes.iter().filter(|it| it.2 == Change::Up).count();
        let missing = metrics.resource_types().iter().map(|it| (it.0, 0, 0.0)).collect();
        Self {
            cluster,
            changes: changes.into(),
            ups_left,
            whole: metrics.total().clone(),
            missing,
            since_ms: 0,
        }
    }

    pub(super) fn next_moment(&self) -> Option<u64> {
        self.changes.front().map(|it| it.0)
    }

    /// Whether a container that fits no node now may fit one later.
    pub(super) fn may_grow(&self) -> bool {
        self.ups_left > 0
    }

    fn count_until(&mut self, now_ms: u64) {
        let ms = now_ms - std::mem::replace(&mut self.since_ms, now_ms);
        self.missing.iter_mut().for_each(|it| it.2 += it.1 as f64 * ms as f64);
    }

    pub(super) fn mean_size(&mut self, now_ms: u64) -> Resources {
        self.count_until(now_ms);
        let mean = |&(kind, _, sum): &(ResourceType, u64, f64)| {
            self.whole.get(kind).saturating_sub((sum / now_ms.max(1) as f64) as u64)
        };
        self.missing.iter().fold(Resources::ZERO, |size, it| size.with(it.0, mean(it)))
    }
}

impl Simulation<'_> {
    /// A node that goes down is drained first, so that it gets nothing at this moment.
    pub(super) fn change_nodes(&mut self) -> anyhow::Result<()> {
        let (now_ms, cluster) = (self.now_ms, self.fleet.cluster);
        let due = self.fleet.changes.iter().take_while(|it| it.0 == now_ms).count();
        if due == 0 {
            return Ok(());
        }
        self.fleet.count_until(now_ms);
        let (changes, mut failing): (Vec<_>, _) =
            (self.fleet.changes.drain(..due).collect(), BTreeSet::new());
        let mut drained = FxHashSet::default();
        for (number, &(_, index, change)) in (1..).zip(&changes) {
            if change == Change::Up {
                if drained.remove(&index) {
                    self.schedule()?;
                }
                self.count_missing(index, false);
                self.engine.bring_up(index, &cluster.nodes[index])?;
                failing.remove(&index);
            } else {
                self.engine.drain(index)?;
                drained.insert(index);
                failing.extend((change == Change::Down).then_some(index));
            }
            if number % CHANGES_PER_PASS == 0 {
                self.schedule()?;
            }
        }
        self.restart_gangs_on(&failing)?;
        self.schedule()?;
        for (number, &index) in (1..).zip(&failing) {
            self.count_missing(index, true);
            self.engine.bring_down(index)?;
            if number % CHANGES_PER_PASS == 0 {
                self.schedule()?;
            }
        }
        self.fits.clear();
        self.fleet.ups_left -= changes.iter().filter(|it| it.2 == Change::Up).count();
        Ok(())
    }

    fn count_missing(&mut self, index: usize, goes_down: bool) {
        if self.engine.nodes[index].is_some() == goes_down {
            let size = self.engine.size_of(&self.fleet.cluster.nodes[index]);
            for (kind, missing, _) in &mut self.fleet.missing {
                *missing =
                    if goes_down { *missing + size.get(*kind) } else { *missing - size.get(*kind) };
            }
        }
    }

    /// A gang cannot go on without a member.
    fn restart_gangs_on(&mut self, failing: &BTreeSet<usize>) -> anyhow::Result<()> {
        let nodes: FxHashSet<_> = failing.iter().filter_map(|&it| self.engine.nodes[it]).collect();
        let lost = self.agenda.tasks().filter(|it| nodes.contains(&it.node));
        let of_gangs = lost.filter(|it| {
            self.live[it.job as usize]
                .as_ref()
                .is_some_and(|live| live.groups[it.group as usize].tasks.is_gang)
        });
        let jobs: BTreeSet<_> = of_gangs.map(|it| it.job as usize).collect();
        jobs.into_iter().try_for_each(|job| self.restart(job, |it| &mut it.node_losses))
    }

    /// For nodes that stay as they are until `moment`.
    pub(super) fn draw_nodes(&mut self, moment: u64) {
        let Some(mut occupancy) = self.occupancy.take_if(|it| it.is_due(moment)) else { return };
        let (nodes, cluster) = (self.engine.nodes.clone(), self.fleet.cluster);
        let sizes = nodes
            .iter()
            .enumerate()
            .filter_map(|(at, id)| Some(((*id)?, (at, self.engine.size_of(&cluster.nodes[at])))));
        let sizes: FxHashMap<_, _> = sizes.collect();
        let tasks = self.agenda.tasks().filter_map(|it| {
            Some((
                it.node,
                it.job as usize,
                &self.live[it.job as usize].as_ref()?.groups[it.group as usize].meter.size,
            ))
        });
        let masters = self.by_app.values().filter_map(|&job| {
            self.live[job].as_ref().and_then(|it| Some((it.master_node?, job, &it.master.size)))
        });
        let parts = tasks.chain(masters).filter_map(|(node, job, size)| {
            let (at, whole) = sizes.get(&node)?;
            let kinds =
                self.fleet.missing.iter().map(|it| it.0).filter(|&it| self.engine.enforces(it));
            Some((
                *at,
                job,
                kinds
                    .map(|it| size.get(it) as f64 / whole.get(it).max(1) as f64)
                    .fold(0.0, f64::max),
            ))
        });
        occupancy.observe(moment, parts, |at| nodes[at].is_some());
        self.occupancy = Some(occupancy);
    }
}
