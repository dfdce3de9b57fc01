//! Events in words.

use super::Handle;
use crate::model::{Container, Event, NodeId, Time};

impl Handle {
    /// The event as a line for a log, with the host's [names](crate::NodeSpec::name) for its nodes.
    pub fn describe(&self, event: &Event) -> String {
        let config = self.shared.registry.peek(|it| it.config.clone());
        let node = |id: NodeId| self.node_name(id).unwrap_or_else(|| id.to_string());
        let running =
            |it: &Container| format!("{} of {} on {}", it.id(), it.app(), node(it.node()));
        let members = |all: &[Container]| {
            let mut nodes: Vec<_> = all.iter().map(|it| node(it.node())).collect();
            nodes.sort_unstable();
            nodes.dedup();
            let app = all.first().map(|it| it.app().to_string()).unwrap_or_default();
            format!("{app}, with {} on {}", all.len(), nodes.join(", "))
        };
        match event {
            Event::Granted(it) => {
                format!("granted: {}, with {}", running(it), config.show_size(&it.size()))
            }
            Event::Started(it) => format!("started: {}", running(it)),
            Event::Promoted(it) => format!("promoted: {}", running(it)),
            Event::Demoted(it) => format!("demoted: {}", running(it)),
            Event::Resized(it, size) => {
                format!("resized: {}, to {}", running(it), config.show_size(size))
            }
            Event::Adopted(it) => format!("adopted: {}", running(it)),
            Event::MustStop(it, reason) => {
                format!("must stop: {} ({})", running(it), reason.kind())
            }
            Event::Released(it, reason) => format!("released: {} ({})", running(it), reason.kind()),
            Event::PreemptionWarning(it, time) => {
                format!("to be preempted at {:?}: {}", time.since(Time::ZERO), running(it))
            }
            Event::PreemptionWithdrawn(it) => format!("no longer to be preempted: {}", running(it)),
            Event::GangStarted(all) => format!("gang started: {}", members(all)),
            Event::GangRepaired(all) => format!("gang repaired: {}", members(all)),
            Event::GangBroken(app, ask) => format!("gang broken: {ask} of {app}"),
            Event::NotAdopted { node: id, app, tag } => {
                format!("not adopted: the container of {app} on {} with tag {tag}", node(*id))
            }
            Event::AppExpired(app) => format!("expired: {app}"),
            Event::NodeAdded(id) => format!("joined: {}", node(*id)),
            Event::NodeResized(id, size) => {
                format!("resized: {}, to {}", node(*id), config.show_size(size))
            }
            Event::NodeLabelled(id, label) => format!("labelled: {}, as {label:?}", node(*id)),
            Event::NodeAttributesSet(id) => format!("given new attributes: {}", node(*id)),
            Event::NodeDraining(id) => format!("draining: {}", node(*id)),
            Event::NodeDrained(id) => format!("drained: {}", node(*id)),
            Event::NodeResumed(id) => format!("resumed: {}", node(*id)),
            Event::NodeRemoved(id) => format!("removed: {}", node(*id)),
            Event::Refused(command, error) => match command.node() {
                Some(id) => format!("refused: a call on {}: {error}", node(id)),
                None => format!("refused: {error}"),
            },
            Event::Backlogged(shard) => format!("{shard} waits until its events are read"),
            Event::ShardDied(shard) => format!("{shard} has died"),
        }
    }
}
