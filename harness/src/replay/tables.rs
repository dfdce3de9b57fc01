//! A replay's report, for people.

use std::collections::HashMap;

use super::{Figures, Holder, Percentiles, Report, SettingPlace};
use crate::output::units::{self, millis};
use crate::output::{NONE, Table};

const REASONS_SHOWN: usize = 2;

/// Replays of one trace, side by side.
pub fn summary(reports: &[&Report]) -> Table {
    let mut table = Table::new("", reports.iter().map(|report| &report.name));
    let mut row = |label: &str, cell: &dyn Fn(&Figures, &Report) -> String| {
        let range = |it: &&Report| {
            range(cell(&it.figures, it), it.widest.as_ref().map(|it| cell(&it.figures, it)))
        };
        table.row(label, reports.iter().map(range));
    };
    row("Nodes", &|_, it| units::count(it.nodes));
    row("Jobs submitted", &|it, _| units::count(it.jobs_submitted));
    row("Jobs finished", &|it, _| units::count(it.jobs_finished));
    row("Jobs refused", &|it, _| unless_0(it.jobs_refused, units::count));
    row("Jobs that can never finish", &|it, _| unless_0(it.jobs_stuck, units::count));
    row("Containers", &|it, _| units::count(it.containers));
    let mut ranks = |subject: &str, times: fn(&Figures) -> Option<Percentiles>| {
        for (at, rank) in ["p50", "p90", "p95", "p99", "max"].into_iter().enumerate() {
            let pick = |it: Percentiles| [it.p50, it.p90, it.p95, it.p99, it.max][at];
            row(&format!("{subject} {rank}"), &|it, _| time(times(it).map(pick)));
        }
    };
    ranks("Job wait", |it| it.task_wait_ms);
    ranks("Job completion", |it| it.completion_ms);
    row("Bounded slowdown, mean", &|it, _| {
        it.bounded_slowdown.map_or(NONE.into(), |it| format!("{:.2}", it.mean))
    });
    row("Container wait, mean", &|it, _| time(it.mean_container_wait_ms));
    let mut types: Vec<_> = reports.iter().flat_map(|it| it.figures.utilization.keys()).collect();
    types.sort();
    types.dedup();
    for name in types {
        row(&format!("Utilization of {name}"), &|it, _| utilization(it, name));
    }
    row("Preemptions", &|it, _| units::count(it.preemptions));
    row("Evictions", &|it, _| unless_0(it.evictions, units::count));
    row("Lost with a node", &|it, _| unless_0(it.node_losses, units::count));
    row("Container time lost", &|it, _| unless_0(it.lost_container_ms, millis));
    row("On the preferred host / rack", &|it, _| locality(it));
    row("Main reason for waiting", &|it, _| reasons(it, 1));
    row("Simulated time", &|_, it| millis(it.simulated_ms));
    row("Wall time", &|_, it| millis(it.wall_ms));
    row("Violations", &|_, it| units::count(it.violations.count()));
    table.pruned()
}

/// A replay in a sentence or two.
pub fn sentence(report: &Report) -> String {
    let p95 = |it: &Report| time(it.figures.task_wait_ms.map(|it| it.p95));
    let Figures { jobs_finished, jobs_submitted, .. } = report.figures;
    let mut text = format!(
        "With {}, {} of {} finish",
        report.name,
        units::count(jobs_finished),
        units::counted(jobs_submitted, "job")
    );
    if report.figures.task_wait_ms.is_some() {
        text += &format!(
            ", and 95% of those that start wait at most {} for their first task",
            range(p95(report), report.widest.as_deref().map(p95))
        );
    }
    let leaves = report.queues.iter().filter(|it| it.is_leaf && !it.figures.reasons.is_empty());
    let longest = leaves
        .filter_map(|it| Some((it, it.figures.task_wait_ms?.p95)))
        .filter(|it| it.1 > 0)
        .max_by_key(|it| it.1);
    if let Some((queue, ms)) = longest {
        text += &format!(
            ". {} waits longest ({}), and its main reason is: {}",
            queue.path,
            millis(ms),
            queue.figures.reasons[0].reason
        );
    }
    crate::output::printable(&(text + "."))
}

/// The figure of the narrowest jobs, and then that of the widest if it differs.
pub fn range(narrowest: String, widest: Option<String>) -> String {
    widest
        .filter(|it| *it != narrowest)
        .map_or(narrowest.clone(), |it| format!("{narrowest} … {it}"))
}

/// Those that had jobs.
pub fn queues(report: &Report) -> Table {
    accounts("Queue", report, |report| {
        let used = report.queues.iter().filter(|it| it.figures.jobs_submitted > 0);
        used.map(|it| (&*it.path, it.under_share_ms, &it.figures)).collect()
    })
}

pub fn users(report: &Report) -> Table {
    accounts("User", report, |report| {
        report.users.iter().map(|it| (&*it.name, it.under_share_ms, &it.figures)).collect()
    })
}

/// For each leaf that waited, who or what held the room, each with its part of the waiting.
pub fn holders(report: &Report) -> Table {
    let mut table =
        Table::new("Queue", ["Jobs waited", "Behind queues", "Behind users", "Held by a setting"]);
    for queue in report.queues.iter().filter(|it| it.is_leaf && !it.figures.held_by.is_empty()) {
        let all: u64 = queue.figures.reasons.iter().map(|it| it.job_ms).sum();
        let mut cells: [Vec<String>; 3] = Default::default();
        for held in queue.figures.held_by.iter().filter(|it| it.job_ms.saturating_mul(20) >= all) {
            let (at, name) = match (&held.holder, &held.place) {
                (Holder::Queue { name }, _) if *name == queue.path => (0, "its own jobs".into()),
                (Holder::Queue { name }, _) => (0, name.clone()),
                (Holder::User { name }, _) => (1, name.clone()),
                (_, Some(SettingPlace { setting, file, line: Some(line) })) => {
                    (2, format!("{setting} ({file}, line {line})"))
                }
                (_, Some(SettingPlace { setting, .. })) => (2, format!("{setting} (the default)")),
                (Holder::Setting { name, reason }, None) => {
                    (2, format!("{name}: {reason} (the default)"))
                }
            };
            cells[at]
                .push(format!("{name} {:.0}%", held.job_ms as f64 * 100.0 / all.max(1) as f64));
        }
        let cells = cells.map(|it| {
            if it.is_empty() { NONE.into() } else { it[..it.len().min(REASONS_SHOWN)].join(", ") }
        });
        table.row(&queue.path, [millis(all)].into_iter().chain(cells));
    }
    table.pruned()
}

/// A name, its time under its share, and its figures.
type Account<'a> = (&'a str, u64, &'a Figures);

fn accounts(title: &str, report: &Report, rows: fn(&Report) -> Vec<Account<'_>>) -> Table {
    let mut table = Table::new(
        title,
        [
            "Jobs",
            "Unfinished",
            "Wait p50",
            "p95",
            "Completion p50",
            "p95",
            "Memory",
            "GPU",
            "Under share",
            "Preempted",
            "Evicted",
            "Lost",
            "Host / rack",
            "Waits for",
        ],
    );
    let cells = |&(_, under_share_ms, it): &Account<'_>| {
        [
            units::count(it.jobs_submitted),
            unless_0(it.jobs_submitted - it.jobs_finished, units::count),
            time(it.task_wait_ms.map(|it| it.p50)),
            time(it.task_wait_ms.map(|it| it.p95)),
            time(it.completion_ms.map(|it| it.p50)),
            time(it.completion_ms.map(|it| it.p95)),
            utilization(it, "memory-mb"),
            it.utilization
                .keys()
                .find(|it| it.contains("gpu"))
                .map_or(NONE.into(), |gpu| utilization(it, gpu)),
            millis(under_share_ms),
            unless_0(it.preemptions, units::count),
            unless_0(it.evictions, units::count),
            unless_0(it.lost_container_ms, millis),
            locality(it),
            reasons(it, REASONS_SHOWN),
        ]
    };
    let widest: HashMap<_, _> =
        report.widest.iter().flat_map(|it| rows(it)).map(|it| (it.0, cells(&it))).collect();
    for row in rows(report) {
        // The reasons, which come last, are words.
        let wide =
            |at: usize| widest.get(row.0).filter(|it| at + 1 < it.len()).map(|it| it[at].clone());
        table.row(row.0, cells(&row).into_iter().enumerate().map(|(at, it)| range(it, wide(at))));
    }
    table.pruned()
}

fn unless_0(figure: u64, show: fn(u64) -> String) -> String {
    if figure == 0 { NONE.into() } else { show(figure) }
}

fn time(ms: Option<u64>) -> String {
    ms.map_or(NONE.into(), millis)
}

fn utilization(figures: &Figures, name: &str) -> String {
    figures.utilization.get(name).map_or(NONE.into(), |&part| units::percent(part))
}

fn locality(Figures { locality, .. }: &Figures) -> String {
    match locality.containers() {
        0 => NONE.into(),
        all => format!("{}% / {}%", locality.host * 100 / all, locality.rack * 100 / all),
    }
}

fn reasons(Figures { reasons, .. }: &Figures, most: usize) -> String {
    let all: f64 = reasons.iter().map(|it| it.job_ms as f64).sum();
    let percents = reasons.iter().map(|it| (it.reason, it.job_ms as f64 * 100.0 / all));
    let main = percents.filter(|it| it.1 >= 5.0).take(most);
    let main: Vec<_> = main.map(|(reason, percent)| format!("{reason} {percent:.0}%")).collect();
    if main.is_empty() { NONE.into() } else { main.join(", ") }
}
