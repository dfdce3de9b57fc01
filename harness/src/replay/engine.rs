//! The engine of one replay, with its nodes and its auditor. It has one shard, which makes it
//! exact and repeatable.

use std::collections::{BTreeSet, HashMap};
use std::time::Duration;

use allotter::{
    AppId, AppSpec, AppStatus, AskId, AskSpec, Calculator, Config, Constraint, ContainerId, Error,
    Event, GangSpec, Handle, Metrics, NodeId, Opportunistic, Pass, ReleaseReason, ResourceType,
    Resources, Shard, Time, Workers,
};
use anyhow::{Context, ensure};
use rustc_hash::FxHashMap;

use super::{Job, Locality, Scenario, Tasks};
use crate::audit::{Applicant, Auditor, GangRequest, Machine, Request, Rules};
use crate::cluster::heeds_labels;
use crate::cluster::{Cluster, Host, Node, one_kind_of_gpu};
use crate::input::{GPU, Trace};

/// So that the inbox never fills.
const NODES_PER_PASS: usize = 1024;

/// Each command that the engine accepts goes to the auditor too.
pub(super) struct Engine<'a> {
    pub(super) handle: Handle,
    pub(super) auditor: Auditor,
    pub(super) notes: BTreeSet<String>,
    pub(super) has_opportunistic: bool,
    shard: Shard,
    config: Config,
    /// The trace's hosts, each with its node if the cluster has it.
    hosts: Vec<(&'a Host, Option<NodeId>)>,
    racks: FxHashMap<NodeId, &'a str>,
    /// For each of the cluster's nodes, its id while it is up.
    pub(super) nodes: Vec<Option<NodeId>>,
}

impl<'a> Engine<'a> {
    pub(super) fn start(trace: &'a Trace, scenario: &Scenario<'a>) -> anyhow::Result<Self> {
        let of_tasks = trace.jobs.iter().flat_map(Job::tasks).map(|tasks| &tasks.size);
        let sizes = of_tasks.chain(trace.jobs.iter().flat_map(|job| &job.master));
        if let Some(name) = sizes.clone().find_map(|it| it.custom.keys().next()) {
            ensure!(
                scenario.config.capacity_calculator() != Some(Calculator::Memory),
                "the jobs ask for {name}, and the default resource calculator counts memory alone. As YARN does, it needs yarn.scheduler.capacity.resource-calculator set to DominantResourceCalculator"
            );
        }
        let config = one_kind_of_gpu(scenario.config.clone(), sizes.clone());
        let mut config = scenario.cluster.declare(config.shards(1).confirm_stops(false));
        let has_opportunistic =
            trace.jobs.iter().flat_map(Job::tasks).any(|it| it.is_opportunistic);
        if has_opportunistic {
            // In a node's queue a task could wait for days behind one container, with other
            // nodes idle.
            config = config.opportunistic(Opportunistic::new().max_queue_length(0));
        }
        sizes.for_each(|size| drop(size.declare(&mut config)));

        let (handle, mut shards) = allotter::start(config.clone())?;
        let mut engine = Self {
            auditor: auditor(&handle.brief_metrics(), &config),
            handle,
            notes: BTreeSet::new(),
            has_opportunistic,
            shard: shards.pop().context("the engine has no shard")?,
            config,
            hosts: Vec::new(),
            racks: FxHashMap::default(),
            nodes: Vec::new(),
        };
        engine.add_nodes(scenario.cluster, &trace.hosts)?;
        engine.note_labels(scenario);
        engine.audit_maxima();
        if !engine.enforces(ResourceType::CPU) {
            engine.notes.insert("The default resource calculator limits memory alone.".into());
        }
        Ok(engine)
    }

    pub(super) fn is_capacity(&self) -> bool {
        self.config.capacity_calculator().is_some()
    }

    /// Whether nodes and queues are limited in this type.
    pub(super) fn enforces(&self, kind: ResourceType) -> bool {
        kind == ResourceType::MEMORY
            || self.config.capacity_calculator() != Some(Calculator::Memory)
    }

    fn add_nodes(&mut self, cluster: &'a Cluster, hosts: &'a [Host]) -> anyhow::Result<()> {
        let mut by_name = HashMap::new();
        for nodes in cluster.nodes.chunks(NODES_PER_PASS) {
            for node in nodes {
                let name = node.host.name.as_str();
                let id =
                    self.add_node(node).with_context(|| format!("cannot add node {name:?}"))?;
                self.nodes.push(Some(id));
                if !hosts.is_empty() {
                    by_name.insert(name.to_lowercase(), id);
                    self.racks.insert(id, &node.host.rack);
                }
            }
            while self.pass(Time::ZERO, &mut Vec::new()).has_work() {}
        }
        self.hosts =
            hosts.iter().map(|it| (it, by_name.get(&it.name.to_lowercase()).copied())).collect();
        let missing = self.hosts.iter().filter(|(_, node)| node.is_none()).count();
        if missing > 0 {
            self.notes.insert(format!(
                "The cluster lacks {missing} of the trace's {} hosts. Their tasks prefer the rack.",
                hosts.len()
            ));
        }
        Ok(())
    }

    fn add_node(&mut self, node: &Node) -> Result<NodeId, Error> {
        let spec = node.spec(&mut self.config);
        // A file may give two nodes one name.
        let is_taken = self.handle.node_named(&node.host.name).is_some();
        let id = self.handle.add_node(&if is_taken { spec } else { spec.name(&node.host.name) })?;
        let (size, gpu_model) = (node.size.declare(&mut self.config), Some(node.gpu_model.clone()));
        self.auditor.add_machine(
            id,
            Machine { size, gpu_model, rack: Some(node.host.rack.clone()), ..Machine::default() },
        );
        Ok(id)
    }

    /// Brings back the node at `index` of the cluster, or ends its drain.
    pub(super) fn bring_up(&mut self, index: usize, node: &'a Node) -> Result<(), Error> {
        if let Some(id) = self.nodes[index] {
            return self.handle.resume_node(id).inspect(|()| self.auditor.resume_node(id));
        }
        let id = self.add_node(node)?;
        self.nodes[index] = Some(id);
        self.racks.insert(id, &node.host.rack);
        let same =
            self.hosts.iter_mut().filter(|it| it.0.name.eq_ignore_ascii_case(&node.host.name));
        same.for_each(|it| it.1 = Some(id));
        Ok(())
    }

    pub(super) fn drain(&mut self, index: usize) -> Result<(), Error> {
        self.nodes[index].map_or(Ok(()), |id| {
            self.handle.drain_node(id).inspect(|()| self.auditor.drain_node(id))
        })
    }

    pub(super) fn bring_down(&mut self, index: usize) -> Result<(), Error> {
        let Some(id) = self.nodes[index].take() else { return Ok(()) };
        self.hosts.iter_mut().for_each(|it| _ = it.1.take_if(|it| *it == id));
        self.handle.remove_node(id).inspect(|()| self.auditor.remove_node(id))
    }

    pub(super) fn size_of(&mut self, node: &Node) -> Resources {
        node.size.declare(&mut self.config)
    }

    fn note_labels(&mut self, scenario: &Scenario<'_>) {
        let metrics = self.handle.brief_metrics();
        for label in scenario.cluster.labels() {
            let mut queues = metrics.queues().iter().filter(|it| it.label() == label);
            if !heeds_labels(&self.config) {
                self.notes.insert(
                    "These fair queues declare no labels, so they ignore the nodes'.".into(),
                );
            } else if self.config.is_non_exclusive(label) {
                continue;
            } else if !self.is_capacity() && scenario.config.declared_labels().all(|it| it != label)
            {
                self.notes.insert(format!("The queues do not declare the label {label:?}, and its nodes serve only the jobs that ask for it."));
            } else if self.is_capacity()
                && !queues.any(|it| it.path() != "root" && !it.guarantee().is_zero())
            {
                self.notes.insert(format!(
                    "No queue has capacity on the label {label:?}, and its nodes serve only the \
                    jobs that ask for it."
                ));
            }
        }
    }

    /// The auditor is not told the labels, so with them it checks only the nodes.
    fn audit_maxima(&mut self) {
        let metrics = self.handle.brief_metrics();
        if metrics.queues().iter().any(|queue| !queue.label().is_empty()) {
            return;
        }
        for queue in metrics.queues() {
            let kinds =
                metrics.resource_types().iter().map(|it| it.0).filter(|&it| self.enforces(it));
            let limits = kinds.filter_map(|kind| Some((kind, queue.max().amount(kind)?)));
            let limits: Vec<_> =
                limits.filter(|&(kind, most)| most < metrics.total().get(kind)).collect();
            if !limits.is_empty() {
                self.auditor.limit_queue(queue.path(), &limits);
            }
        }
    }

    /// Adds the pass's events to `events`, but for the releases that were asked for.
    pub(super) fn pass(&mut self, now: Time, events: &mut Vec<Event>) -> Pass {
        let pass = self.shard.pass(now);
        for event in self.shard.events() {
            self.auditor.observe(&event);
            if !matches!(event, Event::Released(_, ReleaseReason::Requested)) {
                events.push(event);
            }
        }
        pass
    }

    pub(super) fn submit(&mut self, job: &Job, now: Time) -> Result<(AppId, AppStatus), Error> {
        let mut spec = AppSpec::new().name(&job.name).user(&job.user).groups(&job.groups);
        spec = job.queue.iter().fold(spec, AppSpec::queue);
        spec = job.priority.into_iter().fold(spec, AppSpec::priority);
        spec = job.workflow.iter().fold(spec, |spec, it| spec.workflow(it));
        spec = job.lifetime_ms.map(Duration::from_millis).into_iter().fold(spec, AppSpec::lifetime);
        spec = job.master.iter().map(|it| it.declare(&mut self.config)).fold(spec, AppSpec::master);
        match &job.label {
            Some(label) if heeds_labels(&self.config) => spec = spec.label(label),
            Some(_) => {
                _ = self
                    .notes
                    .insert("These fair queues declare no labels, so they ignore the jobs'.".into())
            }
            None => {}
        }
        let app = self.handle.submit(&spec, now)?;
        let status = self.handle.status(app)?;
        let (queue, user, master) =
            (status.queue().into(), job.user.clone(), status.master().cloned());
        self.auditor.admit(
            app,
            Applicant { queue, user, master, may_expire: true, ..Applicant::default() },
        );
        Ok((app, status))
    }

    /// Its containers go, and it waits for a new master.
    pub(super) fn restart(&mut self, app: AppId, now: Time) -> Result<(), Error> {
        let attempt = self.handle.new_attempt(app, Workers::Release, now);
        attempt.map(|_| self.auditor.new_attempt(app, Workers::Release))
    }

    pub(super) fn finish(&mut self, app: AppId) -> Result<(), Error> {
        self.handle.finish(app).inspect(|()| self.auditor.finish(app))
    }

    /// Opens an ask for none yet. Also gives the size that its containers will have.
    pub(super) fn open(
        &mut self,
        app: AppId,
        tasks: &Tasks,
        tag: u64,
        now: Time,
    ) -> Result<(AskId, Resources), Error> {
        let spec = self.spec_of(tasks, tag).count(0);
        let ask = self.handle.ask(app, &spec, now)?;
        let size = self.handle.size_of(ask)?;
        self.auditor.request(ask, app, request_of(tasks, &size, tag));
        Ok((ask, size))
    }

    /// Each kind comes with its count and its tag, and gets an ask and its size.
    pub(super) fn open_gang(
        &mut self,
        app: AppId,
        kinds: &[(&Tasks, u64, u64)],
        now: Time,
    ) -> Result<Vec<(AskId, Resources)>, Error> {
        let within = kinds[0].0.within;
        let spec = kinds.iter().fold(GangSpec::new(), |gang, &(tasks, count, tag)| {
            gang.members(self.spec_of(tasks, tag).count(count as u32))
        });
        let asks =
            self.handle.ask_gang(app, &within.into_iter().fold(spec, GangSpec::within), now)?;
        let opened: Vec<_> = asks
            .into_iter()
            .map(|ask| Ok((ask, self.handle.size_of(ask)?)))
            .collect::<Result<_, Error>>()?;
        let kinds = opened.iter().zip(kinds).map(|((ask, size), &(tasks, count, tag))| {
            (*ask, request_of(tasks, size, tag), count as u32)
        });
        self.auditor
            .gang(app, GangRequest { kinds: kinds.collect(), within, replaces_losses: true });
        Ok(opened)
    }

    fn spec_of(&mut self, tasks: &Tasks, tag: u64) -> AskSpec {
        let spec = AskSpec::new(tasks.size.declare(&mut self.config)).tag(tag);
        let spec = spec.priority(tasks.priority).gpu_models(&tasks.gpu_models);
        let spec =
            tasks.estimate_ms.map(Duration::from_millis).into_iter().fold(spec, AskSpec::estimate);
        let spec = spread_of(tasks)
            .map(|(level, most)| Constraint::max_per(level, most))
            .fold(spec, AskSpec::constraint);
        let spec = match tasks.host.map(|host| self.hosts[host]) {
            Some((_, Some(node))) => spec.prefer_host(node),
            Some((host, None)) => spec.prefer_rack(&host.rack),
            None => spec,
        };
        if tasks.is_opportunistic { spec.opportunistic() } else { spec }
    }

    pub(super) fn add(&mut self, ask: AskId, count: u32, now: Time) -> Result<(), Error> {
        self.handle.add(ask, count, now).inspect(|()| self.auditor.add(ask, count))
    }

    pub(super) fn close(&mut self, ask: AskId) -> Result<(), Error> {
        self.handle.cancel(ask).map(|withdrawn| self.auditor.cancel(ask, withdrawn))
    }

    pub(super) fn release(&mut self, container: ContainerId) -> Result<(), Error> {
        self.shard.release(container).inspect(|()| self.auditor.release(container))
    }

    /// Counts a container on `node` that preferred one of the trace's hosts.
    pub(super) fn count_locality(&self, host: usize, node: NodeId, counts: &mut Locality) {
        let (host, preferred) = self.hosts[host];
        let rack = preferred.map_or(host.rack.as_str(), |it| self.racks[&it]);
        match () {
            () if preferred == Some(node) => counts.host += 1,
            () if self.racks[&node] == rack => counts.rack += 1,
            () => counts.elsewhere += 1,
        }
    }
}

fn spread_of(tasks: &Tasks) -> impl Iterator<Item = (&'static str, u32)> {
    [("node", tasks.max_per_node), ("rack", tasks.max_per_rack)]
        .into_iter()
        .filter_map(|(level, most)| Some((level, most?)))
}

fn request_of(tasks: &Tasks, size: &Resources, tag: u64) -> Request {
    Request {
        size: size.clone(),
        tag,
        gpu_models: tasks.gpu_models.clone(),
        is_opportunistic: tasks.is_opportunistic,
        max_per: spread_of(tasks).collect(),
        ..Request::default()
    }
}

fn auditor(metrics: &Metrics, config: &Config) -> Auditor {
    let custom = metrics.resource_types().iter().filter(|it| it.0 > ResourceType::CPU);
    let custom: Vec<_> = custom.map(|(kind, name)| (name.as_str(), *kind)).collect();
    let gpus = custom.iter().filter(|it| it.0 == GPU).map(|it| it.1);
    let capacity = config.capacity_calculator().map(|calculator| (calculator, Resources::ZERO));
    let rules = Rules { capacity, never_lends: true, ..Rules::default() };
    gpus.fold(Auditor::new(&custom), Auditor::with_gpus).with_rules(rules, 1)
}
