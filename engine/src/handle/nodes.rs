//! Calls on nodes and containers, which go through the owning shard's inbox.

use super::Handle;
use crate::lockfree::Undelivered;
use crate::model::{
    Command, ContainerId, Error, MAX_NODES, NameKey, NodeId, NodeSpec, Resources, RunningContainer,
    ShardId,
};
use crate::shared::signal;

impl Handle {
    /// Adds a node, with the containers that already run on it.
    ///
    /// A new rack keeps the shard that is chosen for it even if that shard's inbox is full, so
    /// the call goes to the same shard when it is made again.
    pub fn add_node(&self, spec: &NodeSpec) -> Result<NodeId, Error> {
        self.check_node(spec)?;
        let ids = &self.shared.node_ids;
        let (slot, generation) = ids.take().ok_or(Error::too_many("nodes", MAX_NODES))?;
        let (rack, board) = (NameKey::of(spec.rack.as_deref()), &self.shared.nodes);
        // Before the rack is given a shard, so that no other caller forgets it as unused.
        board.set_rack(slot as usize, rack);
        let mut alive = self.shared.all_shards() & !self.shared.dead_shards();
        loop {
            let shard = match spec.shard {
                Some(shard) => shard,
                None if alive == 0 => ShardId::new(0),
                None => {
                    self.shared.racks.home(rack, slot as usize, alive, || board.racks(ids.extent()))
                }
            };
            let node = NodeId::new(shard, slot, generation);
            self.shared.utilization.open(node, spec.size.milli_cpu());
            board.name(node);
            let names = &self.shared.node_names;
            let named = spec
                .name
                .as_ref()
                .map_or(Ok(()), |it| names.take(it, node, self.shared.dead_shards()));
            let sent = named
                .and_then(|()| self.send(shard, Command::AddNode(node, Box::new(spec.clone()))));
            match sent.inspect_err(|_| names.give_up(node, ids.extent())) {
                // A dying shard closes its inbox before it is listed as dead, and may stall between.
                Err(Error::ShardDead(_)) if spec.shard.is_none() && alive & !shard.bit() != 0 => {
                    alive &= !shard.bit();
                }
                Ok(()) => return Ok(node),
                Err(error) => {
                    self.shared.utilization.close(node);
                    ids.give_back(slot);
                    return Err(error);
                }
            }
        }
    }

    /// Changes a node's size. Shrinking it below what it runs kills nothing. `size` includes its
    /// withdrawn GPUs.
    pub fn resize_node(&self, node: NodeId, size: Resources) -> Result<(), Error> {
        self.shared.registry.peek(|registry| registry.config.types.check(&size, |_| u64::MAX))?;
        self.shared.registry.peek(|registry| registry.config.check_gpus_of_node(&size, &[]))?;
        self.send(node.shard(), Command::ResizeNode(node, Box::new(size)))
    }

    /// Takes one of a node's GPUs out of use, by its [id](NodeSpec::gpu_ids), and out of the node's
    /// size. Guaranteed containers on it run on, and opportunistic ones are evicted.
    pub fn withdraw_gpu(&self, node: NodeId, id: &str) -> Result<(), Error> {
        self.send(node.shard(), Command::WithdrawGpu(node, id.into()))
    }

    /// Puts a withdrawn GPU back in use.
    pub fn restore_gpu(&self, node: NodeId, id: &str) -> Result<(), Error> {
        self.send(node.shard(), Command::RestoreGpu(node, id.into()))
    }

    /// Gives a node another label, or none for `""`. Its containers run on, and count in the new partition
    /// from then on, even past a limit. Those that came to it with no label are borrowed under a
    /// non-exclusive one.
    pub fn set_label(&self, node: NodeId, label: &str) -> Result<(), Error> {
        self.shared.registry.peek(|registry| registry.config.partition_of(label))?;
        self.send(node.shard(), Command::SetLabel(node, label.into()))
    }

    /// Replaces all of a node's [attributes](NodeSpec::attribute). Its containers run on, whatever they selected.
    pub fn set_attributes(
        &self,
        node: NodeId,
        attributes: impl IntoIterator<Item = (impl Into<String>, impl Into<String>)>,
    ) -> Result<(), Error> {
        let attributes = attributes.into_iter().map(|(name, value)| (name.into(), value.into()));
        self.send(node.shard(), Command::SetAttributes(node, attributes.collect()))
    }

    /// Gives a node no more containers. It counts towards the cluster's size until it is removed.
    pub fn drain_node(&self, node: NodeId) -> Result<(), Error> {
        self.send(node.shard(), Command::DrainNode(node))
    }

    /// Ends a drain, so that the node gets containers again.
    pub fn resume_node(&self, node: NodeId) -> Result<(), Error> {
        self.send(node.shard(), Command::ResumeNode(node))
    }

    /// Removes a node that is drained or lost, and releases its containers.
    pub fn remove_node(&self, node: NodeId) -> Result<(), Error> {
        self.send(node.shard(), Command::RemoveNode(node))?;
        self.shared.node_names.give_up(node, self.shared.node_ids.extent());
        Ok(())
    }

    /// Releases a container, or confirms that one which [must stop](crate::Event::MustStop) has. On
    /// the shard's own thread, [`Shard::release`](crate::Shard::release) is faster.
    pub fn release(&self, container: ContainerId) -> Result<(), Error> {
        self.send(container.shard(), Command::Release(container))
    }

    /// As [`release`](Self::release), for a container that has failed. Its gang, if it has one, counts
    /// it as [lost](crate::OnLoss).
    pub fn release_failed(&self, container: ContainerId) -> Result<(), Error> {
        self.send(container.shard(), Command::ReleaseFailed(container))
    }

    /// As [`release`](Self::release) for each, with one result for each. A shard is woken once,
    /// at the end, so those that its inbox has no room for are refused.
    pub fn release_many(&self, containers: &[ContainerId]) -> Vec<Result<(), Error>> {
        let mut shards = 0;
        let deliver = |&it: &ContainerId| {
            self.deliver(it.shard(), Command::Release(it)).inspect(|()| shards |= it.shard().bit())
        };
        let results = containers.iter().map(deliver).collect();
        self.shared.ring(shards, signal::INBOX);
        results
    }

    /// Changes a guaranteed container's size in place, which is rounded as an ask's is. One that only shrinks
    /// does so in the next pass, so call this once it uses no more than that. One that grows in any type waits
    /// for the difference on its node, in its app's turn and under every limit.
    ///
    /// Either ends in [`Event::Resized`](crate::Event::Resized), unless the container or the app's attempt
    /// ends first. A later call replaces one that waits. A master, a member of a gang and a container's GPUs
    /// cannot change, and a borrowed container cannot grow.
    pub fn resize(&self, container: ContainerId, size: Resources) -> Result<(), Error> {
        self.shared.registry.peek(|registry| registry.config.types.check(&size, |_| u64::MAX))?;
        self.send(container.shard(), Command::Resize(container, Box::new(size)))
    }

    /// Asks for an opportunistic container to become guaranteed, on its node. That takes its turn
    /// in the app's queue, under every limit, and ends in [`Event::Promoted`](crate::Event::Promoted)
    /// unless the container ends first or the app starts a new attempt.
    pub fn promote(&self, container: ContainerId) -> Result<(), Error> {
        self.check_opportunistic_is_on()?;
        self.send(container.shard(), Command::Promote(container))
    }

    /// Makes a guaranteed container opportunistic, which frees its room in its queues and on its
    /// node. For a container whose promotion is under way, it withdraws that, with no event.
    pub fn demote(&self, container: ContainerId) -> Result<(), Error> {
        self.check_opportunistic_is_on()?;
        self.send(container.shard(), Command::Demote(container))
    }

    fn check_opportunistic_is_on(&self) -> Result<(), Error> {
        let is_on = self.shared.registry.peek(|registry| registry.config.opportunistic.is_some());
        is_on.then_some(()).ok_or(Error::OpportunisticOff)
    }

    pub(crate) fn check_node(&self, spec: &NodeSpec) -> Result<(), Error> {
        self.shared.registry.peek(|registry| {
            let check = |size: &Resources| registry.config.types.check(size, |_| u64::MAX);
            check(&spec.size)?;
            spec.check_domains()?;
            registry.config.check_gpus_of_node(&spec.size, &spec.running)?;
            registry.config.check_gpu_ids(spec)?;
            registry.config.partition_of(&spec.label)?;
            let mut used = Resources::ZERO;
            for container in &spec.running {
                if container.size.is_zero() {
                    return Err(Error::EmptySize);
                }
                if container.is_opportunistic {
                    self.check_opportunistic_is_on()?;
                    if container.is_master {
                        return Err(Error::OpportunisticMaster);
                    }
                }
                self.check_ask_of(container)?;
                used.combine(&container.size, u64::saturating_add);
            }
            check(&used)
        })
    }

    /// An ask that has closed is no error, since a gang can break while its node is away.
    fn check_ask_of(&self, container: &RunningContainer) -> Result<(), Error> {
        let ask = container.ask.map(|id| self.shared.find_ask(id));

        Err(match ask {
            None if container.is_essential => Error::BadGang("an essential container names no ask"),
            Some(_) if container.is_master || container.is_opportunistic => Error::BadConstraint(
                "a running master or opportunistic container cannot name an ask",
            ),
            Some(Some(ask)) if ask.app != container.app => Error::UnknownAsk(ask.id),
            Some(Some(ask))
                if container.is_essential
                    && ask.gang().is_none_or(|it| it.peek(|it| it.started_at.is_none())) =>
            {
                Error::BadGang(
                    "an essential container's ask is of no gang that has started or is recovered",
                )
            }
            _ => return Ok(()),
        })
    }

    fn send(&self, shard: ShardId, command: Command) -> Result<(), Error> {
        self.deliver(shard, command).inspect(|()| self.shared.link(shard).ring(signal::INBOX))
    }

    fn deliver(&self, shard: ShardId, command: Command) -> Result<(), Error> {
        let link = self.shared.links.get(shard.index()).ok_or(Error::UnknownShard(shard))?;
        link.inbox.send(command).map_err(|undelivered| match undelivered {
            Undelivered::Full(command) => Error::InboxFull(Box::new(command)),
            Undelivered::Closed(_) => Error::ShardDead(shard),
        })
    }
}
