//! Containers that grow, shrink or are promoted. YARN grants the opportunistic ones, so to the engine a
//! promotion is an ask for one node, and a demotion a release.

use allotter::{AskSpec, ContainerId};

use super::Host;
use super::requests::Purpose;
use crate::wire::{Reader, Writer};

impl Host {
    /// The next pass tells how it ends.
    pub(super) fn resize(&mut self, input: &mut Reader, output: &mut Writer) {
        let container = ContainerId::from_bits(input.long() as u64);
        output.result(self.handle.resize(container, self.sizes.read(input)), |_, ()| {});
    }

    /// Java names it by a ticket.
    pub(super) fn promote(&mut self, input: &mut Reader, output: &mut Writer) {
        let (app, ticket, node) =
            (self.apps.get(input.long()), input.long(), self.nodes.get(input.long()));
        let spec = AskSpec::new(self.sizes.read(input)).priority(input.int()).label(input.text());
        let spec =
            node.iter().fold(spec, |spec, node| spec.prefer_host(node.id)).relax_locality(false);
        output.result(self.handle.ask(app.id, &spec, self.clock.now()), |_, ask| {
            self.asker.note(ask, Purpose::Promotion(ticket));
            app.promotions.insert(ticket, ask);
        });
    }

    pub(super) fn cancel_promotion(&mut self, input: &mut Reader, _: &mut Writer) {
        self.asker.cancel(self.apps.get(input.long()).promotions.remove(&input.long()));
    }
}
