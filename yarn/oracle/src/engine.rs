//! A scenario on the engine, on one shard and a simulated clock.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::time::Duration;

use allotter::{
    AppId, AppSpec, AskId, AskSpec, Config, Container, Error, Event, Handle, LocalityDelay, NodeId,
    NodeSpec, Placement, QueueMetrics, ReleaseReason, Reservations, ResourceType, Resources, Shard,
    Time,
};
use serde::Serialize;

use crate::observation::{Figures, Holding, Observation};
use crate::scenario::{App, Feature, LABEL, RELOADED, Scenario, Scheduler, Size, Wave};
use crate::trace::Concession;

const ASKED: &str = "an app with a worker has an ask";
const LONGEST_WAVE: Duration = Duration::from_secs(36_000);

#[derive(Clone, Copy, Debug, Serialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum StepKind {
    Grant,
    Kill,
    /// The container ends by itself, as its wave begins.
    End,
}

/// What happens to one container. The app and the node are positions in the order of arrival.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Step {
    pub kind: StepKind,
    pub is_master: bool,
    pub app: usize,
    pub node: usize,
    /// The host hears of a pass's steps together, so an app outlives its master until the next.
    pub pass: usize,
}

/// Each by wave.
#[derive(Debug, Default)]
pub struct Run {
    pub observations: Vec<Observation>,
    pub steps: Vec<Vec<Step>>,
}

pub struct Runs {
    pub as_configured: Run,
    /// At the start, and after a reload.
    configs: Vec<Config>,
}

/// `folder` has the scenario's files.
pub fn play(scenario: &Scenario, folder: &Path) -> anyhow::Result<Runs> {
    let reloaded = scenario.has(Feature::Reload).then(|| folder.join(RELOADED));
    let mut configs = Vec::new();
    for folder in [folder].into_iter().chain(reloaded.as_deref()) {
        // YARN's side lets the emptiest node heartbeat first.
        let config = allotter::files::load(folder)?.config().clone().placement(Placement::Spread);
        // No file says which labels are lent.
        configs.push(if scenario.has(Feature::Lending) {
            config.non_exclusive_label(LABEL)
        } else {
            config
        });
    }
    Ok(Runs { as_configured: run(scenario, &configs)?, configs })
}

impl Runs {
    /// Plays again, without the features that both sides give up under these concessions.
    pub fn conceding(
        &self,
        scenario: &Scenario,
        concessions: &BTreeSet<Concession>,
    ) -> anyhow::Result<Run> {
        let concede = |config: &Config| {
            concessions.iter().fold(config.clone(), |config, concession| match concession {
                Concession::Reservations => {
                    config.reservations(Reservations::new().node_fraction(0.0))
                }
                Concession::LocalityDelays => config.locality_delay(LocalityDelay::NONE),
                _ => config,
            })
        };
        run(scenario, &self.configs.iter().map(concede).collect::<Vec<_>>())
    }
}

fn run(scenario: &Scenario, configs: &[Config]) -> anyhow::Result<Run> {
    let (handle, mut shards) = allotter::start(configs[0].clone())?;
    let (shard, now) = (shards.remove(0), Time::ZERO);
    let (nodes, apps, steps) = Default::default();
    let mut host =
        Host { scenario, configs, handle, shard, now, nodes, apps, steps, kills: 0, passes: 0 };
    let mut run = Run::default();
    for wave in &scenario.waves {
        host.begin(wave)?;
        let is_settled = host.settle()?;
        run.observations.push(host.observe(is_settled));
        run.steps.push(std::mem::take(&mut host.steps));
    }
    Ok(run)
}

struct Submitted {
    id: AppId,
    /// None while its queue's maximum of 0 refuses it.
    ask: Option<AskId>,
    /// Oldest first.
    containers: Vec<Container>,
    has_finished: bool,
}

struct Host<'a> {
    scenario: &'a Scenario,
    configs: &'a [Config],
    handle: Handle,
    shard: Shard,
    now: Time,
    nodes: Vec<NodeId>,
    apps: Vec<Submitted>,
    steps: Vec<Step>,
    kills: u32,
    passes: usize,
}

impl Host<'_> {
    fn begin(&mut self, wave: &Wave) -> anyhow::Result<()> {
        if wave.reloads {
            self.handle.reload(self.configs[1].clone())?;
        }
        for node in &wave.joining {
            let spec = NodeSpec::new(self.resources(node.size)).rack(&node.rack).label(node.label);
            self.nodes.push(self.handle.add_node(&spec)?);
        }
        for app in self.apps.iter().filter(|app| !app.has_finished) {
            let workers: Vec<_> = app.containers.iter().filter(|it| !it.is_master()).collect();
            for worker in &workers[..workers.len() * wave.ending / 100] {
                self.steps.push(self.step(**worker, StepKind::End));
                self.shard.release(worker.id())?;
                self.handle.add(app.ask.expect(ASKED), 1, self.now)?;
            }
        }
        wave.finishing.iter().try_for_each(|&app| self.finish(app))?;
        for app in 0..self.apps.len() {
            if self.apps[app].ask.is_none() && !self.apps[app].has_finished {
                self.ask(app)?;
            }
        }
        let arriving = &self.scenario.apps[self.apps.len()..][..wave.arriving];
        arriving.iter().try_for_each(|app| self.submit(app))
    }

    fn resources(&self, size: Size) -> Resources {
        size.resources(&self.configs[0])
    }

    fn submit(&mut self, app: &App) -> anyhow::Result<()> {
        let mut spec = AppSpec::new().queue(&app.queue).user(&app.user).label(app.label);
        if self.scenario.scheduler == Scheduler::Capacity {
            spec = spec.priority(app.priority);
        }
        if let Some(master) = app.master {
            spec = spec.master(self.resources(master));
        }
        let id = self.handle.submit(&spec, self.now)?;
        self.apps.push(Submitted { id, ask: None, containers: Vec::new(), has_finished: false });
        self.ask(self.apps.len() - 1)
    }

    fn ask(&mut self, at: usize) -> anyhow::Result<()> {
        let app = &self.scenario.apps[at];
        let workers = AskSpec::new(self.resources(app.worker))
            .count(app.workers)
            .relax_locality(!app.is_strict);
        let workers =
            app.hosts.iter().map(|&at| self.nodes[at]).fold(workers, AskSpec::prefer_host);
        self.apps[at].ask = match self.handle.ask(self.apps[at].id, &workers, self.now) {
            Err(Error::QueueAllowsNone { .. }) => None,
            asked => Some(asked?),
        };
        Ok(())
    }

    fn finish(&mut self, app: usize) -> anyhow::Result<()> {
        if !std::mem::replace(&mut self.apps[app].has_finished, true) {
            self.handle.finish(self.apps[app].id)?;
        }
        Ok(())
    }

    /// Whether the engine fell quiet in time.
    fn settle(&mut self) -> anyhow::Result<bool> {
        let end = self.now + LONGEST_WAVE;
        while self.now < end {
            let pass = self.shard.pass(self.now);
            self.passes += 1;
            let events: Vec<_> = self.shard.events().collect();
            events.iter().try_for_each(|event| self.note(event))?;
            if events.is_empty() && !pass.has_work() {
                let Some(deadline) = pass.deadline() else { return Ok(true) };
                self.now = deadline;
            }
        }
        Ok(false)
    }

    fn note(&mut self, event: &Event) -> anyhow::Result<()> {
        match *event {
            Event::Granted(container) => {
                let step = self.step(container, StepKind::Grant);
                self.apps[step.app].containers.push(container);
                self.steps.push(step);
            }
            Event::Released(container, reason) => {
                let step = self.step(container, StepKind::Kill);
                self.apps[step.app].containers.retain(|it| it.id() != container.id());
                if reason == ReleaseReason::Preempted {
                    self.kills += 1;
                    self.steps.push(step);
                    if container.is_master() {
                        self.finish(step.app)?;
                    } else if !self.apps[step.app].has_finished {
                        self.handle.add(self.apps[step.app].ask.expect(ASKED), 1, self.now)?;
                    }
                }
            }
            Event::Refused(_, ref error) => anyhow::bail!("the engine refused a call: {error}"),
            _ => {}
        }
        Ok(())
    }

    fn step(&self, container: Container, kind: StepKind) -> Step {
        let app = self.apps.iter().position(|app| app.id == container.app());
        let node = self.nodes.iter().position(|&node| node == container.node());
        let (app, node) = app.zip(node).expect("the host made its app and its node");
        Step { kind, is_master: container.is_master(), app, node, pass: self.passes }
    }

    fn observe(&self, is_settled: bool) -> Observation {
        let nodes: Vec<_> = self.scenario.nodes().collect();
        let holding = |(app, spec): (&Submitted, &App)| {
            let is_astray = |container: &&Container| {
                let Step { node, is_master, .. } = self.step(**container, StepKind::Grant);
                nodes[node].label != spec.label
                    || spec.is_strict && !is_master && !spec.hosts.contains(&node)
            };
            Holding {
                is_active: self.handle.status(app.id).is_ok_and(|status| status.is_active()),
                containers: app.containers.len() as u32,
                astray: app.containers.iter().filter(is_astray).count() as u32,
            }
        };
        let (metrics, mut all) = (self.handle.metrics(), BTreeMap::<_, Figures>::new());
        for queue in metrics.queues() {
            all.entry(queue.path().into()).or_default().extend(figures(
                queue,
                self.scenario.scheduler,
                &self.configs[0],
            ));
        }
        Observation {
            figures: all,
            apps: self.apps.iter().zip(&self.scenario.apps).map(holding).collect(),
            kills: self.kills,
            is_settled,
        }
    }
}

fn figures(queue: &QueueMetrics, scheduler: Scheduler, config: &Config) -> Figures {
    let mut figures = Figures::new();
    let mut put = |name: &str, figure: Option<u64>| {
        figures.extend(figure.and_then(|it| Some((name.into(), it.try_into().ok()?))));
    };
    let gpu = config.gpu_unit().map(|(kind, _)| ("gpu", kind));
    for (unit, kind) in
        [("memory", ResourceType::MEMORY), ("cpu", ResourceType::CPU)].into_iter().chain(gpu)
    {
        if !queue.label().is_empty() {
            put(&format!("max {LABEL} {unit}"), queue.max().amount(kind));
            put(&format!("guarantee {LABEL} {unit}"), Some(queue.guarantee().get(kind)));
            continue;
        }
        put(&format!("max {unit}"), queue.max().amount(kind));
        let mut put = |name: &str, amounts: Option<&Resources>| {
            put(&format!("{name} {unit}"), amounts.map(|it| it.get(kind)));
        };
        put("guarantee", Some(queue.guarantee()));
        put("share", (scheduler == Scheduler::Fair).then(|| queue.share()));
        put("am_limit", queue.am_limit());
        put("user_am_limit", queue.user_am_limit());
        for user in queue.users().iter().filter(|user| user.active_apps() > 0) {
            put(&format!("user_limit {}", user.name()), Some(user.limit()));
        }
    }
    put("max_running_apps", queue.max_running_apps());
    put("max_apps", queue.max_apps());
    put("max_apps_per_user", queue.max_apps_per_user());
    figures
}
