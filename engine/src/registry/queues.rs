//! The queue tree.

use super::{Allotment, GpuQuota, Load, Record, Registry};
use crate::accounting::QueueState;
use crate::config::{Access, Acl, AppOrder, Config, Policy, QueueConfig, full_path};
use crate::model::{Error, NameKey, Partition, QueueSlot, Resources};
use crate::registry::mappings;
use crate::rules::am_share;
use crate::sync::Arc;

pub(crate) const ROOT_SLOT: QueueSlot = QueueSlot(0);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Parent,
    Leaf,
    /// One user's apps in a capacity leaf. It has the leaf's path and settings.
    User,
}

#[derive(Clone)]
pub(crate) struct Queue {
    pub(crate) slot: QueueSlot,
    /// `NONE` for the root.
    pub(crate) parent: QueueSlot,
    pub(crate) path: Arc<str>,
    /// What tells it from its siblings: its path, or the name of its user.
    pub(crate) name: Arc<str>,
    pub(crate) kind: Kind,
    /// Whether it goes when it is empty.
    pub(crate) is_dynamic: bool,
    /// With the inherited settings and the defaults filled in.
    pub(crate) settings: Arc<QueueConfig>,
    /// By partition. Empty if it has its family's.
    pub(crate) own_allotments: Box<[Allotment]>,
    pub(crate) gpu_quotas: Box<[GpuQuota]>,
    /// The same for as long as the queue exists, and so its identity.
    pub(crate) state: Arc<QueueState>,
}

impl Queue {
    /// For a user's queue.
    pub(crate) fn user_weight(&self) -> f64 {
        self.settings.capacity.user_weight(&self.name)
    }

    /// What the masters of a fair leaf may hold, given its fair `share` and what is `free`.
    pub(crate) fn master_limit(
        &self,
        partition: Partition,
        share: &Resources,
        [total, free]: [&Resources; 2],
        config: &Config,
    ) -> Resources {
        let types = config.types.len();
        let (fraction, allotment) =
            (self.settings.max_am_share.flatten(), &self.own_allotments[partition]);
        // YARN goes by what is free alone, so on a full cluster it lets no master in.
        let has_none = self.state.of(partition).masters.used().is_zero();
        // Nor an urgent one, which could make room for itself.
        let makes_room =
            config.within_queues().is_some() && self.settings.preemption.is_preemptable_within();
        let room = Resources::from_fn(types, |kind| {
            let owed = if has_none || makes_room { u64::MAX } else { allotment.min.get(kind) };
            owed.min(total.get(kind)).max(free.get(kind))
        });
        am_share::limit(fraction, &allotment.max, share, &room, types)
    }

    /// Whether its key, or those of its apps, depend on how much memory is wanted and not only on
    /// whether any is. The answer is the same for every partition, so one ask can wait in several.
    pub(crate) fn weighs_demand(&self, parent: &Self, config: &Config) -> bool {
        if config.is_capacity() {
            return self.kind == Kind::User
                && self.settings.capacity.app_order == AppOrder::FairBySize;
        }
        let is_under_fair = parent.settings.fair.policy() == Policy::Fair;
        (self.kind == Kind::Leaf && config.fair.weighs_by_size)
            || (is_under_fair && self.own_allotments.iter().any(|it| it.min.memory_mb() > 0))
    }

    /// Less for a parent than for any queue beneath it.
    pub(crate) fn depth_rank(&self) -> (usize, bool) {
        (self.path.len(), self.kind == Kind::User)
    }
}

impl Registry {
    pub(crate) fn queue(&self, slot: QueueSlot) -> &Queue {
        &self.queues[slot]
    }

    pub(crate) fn queue_at(&self, path: &str) -> Option<&Queue> {
        self.paths.get(path).map(|&slot| self.queue(slot))
    }

    /// The full path for a name, which in capacity queues may be a queue's own, if only one has it.
    pub(crate) fn path_for(&self, name: &str) -> Result<String, Error> {
        if self.config.is_capacity() { mappings::resolve(self, name) } else { Ok(full_path(name)) }
    }

    pub(crate) fn leaf_at(&self, path: &str) -> Result<QueueSlot, Error> {
        match self.queue_at(path) {
            Some(queue) if queue.kind == Kind::Leaf => Ok(queue.slot),
            Some(_) => Err(Error::NotALeaf(path.into())),
            None => Err(Error::UnknownQueue(path.into())),
        }
    }

    /// In order, so a parent comes before its children.
    pub(crate) fn paths(&self) -> impl Iterator<Item = &Arc<str>> {
        self.paths.keys()
    }

    /// The paths of the capacity queues that have this name of their own.
    pub(super) fn paths_named(&self, name: &str) -> impl Iterator<Item = &Arc<str>> {
        let key = key_of(name);
        let all = self.names.range((key, ROOT_SLOT)..).take_while(move |it| it.0 == key);
        all.map(|it| &self.queue(it.1).path).filter(move |path| last_part(path) == name)
    }

    /// By partition.
    pub(crate) fn allotments<'a>(&'a self, queue: &'a Queue) -> &'a [Allotment] {
        match &*queue.own_allotments {
            [] => &self.families.by_parent[queue.parent].allotments,
            own => own,
        }
    }

    /// The queue and its ancestors, up to the root.
    pub(crate) fn lineage(&self, slot: QueueSlot) -> impl Iterator<Item = &Queue> {
        let parent = |queue: &&Queue| self.queues.get(queue.parent).map(|parent| &**parent);
        std::iter::successors(Some(self.queue(slot)), parent)
    }

    /// A parent's queues or a leaf's user queues, by name.
    pub(crate) fn children(&self, slot: QueueSlot) -> impl Iterator<Item = &Queue> {
        let family = self.children.range((slot, Arc::from(""))..(slot.next(), Arc::from("")));
        family.map(|(_, &child)| self.queue(child))
    }

    pub(crate) fn load(&self, slot: QueueSlot) -> Load {
        self.loads.get(slot).copied().unwrap_or_default()
    }

    pub(crate) fn access(&self, queue: QueueSlot, user: &str, groups: &[String]) -> Access {
        let admits = |acl: &Option<Acl>| acl.as_ref().is_some_and(|acl| acl.admits(user, groups));
        let given_by = |queue: &Queue| match &queue.settings {
            it if admits(&it.acl_administer) => Access::Administer,
            it if admits(&it.acl_submit) => Access::Submit,
            _ => Access::None,
        };
        self.lineage(queue).map(given_by).fold(Access::None, Access::max)
    }

    pub(super) fn check_access(
        &self,
        leaf: QueueSlot,
        user: &str,
        groups: &[String],
    ) -> Result<(), Error> {
        if self.access(leaf, user, groups) >= Access::Submit {
            return Ok(());
        }
        Err(Error::AccessDenied { user: user.into(), queue: self.queue(leaf).path.to_string() })
    }

    pub(super) fn resolve(&self, settings: QueueConfig, parent: QueueSlot) -> Arc<QueueConfig> {
        let spares = self.config.fair.spares_masters.get(&settings.path).copied();
        let settings = spares.into_iter().fold(settings, QueueConfig::spare_masters);
        let above = self.queues.get(parent).map(|parent| &*parent.settings);
        Arc::new(settings.resolved(above, &self.config))
    }

    /// A capacity queue has no allotment until it is next reallotted.
    pub(super) fn add_queue(
        &mut self,
        parent: QueueSlot,
        name: Arc<str>,
        kind: Kind,
        is_dynamic: bool,
        settings: Arc<QueueConfig>,
    ) -> QueueSlot {
        let slot = self.free_slots.remove_min().unwrap_or(QueueSlot(self.queues.len() as u32));
        let path = if kind == Kind::User { self.queue(parent).path.clone() } else { name.clone() };
        if kind != Kind::User {
            self.paths.insert(path.clone(), slot);
        }
        if parent != QueueSlot::NONE {
            self.children.insert((parent, name.clone()), slot);
            self.loads.at(parent).children += 1;
        }
        let own_allotments = self.first_allotments(&settings, kind);
        let state = Arc::new(QueueState::new(&self.config));
        let mut queue = Queue {
            slot,
            parent,
            path,
            name,
            kind,
            is_dynamic,
            settings,
            own_allotments,
            gpu_quotas: Box::default(),
            state,
        };
        queue.renew_gpu_quotas();
        if kind != Kind::User && self.config.is_capacity() {
            self.names.insert((key_of(&queue.path), slot));
            self.families.add(&queue);
            if queue.belongs_in_family() {
                queue.own_allotments = Box::default();
            }
        }
        self.queues.insert(slot, Record::new(queue));
        slot
    }

    /// It must have no apps and no children.
    pub(super) fn remove_queue(&mut self, slot: QueueSlot) {
        let queue = self.queues.remove(slot).expect("it is removed once");
        self.children.remove(&(queue.parent, queue.name.clone()));
        self.loads.remove(slot);
        self.loads.at(queue.parent).children -= 1;
        self.passed.remove(&slot);
        self.free_slots.insert(slot);
        for partition in Partition::first(self.cluster.len()) {
            self.am_used.remove(self.index_of(slot, partition));
            self.am_limits.remove(self.index_of(slot, partition));
        }
        if queue.kind != Kind::User {
            self.paths.remove(&queue.path);
            if self.config.is_capacity() {
                self.names.remove(&(key_of(&queue.path), slot));
                self.families.remove(&queue);
            }
            let of_siblings = self.removed_latency.get(&queue.parent);
            let mut latency = queue.state.timings.added_to(of_siblings.map(|it| &**it));
            self.removed_latency.remove(&slot).inspect(|beneath| latency.merge(beneath));
            self.removed_latency.insert(queue.parent, Arc::new(latency));
        }
    }

    pub(super) fn change_queue(&mut self, slot: QueueSlot, change: impl FnOnce(&mut Queue)) {
        let mut queue = self.queue(slot).clone();
        change(&mut queue);
        self.queues.insert(slot, Record::new(queue));
    }
}

fn last_part(path: &str) -> &str {
    path.rsplit('.').next().unwrap_or(path)
}

fn key_of(path: &str) -> NameKey {
    NameKey::of(Some(last_part(path)))
}
