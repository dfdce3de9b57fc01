//! The queue tree, for people.

use super::{Amounts, Queue, Report};
use crate::output::{Table, units};

pub fn table(report: &Report) -> String {
    let is_capacity = report.scheduler == "capacity";
    let (nodes, total) = (units::counted(report.nodes, "node"), cell(&report.total, true));
    let mut text = format!("The {} queues on {nodes} with {total}\n", report.scheduler);
    let labelled = report.labelled_queues.chunk_by(|a, b| a.label == b.label);
    for queues in [&report.queues[..]].into_iter().chain(labelled) {
        text += &format!("\n{}\n", partition(queues, is_capacity));
    }
    text += if report.preempts { "\nPreemption is on." } else { "\nPreemption is off." };
    text + match is_capacity {
        true => "\nA queue may grow past its guarantee to its maximum, within its user limits.",
        false => {
            "\nA share is what a queue gets when all are busy. Only drf shares more than memory."
        }
    }
}

fn partition(queues: &[Queue], is_capacity: bool) -> Table {
    let columns = match is_capacity {
        true => &["guarantee", "of memory", "maximum", "masters' limit", "apps"][..],
        false => &["steady share", "of memory", "maximum", "running apps"],
    };
    let title = match &*queues[0].label {
        "" => "queue".into(),
        label => format!("queue, on the label {}", label.escape_debug()),
    };
    let memory =
        |queue: &Queue| queue.guarantee.0[0].1.as_ref().and_then(|it| it.as_f64()).unwrap_or(0.0);
    let mut table = Table::new(&title, columns);
    for queue in queues {
        let bound =
            |amounts: &Option<Amounts>| amounts.as_ref().map_or("-".into(), |it| cell(it, true));
        let part = units::percent(memory(queue) / memory(&queues[0]).max(1.0));
        let mut cells = vec![cell(&queue.guarantee, false), part, bound(&queue.max)];
        cells.extend(
            is_capacity.then(|| queue.am_limit.as_ref().map_or("-".into(), |it| cell(it, false))),
        );
        let apps = if is_capacity { queue.max_apps } else { queue.max_running_apps };
        cells.push(apps.map_or("-".into(), units::count));
        let name = queue.path.rsplit('.').next().unwrap_or_default().escape_debug();
        table.row(&format!("{}{name}", "  ".repeat(queue.path.matches('.').count())), cells);
    }
    table
}

/// `1,024 MB, 2.5 vcores`.
pub(super) fn cell(amounts: &Amounts, shows_zeros: bool) -> String {
    let parts = amounts.0.iter().enumerate().filter_map(|(at, (name, amount))| {
        let (amount, name) = (amount.as_ref()?.as_f64()?, if at == 0 { "MB" } else { name });
        let tenths = (amount * 10.0).round() as u64;
        let fraction =
            if tenths.is_multiple_of(10) { String::new() } else { format!(".{}", tenths % 10) };
        let is_shown = at == 0 || shows_zeros || amount > 0.0;
        is_shown.then(|| format!("{}{fraction} {name}", units::count(tenths / 10)))
    });
    parts.collect::<Vec<_>>().join(", ")
}
