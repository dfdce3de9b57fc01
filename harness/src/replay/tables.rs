//! A replay's report, for people.

use super::{Figures, Percentiles, Report};
use crate::output::units::{self, millis};
use crate::output::{NONE, Table};

const REASONS_SHOWN: usize = 2;

/// Replays of one trace, side by side.
pub fn summary(reports: &[&Report]) -> Table {
    let mut table = Table::new("", reports.iter().map(|report| &report.name));
    let mut row = |label: &str, cell: &dyn Fn(&Figures, &Report) -> String| {
        table.row(label, reports.iter().map(|report| cell(&report.figures, report)));
    };
    row("Nodes", &|_, it| units::count(it.nodes));
    row("Jobs submitted", &|it, _| units::count(it.jobs_submitted));
    row("Jobs finished", &|it, _| units::count(it.jobs_finished));
    row("Jobs refused", &|it, _| unless_0(it.jobs_refused, units::count));
    row("Jobs that can never finish", &|it, _| unless_0(it.jobs_stuck, units::count));
    row("Containers", &|it, _| units::count(it.containers));
    let mut ranks = |subject: &str, times: fn(&Figures) -> Option<Percentiles>| {
        for (at, rank) in ["p50", "p90", "p99", "max"].into_iter().enumerate() {
            let pick = |it: Percentiles| [it.p50, it.p90, it.p99, it.max][at];
            row(&format!("{subject} {rank}"), &|it, _| time(times(it).map(pick)));
        }
    };
    ranks("Job wait", |it| it.wait_ms);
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
    row("Container time lost", &|it, _| unless_0(it.lost_container_ms, millis));
    row("On the preferred host / rack", &|it, _| locality(it));
    row("Main reason for waiting", &|it, _| reasons(it, 1));
    row("Simulated time", &|_, it| millis(it.simulated_ms));
    row("Wall time", &|_, it| millis(it.wall_ms));
    row("Violations", &|_, it| units::count(it.violations.count()));
    table.pruned()
}

/// Those that had jobs.
pub fn queues(report: &Report) -> Table {
    let used = report.queues.iter().filter(|it| it.figures.jobs_submitted > 0);
    accounts("Queue", used.map(|it| (&*it.path, it.under_share_ms, &it.figures)))
}

pub fn users(report: &Report) -> Table {
    accounts("User", report.users.iter().map(|it| (&*it.name, it.under_share_ms, &it.figures)))
}

fn accounts<'a>(title: &str, rows: impl Iterator<Item = (&'a str, u64, &'a Figures)>) -> Table {
    let mut table = Table::new(
        title,
        [
            "Jobs",
            "Unfinished",
            "Wait p50",
            "p99",
            "Completion p50",
            "p99",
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
    for (name, under_share_ms, it) in rows {
        let figures = [
            units::count(it.jobs_submitted),
            unless_0(it.jobs_submitted - it.jobs_finished, units::count),
            time(it.wait_ms.map(|it| it.p50)),
            time(it.wait_ms.map(|it| it.p99)),
            time(it.completion_ms.map(|it| it.p50)),
            time(it.completion_ms.map(|it| it.p99)),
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
        ];
        table.row(name, figures);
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
