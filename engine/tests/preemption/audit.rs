//! What must hold of the events, whatever a test does.

use std::collections::BTreeMap;

use allotter::*;

#[derive(Default)]
pub struct Audit {
    pub node_sizes: BTreeMap<NodeId, Resources>,
    /// By tag. Managed masters have tag 0.
    pub container_sizes: Vec<Resources>,
    /// Oldest first.
    pub running: Vec<Container>,
    /// Each with the time of its kill.
    pub warned: Vec<(Container, Time)>,
    pub warnings: usize,
    pub withdrawals: usize,
    pub kills: Vec<(Container, Time)>,
}

impl Audit {
    pub fn note(&mut self, event: &Event, now: Time) {
        match *event {
            Event::Granted(new) => {
                self.running.push(new);
                self.assert_within_node(new);
            }
            Event::Adopted(new) => self.running.push(new),
            Event::PreemptionWarning(victim, at) => {
                assert!(self.running.contains(&victim), "{victim:?} does not run");
                assert_eq!(self.end_warning(victim), None, "{victim:?} is warned twice");
                self.warned.push((victim, at));
                self.warnings += 1;
            }
            Event::PreemptionWithdrawn(victim) => {
                self.end_warning(victim).expect("only a warning can be withdrawn");
                self.withdrawals += 1;
            }
            Event::Released(gone, reason) => {
                self.running.retain(|it| *it != gone);
                let kill_at = self.end_warning(gone);
                if reason == ReleaseReason::Preempted {
                    assert!(kill_at.expect("a kill is warned of") <= now, "killed early");
                    self.kills.push((gone, now));
                }
            }
            Event::NodeResized(node, ref size) => _ = self.node_sizes.insert(node, *size.clone()),
            _ => {}
        }
    }

    fn end_warning(&mut self, container: Container) -> Option<Time> {
        let at = self.warned.iter().position(|it| it.0 == container)?;
        Some(self.warned.remove(at).1)
    }

    fn assert_within_node(&self, new: Container) {
        let size_of = |it: &Container| &self.container_sizes[it.tag() as usize];
        let neighbours = || self.running.iter().filter(|it| it.node() == new.node());
        for kind in [ResourceType::MEMORY, ResourceType::CPU] {
            let used: u64 = neighbours().map(|it| size_of(it).get(kind)).sum();
            assert!(used <= self.node_sizes[&new.node()].get(kind), "{new:?} overcommits");
        }
    }
}
