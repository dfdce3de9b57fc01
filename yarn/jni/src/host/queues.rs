//! What clients ask about queues.

use allotter::Policy;

use super::Host;
use crate::wire::{Reader, Writer};

impl Host {
    /// In the order of `QueueTerms`.
    pub(super) fn queue(&mut self, input: &mut Reader, output: &mut Writer) {
        output.result(self.handle.queue_status(input.text()), |output, queue| {
            output.text(queue.path()).texts(queue.children());
            output.flag(queue.is_stopped()).flag(queue.is_preemptable());
            output.float(queue.weight().map_or(-1.0, |it| it as f32));
            output.text(match queue.policy() {
                Some(Policy::Drf) => "DRF",
                Some(Policy::Fifo) => "FIFO",
                Some(_) => "fair",
                None => "",
            });
            output.int(
                queue.max_running_apps().and_then(|it| it.try_into().ok()).unwrap_or(i32::MAX),
            );
            for size in [queue.share(), queue.guarantee(), queue.min(), queue.reserved()] {
                self.sizes.write(output, size);
            }
            self.sizes.write_each(output, |kind| queue.max().amount(kind).unwrap_or(u64::MAX));
            self.sizes.write(output, queue.max_container());
            output.texts(queue.labels()).text(queue.default_label());
            output.int(queue.label_guarantees().len() as i32);
            for (label, guarantee) in queue.label_guarantees() {
                self.sizes.write(output.text(label), guarantee);
            }
        });
    }
}
