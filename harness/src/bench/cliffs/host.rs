//! Keeps a variant's cluster busy: containers end at random, and each grant is asked for again.

use std::time::{Duration, Instant};

use allotter::{
    AppId, AskSpec, Command, Constraint, Container, ContainerId, Event, Handle, NodeId, Shard, Time,
};
use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};

use super::Settings;
use super::cluster::Cluster;
use super::variant::{Variant, Work};
use crate::bench::drivers::{BACKLOG, MASTER, OPEN_TASKS, WORKERS};
use crate::bench::setup::expect_harmless;

/// The simulated time in which every container ends once.
const TURNOVER: Duration = Duration::from_secs(10);
/// For so many containers that end, one changes its size, or one node its label.
const ENDS_PER_RESIZE: usize = 8;
const ENDS_PER_RELABEL: usize = 1000;
const CONTAINERS_PER_SHORT_APP: usize = 1 + WORKERS as usize;

pub(super) struct Host {
    cluster: Cluster,
    handle: Handle,
    shards: Vec<Shard>,
    nodes: Vec<NodeId>,
    /// What ends at random: containers, or short apps that have all of theirs.
    running: Vec<ContainerId>,
    whole_apps: Vec<AppId>,
    /// How many containers each short app has, by its index.
    held: Vec<u8>,
    submitted: usize,
    ended: usize,
    grants: Vec<Container>,
    now: Time,
    random: SmallRng,
}

impl Host {
    /// Fills the cluster, and turns it over once if that takes less than the timing will.
    pub(super) fn start(variant: &Variant, settings: Settings) -> anyhow::Result<Self> {
        let cluster = Cluster::new(variant, settings.nodes);
        let config = cluster.config().shards(settings.shards).inbox_capacity(settings.nodes);
        let (handle, shards) = allotter::start(config)?;
        let add =
            |it: usize| handle.add_node(&cluster.node(it).shard(shards[it % shards.len()].id()));
        let mut host = Self {
            nodes: (0..cluster.nodes).map(add).collect::<Result<_, _>>()?,
            running: Vec::new(),
            whole_apps: Vec::new(),
            held: Vec::new(),
            submitted: 0,
            ended: 0,
            grants: Vec::new(),
            now: Time::ZERO,
            random: SmallRng::seed_from_u64(1),
            cluster,
            handle,
            shards,
        };
        host.settle()?;
        host.submit_apps()?;
        host.settle()?;
        let start = Instant::now();
        for _ in (0..100).take_while(|_| start.elapsed() < settings.length) {
            host.step(host.containers() / 100)?;
        }
        Ok(host)
    }

    pub(super) fn containers(&self) -> usize {
        self.running.len() + CONTAINERS_PER_SHORT_APP * self.whole_apps.len()
    }

    /// Ends about `count` containers, and tells how many were granted in their place.
    pub(super) fn step(&mut self, count: usize) -> anyhow::Result<usize> {
        self.now = self.now + TURNOVER * count.max(1) as u32 / self.containers().max(1) as u32;
        for _ in 0..count.min(self.running.len()) {
            let ended = self.running.swap_remove(self.random.random_range(0..self.running.len()));
            // It may have been preempted.
            _ = self.shards[ended.shard().index()].release(ended);
            self.ended += 1;
            self.make_changes()?;
        }
        for _ in 0..count.div_ceil(CONTAINERS_PER_SHORT_APP).min(self.whole_apps.len()) {
            let at = self.random.random_range(0..self.whole_apps.len());
            self.handle.finish(self.whole_apps.swap_remove(at))?;
            self.submit_short_app()?;
        }
        let mut granted = 0;
        loop {
            let (more, is_backlogged) = self.pass()?;
            granted += more;
            if !is_backlogged {
                return Ok(granted);
            }
        }
    }

    #[inline]
    fn make_changes(&mut self) -> anyhow::Result<()> {
        let variant = &self.cluster.variant;
        if variant.resizes && self.ended.is_multiple_of(ENDS_PER_RESIZE) && !self.running.is_empty()
        {
            let container = self.running[self.random.random_range(0..self.running.len())];
            self.handle.resize(container, self.cluster.size(self.random.random_range(0..4)))?;
        }
        if variant.relabels && self.ended.is_multiple_of(ENDS_PER_RELABEL) {
            let [node, like] = [0; 2].map(|_| self.random.random_range(0..self.nodes.len()));
            self.handle.set_label(self.nodes[node], &self.cluster.label(like))?;
        }
        Ok(())
    }

    fn settle(&mut self) -> anyhow::Result<()> {
        while self.pass()? != (0, false) {}
        Ok(())
    }

    /// Passes each shard. Tells how many containers they granted, and whether one has more to do.
    fn pass(&mut self) -> anyhow::Result<(usize, bool)> {
        let (mut grants, mut has_work) = (std::mem::take(&mut self.grants), false);
        for shard in &mut self.shards {
            has_work |= shard.pass(self.now).has_work();
            for event in shard.events() {
                match event {
                    Event::Granted(container) => grants.push(container),
                    Event::Released(..) => {}
                    // The container may have ended first.
                    Event::Refused(command, _) if matches!(*command, Command::Resize(..)) => {}
                    other => expect_harmless(other)?,
                }
            }
        }
        let granted = grants.len();
        grants.drain(..).try_for_each(|container| self.take(container))?;
        self.grants = grants;
        Ok((granted, has_work))
    }

    fn take(&mut self, container: Container) -> anyhow::Result<()> {
        let app = container.app();
        match (self.cluster.variant.work, container.ask()) {
            (Work::Backlog, Some(ask)) => self.handle.add(ask, 1, self.now)?,
            (Work::Tasks | Work::TasksOfOneApp, Some(ask)) => {
                self.handle.cancel(ask)?;
                self.ask(app, container.tag() as usize, 1)?;
            }
            _ => {
                self.held[app.index()] += 1;
                if usize::from(self.held[app.index()]) == CONTAINERS_PER_SHORT_APP {
                    self.whole_apps.push(app);
                }
                return Ok(());
            }
        }
        self.running.push(container.id());
        Ok(())
    }

    fn submit_apps(&mut self) -> anyhow::Result<()> {
        let (work, apps) = (self.cluster.variant.work, self.cluster.apps);
        if matches!(work, Work::ShortApps | Work::ShortAppsInOwnQueues) {
            return (0..apps).try_for_each(|_| self.submit_short_app());
        }
        let mut app = self.handle.submit(&self.cluster.app(0), self.now)?;
        for number in 0..apps {
            if number > 0 && work != Work::TasksOfOneApp {
                app = self.handle.submit(&self.cluster.app(number), self.now)?;
            }
            if work == Work::Backlog {
                // With more sizes than apps, each app has several asks.
                let asks = apps.max(self.cluster.variant.sizes.unwrap_or(0));
                (number..asks).step_by(apps).try_for_each(|it| self.ask(app, it, BACKLOG))?;
            } else {
                (0..OPEN_TASKS).try_for_each(|_| self.ask(app, number, 1))?;
            }
        }
        Ok(())
    }

    fn submit_short_app(&mut self) -> anyhow::Result<()> {
        let app = self.handle.submit(&self.cluster.app(self.submitted).master(MASTER), self.now)?;
        // Not by the app's own number, which would give each leaf one size.
        self.ask(app, self.submitted / 7, WORKERS)?;
        self.submitted += 1;
        self.held.resize(self.held.len().max(app.index() + 1), 0);
        self.held[app.index()] = 0;
        Ok(())
    }

    fn ask(&mut self, app: AppId, size: usize, count: u32) -> anyhow::Result<()> {
        let mut ask = AskSpec::new(self.cluster.size(size)).count(count).tag(size as u64);
        for _ in 0..self.cluster.variant.preferred_hosts {
            ask = ask.prefer_host(self.nodes[self.random.random_range(0..self.nodes.len())]);
        }
        let variant = &self.cluster.variant;
        ask = variant
            .max_per
            .map(|(level, most)| Constraint::max_per(level, most))
            .into_iter()
            .fold(ask, AskSpec::constraint);
        ask = if variant.has_estimates { ask.estimate(Duration::from_secs(600)) } else { ask };
        self.handle.ask(app, &ask, self.now)?;
        Ok(())
    }
}
