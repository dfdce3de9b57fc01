//! Reads the state from what the handles and the shards share.

use std::collections::{BTreeMap, HashMap};

use super::format::{self, State};
use crate::handle::Handle;
use crate::model::{AskId, ContainerId, Error, OnLoss, Resources, Time};
use crate::registry::{Admission, App, Registry};
use crate::shared::{Ask, AskKind, ContainerStatus, Gang, NodeRecord, Shared, Terms};
use crate::sync::Arc;

/// A paused shard still passes for a moment when it is given a call.
const TRIES: usize = 4;

impl Handle {
    /// All that a host must keep for a restart, as one value for [`restore`](crate::restore): the nodes, apps,
    /// asks, gangs and containers, and the recent usage. It needs the feature `save` and
    /// [`Config::list_containers`](crate::Config::list_containers).
    ///
    /// It stalls no shard. If one is at work meanwhile, the value would be of no one moment, and the call gives
    /// [`Error::Busy`]: [pause](crate::Runtime::pause) first, or shut the runtime down. Read the events that
    /// are left, since the value has their effects.
    pub fn save(&self, now: Time) -> Result<Vec<u8>, Error> {
        self.check_listing_is_on()?;
        let links = || {
            self.shared
                .links
                .iter()
                .enumerate()
                .filter(|it| self.shared.dead_shards() >> it.0 & 1 == 0)
        };
        let passes = || links().map(|it| it.1.containers.count_passes(0)).collect::<Vec<_>>();
        let has_calls = || links().any(|it| !it.1.inbox.is_empty());
        let attempt = |_| {
            let before = passes();
            (before.iter().all(|it| it % 2 == 0) && !has_calls()).then_some(())?;
            Some(read(&self.shared, now)).filter(|_| passes() == before)
        };
        (0..TRIES).find_map(attempt).map(|it| it.to_bytes()).ok_or(Error::Busy)
    }
}

fn read(shared: &Shared, now: Time) -> State {
    let registry = shared.registry.load();
    let mut nodes: Vec<_> =
        (0..shared.node_ids.extent()).filter_map(|it| shared.nodes.record(it)).collect();
    nodes.sort_unstable_by_key(|it| (it.arrival, it.id));
    let mut containers: Vec<_> = shared.links.iter().flat_map(|it| it.containers.all()).collect();
    containers.sort_by_key(|it| it.started_at);

    let is_alive = |ask: &Arc<Ask>| registry.app(ask.app).is_ok_and(|it| it.attempt == ask.attempt);
    let open = shared
        .asks
        .slots()
        .filter_map(|slot| shared.asks.peek(slot, |it| it.cloned()))
        .filter(is_alive);
    let (updates, mut open): (Vec<_>, Vec<_>) = open.partition(|it| it.kind == AskKind::Update);
    open.sort_unstable_by_key(|it| (it.app, it.arrival));
    let updates: HashMap<_, _> = updates
        .iter()
        .filter_map(|it| it.update.as_deref())
        .map(|it| (it.container, &it.grows_to))
        .collect();

    let mut asks = Asks::default();
    open.iter().for_each(|ask| asks.add_open(&registry, ask));
    for status in containers.iter().filter(|it| it.stop_reason.is_none()) {
        asks.add_those_of(&registry, status);
    }
    State {
        time: now.as_nanos(),
        shards: shared.links.len(),
        resource_types: registry.config.types.names().map(String::from).collect(),
        nodes: nodes.iter().map(|it| node(it)).collect(),
        apps: registry.apps_by_arrival().into_iter().map(|it| app(&registry, it)).collect(),
        asks: asks.all,
        gangs: asks.gangs.into_values().collect(),
        containers: containers.iter().filter_map(|it| container(it, &updates)).collect(),
        recent_usage: registry.recent_usage(),
        gang_lengths: shared.gangs.get().map(|it| it.lengths.cells()).unwrap_or_default(),
    }
}

fn node(record: &NodeRecord) -> format::Node {
    let spec = record.spec.clone();
    format::Node {
        id: record.id.to_bits(),
        name: spec.name,
        joined_at: record.joined_at.as_nanos(),
        size: spec.size,
        rack: spec.rack,
        domains: spec.domains,
        attributes: spec.attributes,
        label: spec.label,
        gpu_model: spec.gpu_model,
        gpu_ids: spec.gpu_ids,
        withdrawn_gpus: spec.withdrawn_gpus,
        is_draining: spec.is_drained,
    }
}

fn app(registry: &Registry, app: &App) -> format::App {
    let blacklist = app.blacklist.as_deref().cloned().unwrap_or_default();
    format::App {
        id: app.id.to_bits(),
        name: app.name.as_deref().unwrap_or_default().into(),
        queue: registry.queue(app.leaf).path.to_string(),
        user: app.user.to_string(),
        groups: app.groups.to_vec(),
        priority: app.priority,
        label: registry.config.label_of(app.partition).into(),
        master_label: registry.config.label_of(app.master_partition).into(),
        master: app.master.clone(),
        has_master_started: app.state.has_master_started(app.attempt),
        is_recovered: app.is_recovered,
        is_running: app.is_running(),
        is_active: app.admission == Admission::Active,
        attempt: app.attempt,
        submitted_at: app.submitted_at.as_nanos(),
        expires_at: app.expires_at.map(Time::as_nanos),
        barred_nodes: blacklist.nodes.iter().map(|it| it.to_bits()).collect(),
        barred_racks: blacklist.racks.into_iter().collect(),
    }
}

/// None for one that has not started.
fn container(
    status: &ContainerStatus,
    updates: &HashMap<ContainerId, &Option<Resources>>,
) -> Option<format::Container> {
    let it = status.container;
    Some(format::Container {
        id: it.id().to_bits(),
        node: it.node().to_bits(),
        app: it.app().to_bits(),
        ask: it.ask().map(AskId::to_bits),
        terms_of: status.terms.as_ref().map(|it| it.ask.to_bits()),
        size: it.size(),
        gpus: it.gpus().to_bits(),
        tag: it.tag(),
        priority: status.priority,
        started_at: status.started_at?.as_nanos(),
        is_master: it.is_master(),
        is_opportunistic: it.is_opportunistic(),
        is_essential: it.is_essential(),
        is_borrowed: it.is_borrowed(),
        is_warned: status.preempted_at.is_some(),
        stop_reason: status.stop_reason.map(|it| it.kind().into()),
        grows_to: updates.get(&it.id()).and_then(|&it| it.clone()),
        awaits_promotion: updates.get(&it.id()).is_some_and(|it| it.is_none()),
    })
}

#[derive(Default)]
struct Asks {
    all: Vec<format::Ask>,
    positions: HashMap<AskId, usize>,
    gangs: BTreeMap<AskId, format::Gang>,
}

impl Asks {
    fn push(&mut self, terms: Option<&Terms>, ask: format::Ask) {
        self.positions.insert(AskId::from_bits(ask.id), self.all.len());
        self.all.push(format::Ask {
            estimate: terms.and_then(|it| it.estimate),
            constraints: terms.and_then(|it| Some(it.constraints.as_ref()?.spec.clone())),
            ..ask
        });
        if let Some((gang, _)) = terms.and_then(|it| it.gang.as_ref()) {
            self.gangs.entry(gang.id()).or_insert_with(|| self::gang(gang));
        }
    }

    fn add_open(&mut self, registry: &Registry, ask: &Ask) {
        let (Some(count), preferences) = (ask.demand.pending(), ask.preferences.as_deref()) else {
            return;
        };
        let saved = format::Ask {
            id: ask.id.to_bits(),
            app: ask.app.to_bits(),
            is_open: true,
            is_master: ask.is_master,
            is_opportunistic: ask.kind == AskKind::Opportunistic,
            size: ask.size.clone(),
            count,
            waiting_since: ask.demand.oldest().map(Time::as_nanos),
            priority: ask.priority,
            tag: ask.tag,
            label: registry.config.label_of(ask.partition).into(),
            hosts: preferences
                .iter()
                .flat_map(|it| it.hosts.iter())
                .map(|it| it.to_bits())
                .collect(),
            racks: preferences.map(|it| it.racks.to_vec()).unwrap_or_default(),
            insists_on_locality: preferences.is_some_and(|it| !it.relaxes),
            missed_since: preferences.and_then(|it| it.missed_since()).map(Time::as_nanos),
            gpu_models: ask.gpu_models.to_vec(),
            ..Default::default()
        };
        self.push(ask.terms.as_deref(), saved);
    }

    /// Gives a container that has not started back to its ask, and keeps the terms of one whose ask has closed.
    fn add_those_of(&mut self, registry: &Registry, status: &ContainerStatus) {
        let container = status.container;
        if status.started_at.is_none() {
            container
                .ask()
                .and_then(|it| self.positions.get(&it))
                .inspect(|&&at| self.all[at].count += 1);
        }
        let Some(terms) = status.terms.as_ref().filter(|_| registry.app(container.app()).is_ok())
        else {
            return;
        };
        let (all, label) = match &terms.gang {
            Some((gang, _)) => {
                let of_kind =
                    |kind: usize| (Terms::of_member(gang, kind), gang.members[kind].size.clone());
                (
                    (0..gang.members.len()).map(of_kind).collect(),
                    registry.config.label_of(gang.partition),
                )
            }
            None => (vec![(terms.clone(), container.size())], ""),
        };
        for (terms, size) in all {
            if !self.positions.contains_key(&terms.ask) {
                let (id, app) = (terms.ask.to_bits(), container.app().to_bits());
                self.push(
                    Some(&terms),
                    format::Ask { id, app, size, label: label.into(), ..Default::default() },
                );
            }
        }
    }
}

fn gang(gang: &Gang) -> format::Gang {
    gang.peek(|state| format::Gang {
        members: (gang.members.iter().enumerate())
            .map(|(kind, it)| format::Member {
                ask: it.ask.to_bits(),
                min: it.min,
                missing: state.missing(kind),
            })
            .collect(),
        required: gang.required,
        preferred: gang.preferred,
        release_after: if let OnLoss::ReleaseAfter(wait) = gang.on_loss {
            Some(wait)
        } else {
            None
        },
        likely_length: gang.likely_length,
        domain: state.domain,
        started_at: state.started_at.map(Time::as_nanos),
        short_since: state.short_since.as_nanos(),
    })
}
