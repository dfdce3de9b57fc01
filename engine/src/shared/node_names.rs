//! The host's names for its nodes.

use std::convert::Infallible;
use std::sync::Arc;

use imbl::{OrdMap, Vector};

use crate::lockfree::{OnceBox, Versioned};
use crate::model::{Error, NodeId};

/// Events are read after their node has gone, so its name is kept until this many more have gone than
/// the cluster has ever had.
const KEPT: usize = 1024;

#[derive(Clone, Default)]
struct Names {
    holders: OrdMap<Arc<str>, NodeId>,
    by_node: OrdMap<NodeId, Arc<str>>,
    /// Oldest first.
    gone: Vector<NodeId>,
}

/// It takes no memory, and no call writes to it, until a node has a name.
#[derive(Default)]
pub(crate) struct NodeNames(OnceBox<Versioned<Names>>);

impl NodeNames {
    /// `dead` has a bit for each dead shard, whose nodes may come again under their names.
    pub(crate) fn take(&self, name: &str, node: NodeId, dead: u64) -> Result<(), Error> {
        let name: Arc<str> = name.into();
        self.0.get_or_init(|| Versioned::new(Names::default())).update(|names| {
            if names
                .holders
                .insert(name.clone(), node)
                .is_some_and(|it| it.shard().bit() & dead == 0)
            {
                return Err(Error::NodeNameTaken(name.to_string()));
            }
            names.by_node.insert(node, name.clone());
            Ok(())
        })
    }

    /// Frees the node's name for another. `extent` is the most nodes that there have been at once.
    pub(crate) fn give_up(&self, node: NodeId, extent: usize) {
        let Some(all) = self.0.get().filter(|_| self.name_of(node).is_some()) else { return };
        let Ok(()) = all.update(|names| {
            if let Some(name) = names.by_node.get(&node)
                && names.holders.get(name) == Some(&node)
            {
                names.holders.remove(name);
            }
            names.gone.push_back(node);
            // A node is in the line twice: for the call that removes it, and when its shard has.
            while names.gone.len() > 2 * (KEPT + extent) {
                names.gone.pop_front().inspect(|old| _ = names.by_node.remove(old));
            }
            Ok::<_, Infallible>(())
        });
    }

    pub(crate) fn name_of(&self, node: NodeId) -> Option<Arc<str>> {
        self.0.get()?.peek(|names| names.by_node.get(&node).cloned())
    }

    pub(crate) fn holder_of(&self, name: &str) -> Option<NodeId> {
        self.0.get()?.peek(|names| names.holders.get(name).copied())
    }
}
