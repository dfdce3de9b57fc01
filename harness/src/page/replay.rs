//! The page of one or more replays.

use super::chart::{Chart, Samples};
use super::timelines::Timelines;
use super::{Background, Page, Section, nodes};
use crate::compare::{self, Comparison};
use crate::output::printable;
use crate::replay::{Job, Outcome, Replay, tables};

pub fn of_replays(
    background: Background,
    jobs: &[Job],
    replays: &[Replay],
    comparisons: &[Comparison],
) -> Page {
    let reports: Vec<_> = replays.iter().map(|replay| &replay.report).collect();
    let mut sections: Vec<_> = comparisons.iter().map(of_comparison).collect();
    let length_ms = reports.iter().map(|report| report.simulated_ms).max().unwrap_or(0);
    let timelines = replays.iter().map(|it| (it.report.name.as_str(), &it.timeline));
    let timelines = Timelines::new(timelines.collect(), length_ms);
    let holders = reports.iter().map(|it| (it, tables::holders(it))).filter(|it| !it.1.is_empty());
    sections.extend(holders.map(|(it, table)| Section {
        tables: vec![table],
        ..Section::new(format!("Who held the room: {}", printable(&it.name)))
    }));
    sections.extend([
        nodes::section(jobs, replays),
        timelines.of_queues(),
        timelines.of_cluster(),
        distributions(replays),
    ]);
    // A comparison's own tables lead its page.
    let summary = Section { tables: vec![tables::summary(&reports)], ..Section::new("Summary") };
    sections.insert(if comparisons.is_empty() { 0 } else { sections.len() }, summary);
    sections.extend(reports.iter().map(|report| {
        Section {
            notes: report
                .refused
                .iter()
                .chain(&report.stuck)
                .map(|it| printable(&it.to_string()))
                .collect(),
            tables: vec![tables::queues(report), tables::users(report)],
            ..Section::new(format!("Queues and users: {}", printable(&report.name)))
        }
    }));
    background.before(sections)
}

fn of_comparison(comparison: &Comparison) -> Section {
    Section {
        tables: vec![compare::queues(comparison), compare::users(comparison)],
        ..Section::new(comparison.heading())
    }
}

fn distributions(replays: &[Replay]) -> Section {
    let chart = |title, samples: &dyn Fn(&Replay) -> Samples<'_>| {
        let runs: Vec<_> =
            replays.iter().map(|it| (it.report.name.as_str(), samples(it))).collect();
        Chart::distribution(title, &runs)
    };
    fn of_jobs(replay: &Replay, time: fn(&Outcome) -> Option<u64>) -> Samples<'_> {
        Samples::of_millis(replay.outcomes.iter().filter_map(time))
    }
    Section {
        notes: vec!["The part that took no longer than each time. Higher is better.".into()],
        charts: vec![
            chart("Job wait, until its first task", &|replay| {
                of_jobs(replay, |it| it.task_wait_ms)
            }),
            chart("Job completion", &|replay| of_jobs(replay, |it| it.completion_ms)),
            chart("Container latency, from ask to grant", &|it| {
                Samples::Histogram(&it.container_waits)
            }),
        ],
        ..Section::new("Distributions")
    }
}
