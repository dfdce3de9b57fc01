//! The gangs' part of a pass. It is left out until the first gang comes.

use super::Shard;

impl Shard {
    /// Tells how many containers it granted.
    #[inline(never)]
    pub(super) fn place_gangs(&mut self) -> usize {
        let mut granted = self.core.follow_attempt(&mut self.opportunistic);
        self.brief_gang_planner();
        if self.gangs.begin(&self.core) {
            while let Some(action) = self.gangs.next(self.core.in_order()) {
                granted += self.core.apply(action, &mut self.opportunistic);
                self.brief_gang_planner();
            }
        }
        granted
    }

    /// It also has the other shards told of the nodes that have changed.
    #[inline(never)]
    pub(super) fn brief_gang_planner(&mut self) {
        let news = self.core.take_gang_news();
        self.gangs.follow_news(&self.core, news);
        if self.gangs.needs_nodes(&self.core) {
            let mut nodes = Vec::new();
            self.core.take_changed_nodes(&mut nodes);
            self.gangs.follow_nodes(&self.core, &nodes);
        } else if self.core.cx().others() != 0 && self.core.gangs().has_changed_nodes() {
            self.core.cx().shared().note_unpublished(self.core.cx().id());
        }
    }
}
