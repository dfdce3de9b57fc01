//! Releasing a container.

use super::Shard;
use crate::ids::NONE;
use crate::{Container, ContainerId, Error, Event, ReleaseReason};

impl Shard {
    /// Releases a container of this shard's at once. Pass afterwards, to use the room.
    #[inline]
    pub fn release(&mut self, container: ContainerId) -> Result<(), Error> {
        let Some(found) = self.containers.find(container) else {
            return Err(Error::UnknownContainer(container));
        };
        self.remove_container(found, ReleaseReason::Requested);
        Ok(())
    }

    #[inline]
    pub(super) fn remove_container(&mut self, container: u32, reason: ReleaseReason) {
        let (id, slot) = (self.containers.id(container), self.containers[container]);
        let local = &mut self.asks[slot.ask];
        let app = local.app.slot();
        local.live -= 1;

        let owner = &mut self.apps[app];
        let last = owner.containers.pop().expect("the app lists this container");
        if last != container {
            owner.containers[slot.place_in_app as usize] = last;
            self.containers[last].place_in_app = slot.place_in_app;
        }
        self.news.note_change(app, owner);
        self.news.released += 1;
        self.tree.credit(app, &local.size);
        self.nodes.credit(slot.node, &local.size);
        self.has_gained_room = true;

        let node = &mut self.nodes[slot.node];
        self.containers.remove(container, &mut node.newest_container);
        let gone = Container { id, node: node.id, app: local.app, ask: local.id, tag: local.tag };
        self.events.push_back(Event::Released(gone, reason));
        if node.is_draining() && node.newest_container == NONE && reason != ReleaseReason::NodeLost
        {
            self.events.push_back(Event::NodeDrained(node.id));
        }

        let first_limit = owner.first_limit;
        if first_limit != NONE {
            self.return_to_limits(first_limit, NONE, slot.ask);
        }
        self.asks.remove_if_unused(slot.ask);
    }
}
