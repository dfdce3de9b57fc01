//! Builds an engine from a saved state, with its shards paused and on the caller's thread.

use std::collections::HashMap;

use super::format::{self, State};
use super::{RestoreError, Restored};
use crate::config::Config;
use crate::handle::Handle;
use crate::model::{
    AppId, AppSpec, AskId, AskSpec, Blacklist, Constraints, ContainerId, Error, Event, GpuSet,
    Level, Member, NO_ASK, NameKey, NodeId, NodeSpec, OnLoss, ReleaseReason, Resources,
    RunningContainer, ShardId, Time,
};
use crate::registry::{Admission, App};
use crate::shard::Shard;
use crate::shared::{
    Ask, AskKind, Demand, Gang, MAX_PENDING, NodeRecord, Pacing, Preferences, Terms, signal,
};
use crate::sync::Arc;

type Result<T> = std::result::Result<T, RestoreError>;

/// As [`start`](crate::start), from what [`Handle::save`] gave. It is whole or not at all, and the schedule goes on
/// as it would have, except that waits for preemption and for reservations start again, and gangs are
/// planned anew. It needs the feature `save`.
///
/// The configuration may differ as it may in a [reload](Handle::reload), and in its shards. Everything gets a
/// new id, which is in [`Restored`]. A container that must stop is told so again, and a warning of preemption is
/// withdrawn; the rest has no event. Release the containers that have ended meanwhile.
///
/// ```
/// use allotter::{Config, NodeSpec, Resources, Time};
///
/// let config = Config::new().list_containers(true);
/// let (handle, mut shards) = allotter::start(config.clone())?;
/// let old = handle.add_node(&NodeSpec::new(Resources::new(4096, 4)).name("n1"))?;
/// shards[0].pass(Time::ZERO);
/// let saved = handle.save(Time::ZERO)?;
///
/// let (handle, shards, restored) = allotter::restore(config, &saved)?;
/// assert_eq!(handle.node_named("n1"), Some(restored.nodes()[&old]));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn restore(config: Config, saved: &[u8]) -> Result<(Handle, Vec<Shard>, Restored)> {
    let state = State::from_bytes(saved)?;
    if !config.types.names().take(state.resource_types.len()).eq(&state.resource_types) {
        return Err(RestoreError::OtherTypes(state.resource_types));
    }
    let (handle, shards) = crate::handle::start(config)?;
    let ids = Restored { time: Time::from_nanos(state.time), ..Restored::default() };
    let events = vec![Vec::new(); shards.len()];
    let mut engine = Restorer { handle, shards, events, ids, state: &state };
    engine.handle.pause();
    engine.add_nodes()?;
    engine.add_apps()?;
    let asks = engine.open_asks()?;
    engine.adopt_containers()?;
    for (id, _) in asks.into_iter().filter(|it| !it.1) {
        // Ignored: a gang's asks all close with the first.
        let _ = engine.handle.cancel(id);
    }
    engine
        .ids
        .asks
        .retain(|_, new| engine.handle.shared.find_ask(*new).is_some_and(|it| !it.is_master));
    engine.restore_history()?;
    engine.settle();
    engine.give_masters_back()?;

    let Restorer { handle, mut shards, events, ids, .. } = engine;
    shards.iter_mut().zip(events).for_each(|(shard, events)| shard.put_back(events));
    handle.resume();
    Ok((handle, shards, ids))
}

/// A capacity leaf's limit on masters is too high until the containers are back, so an app that it holds has
/// this for its master meanwhile.
const UNFIT_MASTER: Resources = Resources::new(Resources::MAX_AMOUNT, 0);

fn is_inactive(app: &format::App) -> bool {
    app.is_running && !app.is_active
}

struct Restorer<'a> {
    handle: Handle,
    shards: Vec<Shard>,
    /// By shard, those that are news to the host.
    events: Vec<Vec<Event>>,
    ids: Restored,
    state: &'a State,
}

fn misfit(what: impl ToString) -> impl FnOnce(Error) -> RestoreError {
    move |error| RestoreError::Misfit(what.to_string(), Box::new(error))
}

fn lacks(what: impl std::fmt::Display) -> RestoreError {
    RestoreError::Damaged(format!("it names {what}, which it does not have"))
}

impl Restorer<'_> {
    fn settle(&mut self) {
        let is_news = |event: &Event| {
            !matches!(
                event,
                Event::NodeAdded(_)
                    | Event::NodeDraining(_)
                    | Event::NodeDrained(_)
                    | Event::Adopted(_)
                    | Event::Backlogged(_)
            )
        };
        let mut has_work = true;
        while std::mem::take(&mut has_work) {
            for (shard, events) in self.shards.iter_mut().zip(&mut self.events) {
                has_work |= shard.pass(self.ids.time).has_work();
                events.extend(shard.events().filter(is_news));
            }
        }
    }

    /// Makes a call that goes through an inbox.
    fn send<T>(
        &mut self,
        call: impl Fn(&Handle) -> std::result::Result<T, Error>,
    ) -> std::result::Result<T, Error> {
        match call(&self.handle) {
            Err(Error::InboxFull(_)) => {
                self.settle();
                call(&self.handle)
            }
            result => result,
        }
    }

    /// A node that was not saved had gone, and so does the id that this gives.
    fn node(&self, old: u64) -> NodeId {
        self.ids.nodes.get(&NodeId::from_bits(old)).copied().unwrap_or(NodeId::from_bits(0))
    }

    fn add_nodes(&mut self) -> Result<()> {
        let keeps_shards = self.state.shards == self.shards.len();
        for node in &self.state.nodes {
            let old = NodeId::from_bits(node.id);
            // One that was leaving may have had the name of its successor.
            node.name
                .as_deref()
                .and_then(|it| self.handle.node_named(it))
                .inspect(|&it| self.handle.shared.node_names.give_up(it, 0));
            let spec = NodeSpec {
                name: node.name.clone(),
                size: node.size.clone(),
                rack: node.rack.clone(),
                domains: node.domains.clone(),
                attributes: node.attributes.clone(),
                label: node.label.clone(),
                gpu_model: node.gpu_model.clone(),
                gpu_ids: node.gpu_ids.clone(),
                withdrawn_gpus: node.withdrawn_gpus.clone(),
                is_drained: node.is_draining,
                shard: keeps_shards.then(|| old.shard()),
                running: Vec::new(),
            };
            let what = node.name.as_ref().map_or(old.to_string(), |it| format!("node {it:?}"));
            let new = self.send(|handle| handle.add_node(&spec)).map_err(misfit(what))?;
            self.ids.nodes.insert(old, new);
            self.handle.shared.racks.settle(NameKey::of(node.rack.as_deref()), new.shard());
        }
        self.settle();
        let shared = &self.handle.shared;
        for node in &self.state.nodes {
            let id = self.node(node.id);
            let record =
                NodeRecord::clone(&shared.nodes.record(id.index()).expect("it has joined"));
            shared.nodes.set_record(
                id,
                Some(NodeRecord { joined_at: Time::from_nanos(node.joined_at), ..record }),
            );
        }
        Ok(())
    }

    /// Those that ran come first, so that no limit gives their places to others.
    fn add_apps(&mut self) -> Result<()> {
        let mut apps: Vec<_> = (1..).zip(&self.state.apps).collect();
        apps.sort_by_key(|(_, app)| (!app.is_active, !app.is_running));
        for (arrival, app) in apps {
            let old = AppId::from_bits(app.id);
            let what =
                if app.name.is_empty() { old.to_string() } else { format!("app {:?}", app.name) };
            let new = self.add_app(app, arrival).map_err(misfit(what))?;
            self.ids.apps.insert(old, new);
        }
        Ok(())
    }

    fn add_app(&self, saved: &format::App, arrival: u64) -> std::result::Result<AppId, Error> {
        let (shared, config) =
            (&*self.handle.shared, self.handle.shared.registry.load().config.clone());
        let spec = AppSpec::new()
            .queue(&saved.queue)
            .user(&saved.user)
            .groups(&saved.groups)
            .name(&saved.name);
        let id = self
            .handle
            .submit(&spec.label("").recovered(), Time::from_nanos(saved.submitted_at))?;
        let blacklist = Blacklist {
            nodes: saved.barred_nodes.iter().map(|&it| self.node(it)).collect(),
            racks: saved.barred_racks.iter().copied().collect(),
        };
        saved.master.iter().try_for_each(|it| config.types.check(it, |_| u64::MAX))?;
        let submitted = App::clone(shared.registry.load().app(id)?);
        let app = App {
            arrival,
            priority: saved.priority,
            partition: config.partition_of(&saved.label)?,
            master_partition: config.partition_of(&saved.master_label)?,
            master: saved
                .master
                .clone()
                .map(|it| if is_inactive(saved) { UNFIT_MASTER } else { it }),
            is_recovered: saved.is_recovered,
            expires_at: saved.expires_at.map(Time::from_nanos),
            blacklist: (blacklist != Blacklist::new()).then(|| Arc::new(blacklist)),
            attempt: saved.attempt.clamp(1, u32::MAX - 1),
            ..submitted
        };
        match saved.has_master_started {
            true => app.state.note_master_started(app.attempt),
            false => app.state.take_back_master(1),
        }
        let admission =
            [(saved.is_active, Admission::Active), (saved.is_running, Admission::Inactive)];
        let input = (
            app,
            admission.into_iter().find(|it| it.0).map(|it| it.1),
            self.state.apps.len() as u64,
        );
        shared.update_registry(&input, |it, _, (app, admission, arrivals)| {
            it.reinstate(app.clone(), admission.clone(), *arrivals)
        })?;
        Ok(id)
    }

    fn give_masters_back(&mut self) -> Result<()> {
        for saved in self.state.apps.iter().filter(|it| is_inactive(it) && it.master.is_some()) {
            let (shared, old) = (&self.handle.shared, AppId::from_bits(saved.id));
            let input = (self.ids.apps[&old], saved.master.clone());
            let given = shared.update_registry(&input, |registry, _, (id, master)| {
                let app = App { master: master.clone(), ..App::clone(registry.app(*id)?) };
                registry.reinstate(app, Some(Admission::Inactive), 0)
            });
            given.map_err(misfit(old))?;
        }
        self.settle();
        Ok(())
    }

    /// Gives each with whether it is to stay open.
    fn open_asks(&mut self) -> Result<Vec<(AskId, bool)>> {
        let gangs = self.state.gangs.iter();
        let gangs: HashMap<_, _> =
            gangs.filter_map(|it| Some((it.members.last()?.ask, it))).collect();
        let mut asks: Vec<(Ask, AskSpec)> = Vec::new();
        let mut positions = HashMap::new();
        for saved in &self.state.asks {
            let old = AskId::from_bits(saved.id);
            let app = *self
                .ids
                .apps
                .get(&AppId::from_bits(saved.app))
                .ok_or_else(|| lacks(AppId::from_bits(saved.app)))?;
            positions.insert(saved.id, asks.len());
            asks.push(self.make_ask(saved, app).map_err(misfit(old))?);
            self.ids.asks.insert(old, asks[asks.len() - 1].0.id);
            // Here, since a gang takes its place among its app's asks after its members.
            if let Some(gang) = gangs.get(&saved.id) {
                let at = gang.members.iter().map(|it| {
                    positions.get(&it.ask).copied().ok_or_else(|| lacks(AskId::from_bits(it.ask)))
                });
                let at = at.collect::<Result<Vec<_>>>()?;
                let gang = Arc::new(self.make_gang(gang, at.iter().map(|&at| &asks[at]).collect()));
                at.iter()
                    .enumerate()
                    .for_each(|(kind, &at)| asks[at].0.terms = Some(Terms::of_member(&gang, kind)));
            }
        }
        let ids: Vec<_> = asks
            .iter()
            .zip(&self.state.asks)
            .map(|(ask, saved)| (ask.0.id, saved.is_open))
            .collect();
        asks.into_iter().for_each(|ask| self.handle.shared.asks.insert(ask.0));
        self.handle.tell_of(ids.iter().map(|it| &it.0), signal::ASK_GREW);
        self.settle();
        Ok(ids)
    }

    /// It keeps its size and its label, as in a reload.
    fn make_ask(
        &self,
        saved: &format::Ask,
        app: AppId,
    ) -> std::result::Result<(Ask, AskSpec), Error> {
        let (shared, registry) = (&*self.handle.shared, self.handle.shared.registry.load());
        registry.config.types.check(&saved.size, |_| u64::MAX)?;
        if saved.is_opportunistic && registry.config.opportunistic.is_none() {
            return Err(Error::OpportunisticOff);
        }
        let spec = AskSpec {
            hosts: saved.hosts.iter().map(|&it| self.node(it)).collect(),
            racks: saved.racks.clone(),
            relaxes_locality: !saved.insists_on_locality,
            estimate: saved.estimate,
            constraints: saved.constraints.clone().map(Box::new),
            ..AskSpec::new(saved.size.clone())
        };
        spec.check_constraints()?;
        let preferences = Preferences::of(&spec, shared)?;
        preferences
            .as_ref()
            .zip(saved.missed_since)
            .inspect(|it| _ = it.0.miss(Time::from_nanos(it.1)));
        let since = saved.waiting_since.map_or(self.ids.time, Time::from_nanos);
        let demand = Demand::new(saved.count.min(MAX_PENDING), since, shared.all_shards())
            .expect("it is not too many");
        let id = shared.asks.reserve()?;
        let ask = Ask {
            partition: registry.config.partition_of(&saved.label)?,
            is_master: saved.is_master,
            kind: if saved.is_opportunistic { AskKind::Opportunistic } else { AskKind::Guaranteed },
            priority: saved.priority,
            tag: saved.tag,
            preferences,
            gpu_models: saved.gpu_models.iter().copied().collect(),
            pacing: saved.is_opportunistic.then(|| Box::new(Pacing::new(self.ids.time))),
            terms: Terms::of(&spec, app, id),
            ..Ask::new(id, registry.app(app)?, saved.size.clone(), demand)
        };
        Ok((ask, spec))
    }

    fn make_gang(&self, saved: &format::Gang, asks: Vec<&(Ask, AskSpec)>) -> Gang {
        let (registry, first) = (self.handle.shared.registry.load(), &asks[0].0);
        let members = asks.iter().zip(&saved.members).map(|((ask, spec), member)| Member {
            ask: ask.id,
            size: ask.size.clone(),
            gpu: registry.config.gpu_in(&ask.size),
            min: member.min,
            tag: ask.tag,
            priority: ask.priority,
            estimate: spec.estimate,
            gpu_models: ask.gpu_models[..].into(),
            constraints: Constraints::of(spec, ask.app, ask.id),
        });
        // The shards plan gangs only once this exists.
        self.handle.shared.gang_board();
        let app = registry.app(first.app).expect("no pass has run since its asks were made");
        let mut gang =
            Gang::new(app, first.partition, members.collect(), Time::from_nanos(saved.short_since));
        (gang.required, gang.preferred, gang.likely_length) =
            (saved.required, saved.preferred, saved.likely_length);
        gang.set_life(
            saved.release_after.map_or(OnLoss::Replace, OnLoss::ReleaseAfter),
            saved.started_at.is_some(),
        );
        // A node's key is made from its id, so there the first member to come brings it.
        let domain = saved.domain.filter(|_| saved.required != Some(Level::NODE));
        gang.resume(
            saved.members.iter().map(|it| it.missing),
            domain,
            saved.started_at.map(Time::from_nanos),
        );
        gang
    }

    fn adopt_containers(&mut self) -> Result<()> {
        // The guaranteed ones first, as on a node that joins.
        let (later, first): (Vec<_>, Vec<_>) =
            self.state.containers.iter().partition(|it| it.is_opportunistic);
        for saved in first.into_iter().chain(later) {
            let old = ContainerId::from_bits(saved.id);
            let new = self.adopt(saved).map_err(misfit(old))?;
            self.ids.containers.extend(new.map(|new| (old, new)));
        }
        self.settle();
        for saved in &self.state.containers {
            let old = ContainerId::from_bits(saved.id);
            let Some(&new) = self.ids.containers.get(&old) else { continue };
            if let Some(size) = &saved.grows_to {
                self.send(|handle| handle.resize(new, size.clone())).map_err(misfit(old))?;
            } else if saved.awaits_promotion {
                self.send(|handle| handle.promote(new)).map_err(misfit(old))?;
            }
        }
        Ok(())
    }

    fn adopt(
        &mut self,
        saved: &format::Container,
    ) -> std::result::Result<Option<ContainerId>, Error> {
        let (shared, node) = (&self.handle.shared, self.node(saved.node));
        let ask = |old: Option<u64>| self.ids.asks.get(&AskId::from_bits(old?)).copied();
        let stop = saved.stop_reason.as_deref().map(|kind| {
            format::STOP_REASONS
                .into_iter()
                .find(|it| it.kind() == kind)
                .unwrap_or(ReleaseReason::AppFinished)
        });
        // With no app it is not adopted, which is right too for one that was told to stop if stops are no longer confirmed.
        let confirms_stops = shared.registry.peek(|it| it.config.confirms_stops);
        let app = self
            .ids
            .apps
            .get(&AppId::from_bits(saved.app))
            .filter(|_| stop.is_none() || confirms_stops);
        let running = RunningContainer {
            tag: saved.tag,
            is_master: saved.is_master,
            is_opportunistic: saved.is_opportunistic,
            gpus: GpuSet::from_bits(saved.gpus),
            priority: saved.priority,
            age: self.ids.time.since(Time::from_nanos(saved.started_at)),
            is_borrowed: saved.is_borrowed,
            ..RunningContainer::new(app.copied().unwrap_or(AppId::from_bits(0)), saved.size.clone())
        };
        let record = shared.nodes.record(node.index()).filter(|it| it.id == node);
        let size =
            record.ok_or(Error::UnknownNode(NodeId::from_bits(saved.node)))?.spec.size.clone();
        self.handle.check_node(&NodeSpec::new(size).running(running.clone()))?;

        let terms = ask(saved.terms_of).and_then(|it| shared.find_ask(it)?.terms.clone());
        let gang = terms
            .as_ref()
            .and_then(|it| it.gang.as_ref())
            .filter(|_| saved.is_essential && app.is_some() && stop.is_none());
        // It is counted as missing until it is adopted.
        gang.inspect(|(gang, kind)| gang.expect_member(*kind));
        let running = RunningContainer { is_essential: gang.is_some(), ..running };
        let answers = ask(saved.ask).unwrap_or(NO_ASK);
        let shard: ShardId = node.shard();
        if let Some(reason) = stop.filter(|_| confirms_stops) {
            return self.shards[shard.index()]
                .adopt_stopping(&running, node, answers, reason)
                .map(Some);
        }
        self.shards[shard.index()].adopt(&running, node, (answers, terms), saved.is_warned)
    }

    fn restore_history(&self) -> Result<()> {
        let (shared, state) = (&self.handle.shared, self.state);
        if !state.gang_lengths.is_empty() {
            shared.gang_board().lengths.set_cells(&state.gang_lengths);
        }
        if shared.registry.peek(|it| it.config.shortest_half_life()).is_some() {
            self.handle.restore_usage(&state.recent_usage).map_err(misfit("the recent usage"))?;
        }
        Ok(())
    }
}
