//! What the scheduler's page and its REST API show.

use allotter::Resources;

use super::Host;
use crate::wire::{Reader, Writer};

fn count(figure: Option<u64>) -> i32 {
    figure.and_then(|it| it.try_into().ok()).unwrap_or(i32::MAX)
}

impl Host {
    /// Each queue in each partition, in the order of `web.Figures`.
    pub(super) fn figures(&mut self, _: &mut Reader, output: &mut Writer) {
        let (metrics, none) = (self.handle.brief_metrics(), Resources::ZERO);
        output.int(metrics.queues().len() as i32);
        for queue in metrics.queues() {
            output
                .text(queue.path())
                .text(queue.label())
                .flag(queue.is_leaf())
                .flag(queue.is_dynamic());
            let apps = queue.apps();
            for figure in [
                Some(apps.active()),
                Some(apps.inactive()),
                Some(apps.held_back()),
                queue.max_apps(),
                queue.max_apps_per_user(),
            ] {
                output.int(count(figure));
            }
            let [am_limit, user_am_limit] =
                [queue.am_limit(), queue.user_am_limit()].map(|it| it.unwrap_or(&none));
            for size in [
                queue.used(),
                queue.pending(),
                queue.reserved(),
                queue.share(),
                queue.guarantee(),
                queue.am_used(),
                am_limit,
                user_am_limit,
            ] {
                self.sizes.write(output, size);
            }
            self.sizes.write_each(output, |kind| queue.max().amount(kind).unwrap_or(u64::MAX));

            let users: Vec<_> = queue.users().iter().filter(|user| user.apps() > 0).collect();
            output.int(users.len() as i32);
            for user in users {
                output
                    .text(user.name())
                    .int(user.active_apps() as i32)
                    .int((user.apps() - user.active_apps()) as i32);
                for size in [
                    user.used(),
                    user.pending(),
                    user.limit(),
                    user.am_used(),
                    user.am_limit().unwrap_or(&none),
                ] {
                    self.sizes.write(output, size);
                }
            }
        }
    }

    pub(super) fn why_all_pending(&mut self, _: &mut Reader, output: &mut Writer) {
        let reasons = self.handle.why_all_pending();
        output.int(reasons.len() as i32);
        for (app, reason) in reasons {
            output.long(self.apps.key_of(app)).text(&self.in_words(&reason));
        }
    }
}
