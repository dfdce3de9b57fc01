//! A comparison, for people.

use super::{BeforeAndAfter, Change, Comparison, Verdict};
use crate::output::{NONE, Table, units};
use crate::replay::Percentiles;

pub fn queues(comparison: &Comparison) -> Table {
    table("Queue", &comparison.queues)
}

pub fn users(comparison: &Comparison) -> Table {
    table("User", &comparison.users)
}

fn table(title: &str, changes: &[Change]) -> Table {
    let mut table = Table::new(
        title,
        [
            "Verdict",
            "Jobs",
            "Finished",
            "Mean completion",
            "Change",
            "Completion p95",
            "Mean wait",
            "Sooner",
            "Later",
        ],
    );
    let cells = |change: &Change| {
        let times = |times: Option<BeforeAndAfter<Percentiles>>, pick: fn(Percentiles) -> u64| {
            let show = |times| units::millis(pick(times));
            times.map_or(NONE.into(), |it| format!("{} → {}", show(it.before), show(it.after)))
        };
        let verdict = match change.verdict {
            Verdict::Gains => "gains",
            Verdict::Same => "same",
            Verdict::Unclear => "unclear",
            Verdict::Loses => "loses",
        };
        let BeforeAndAfter { before, after } = change.jobs_finished;
        [
            verdict.into(),
            units::count(change.jobs),
            match before.min(after) == change.jobs {
                true => NONE.into(),
                false => format!("{} → {}", units::count(before), units::count(after)),
            },
            times(change.completion_ms, |it| it.mean),
            change
                .completion_ms
                .map_or(NONE.into(), |_| format!("{:+.0}%", (change.ratio() - 1.0) * 100.0)),
            times(change.completion_ms, |it| it.p95),
            times(change.task_wait_ms, |it| it.mean),
            units::count(change.jobs_sooner),
            units::count(change.jobs_later),
        ]
    };
    for change in changes {
        table.row(&change.name, cells(change));
        change
            .widest
            .as_ref()
            .inspect(|it| table.row(&format!("{}, at its widest", it.name), cells(it)));
    }
    table.pruned()
}
