//! No overcommit. All of a node's events come from one shard, in order, so this check is exact.

use std::collections::VecDeque;

use allotter::{ContainerId, GpuSet, NodeId};
use rustc_hash::{FxHashMap, FxHashSet};

use super::amounts::{Amounts, Types};
use super::asks::Charge;
use super::containers::{Kind, Running};
use super::{Machine, Places, Violation};

/// One GPU, in thousandths.
const DEVICE: i128 = 1000;

/// What containers of one kind hold of a node.
struct Load {
    amounts: Amounts,
    /// As far as the last device that has been used.
    by_device: Vec<i128>,
}

impl Load {
    fn none(types: &Types) -> Self {
        Self { amounts: types.zero(), by_device: Vec::new() }
    }

    fn on(&self, device: usize) -> i128 {
        self.by_device.get(device).copied().unwrap_or(0)
    }
}

pub(super) struct Node {
    pub(super) id: NodeId,
    pub(super) size: Amounts,
    pub(super) partition: usize,
    /// The partitions that it has been told to move to, oldest first.
    pub(super) coming_partitions: VecDeque<usize>,
    /// Its size once it has followed every command.
    pub(super) last_size: Amounts,
    pub(super) containers: FxHashSet<ContainerId>,
    pub(super) takes_grants: bool,
    /// Its removal has been commanded, or its shard is dying.
    pub(super) is_leaving: bool,
    /// A container was warned here since the last rest without deadlines. The room is held for the
    /// starved ask until a round of preemption frees it, although its victims may have ended or been spared.
    pub(super) may_hold_room: bool,
    /// The opportunistic containers that have not started.
    pub(super) queued: usize,
    held: Load,
    /// By those that have, if any ever has.
    opportunistic: Option<Box<Load>>,
    rack: Option<String>,
    domains: Vec<(&'static str, String)>,
    pub(super) gpu_model: Option<String>,
}

impl Node {
    pub(super) fn new(id: NodeId, machine: Machine, types: &Types) -> Self {
        Self {
            id,
            size: types.read(&machine.size),
            partition: machine.partition,
            coming_partitions: VecDeque::new(),
            last_size: types.read(&machine.size),
            containers: FxHashSet::default(),
            takes_grants: true,
            is_leaving: false,
            may_hold_room: false,
            queued: 0,
            held: Load::none(types),
            opportunistic: None,
            rack: machine.rack,
            domains: machine.domains,
            gpu_model: machine.gpu_model,
        }
    }

    /// Its partition once it has followed every command.
    pub(super) fn last_partition(&self) -> usize {
        *self.coming_partitions.back().unwrap_or(&self.partition)
    }

    pub(super) fn domain(&self, level: &str) -> Option<String> {
        match level {
            "node" => Some(self.id.to_string()),
            "rack" => self.rack.clone(),
            _ => self.domains.iter().find(|it| it.0 == level).map(|it| it.1.clone()),
        }
    }

    pub(super) fn enter(&mut self, id: ContainerId, running: &Running, types: &Types) {
        self.containers.insert(id);
        self.post(running, 1, types);
    }

    pub(super) fn leave(&mut self, id: ContainerId, running: &Running, types: &Types) {
        self.containers.remove(&id);
        self.post(running, -1, types);
    }

    fn post(&mut self, running: &Running, sign: i8, types: &Types) {
        let load = match running.kind {
            Kind::Guaranteed => &mut self.held,
            Kind::Opportunistic => {
                self.opportunistic.get_or_insert_with(|| Box::new(Load::none(types)))
            }
            Kind::Queued => return self.queued = self.queued.wrapping_add_signed(sign.into()),
        };
        load.amounts.shift(&running.charge.size, sign);
        for device in running.gpus.indices() {
            load.by_device.resize(load.by_device.len().max(device + 1), 0);
            let share = types.gpu_in(&running.charge.size).min(DEVICE);
            load.by_device[device] += i128::from(sign) * share;
        }
    }

    fn devices(&self, types: &Types) -> usize {
        (types.gpu_in(&self.size) / DEVICE) as usize
    }

    /// What rules the node out for such a container, room aside.
    pub(super) fn objection(&self, charge: &Charge, blacklist: &Places) -> Option<&'static str> {
        let is_in = |places: &Places| places.include(self.id, self.rack.as_ref());
        let has_model = |model: &String| Some(model) == self.gpu_model.as_ref();
        if charge.partition != self.partition {
            Some("a node with another label")
        } else if !charge.gpu_models.is_empty() && !charge.gpu_models.iter().any(has_model) {
            Some("a GPU model that it does not accept")
        } else if charge.only_in.as_ref().is_some_and(|places| !is_in(places)) {
            Some("a node outside the places that it insists on")
        } else {
            is_in(blacklist).then_some("a node that its app has blacklisted")
        }
    }

    pub(super) fn has_room_for(&self, size: &Amounts, types: &Types) -> bool {
        let gpu = types.gpu_in(size);
        let has_share = |device: &usize| self.held.on(*device) + gpu.min(DEVICE) <= DEVICE;
        types.used_by(size).all(|kind| self.held.amounts[kind] + size[kind] <= self.size[kind])
            && (gpu == 0 || (0..self.devices(types)).filter(has_share).count() >= devices_for(gpu))
    }

    /// Something of which the opportunistic containers that run have more than is left for them.
    pub(super) fn opportunistic_excess(&self, may_lend: bool, types: &Types) -> Option<String> {
        let opportunistic = self.opportunistic.as_ref()?;
        let is_over =
            |held, whole, owned| held > 0 && held + if may_lend { 0 } else { owned } > whole;
        let mut kinds = 0..types.enforced;
        let kind = kinds
            .find(|&it| is_over(opportunistic.amounts[it], self.size[it], self.held.amounts[it]));
        let whole = |device| if device < self.devices(types) { DEVICE } else { 0 };
        let mut devices = 0..opportunistic.by_device.len();
        let device = devices.find(|&it| is_over(opportunistic.on(it), whole(it), self.held.on(it)));
        kind.map(|kind| types.name(kind)).or(device.map(|device| format!("device {device}")))
    }

    /// Judges what a container has gained, once that is entered.
    pub(super) fn check_room(&self, size: &Amounts, types: &Types) -> Result<(), Violation> {
        let node = self.id;
        if !self.takes_grants {
            return Err(Violation::NodeClosed(node));
        }
        if let Some(kind) =
            types.used_by(size).find(|&kind| self.held.amounts[kind] > self.size[kind])
        {
            let (resource, held, size) =
                (types.name(kind), self.held.amounts[kind], self.size[kind]);
            return Err(Violation::Overcommit { node, resource, held, size });
        }
        Ok(())
    }

    /// Judges a grant that has been entered.
    pub(super) fn check(
        &self,
        size: &Amounts,
        gpus: GpuSet,
        types: &Types,
    ) -> Result<(), Violation> {
        self.check_room(size, types)?;
        let cause = if types.gpu.is_none() {
            return Ok(());
        } else if gpus.len() != devices_for(types.gpu_in(size)) {
            "the wrong number of devices"
        } else if gpus.indices().any(|device| device >= self.devices(types)) {
            "a device that it lacks"
        } else if gpus.indices().any(|device| self.held.on(device) > DEVICE) {
            "more than the whole of a device"
        } else {
            return Ok(());
        };
        Err(Violation::WrongDevices { node: self.id, cause })
    }
}

fn devices_for(gpu: i128) -> usize {
    ((gpu + DEVICE - 1) / DEVICE) as usize
}

#[derive(Default)]
pub(super) struct Nodes(pub(super) FxHashMap<NodeId, Node>);

impl Nodes {
    pub(super) fn known(&mut self, id: NodeId) -> Result<&mut Node, Violation> {
        self.0.get_mut(&id).ok_or(Violation::UnknownNode(id))
    }

    pub(super) fn expect_empty(&mut self, id: NodeId) -> Result<(), Violation> {
        self.known(id)?.containers.is_empty().then_some(()).ok_or(Violation::NodeNotEmpty(id))
    }
}
