//! The Standard Workload Format of the Parallel Workloads Archive. A job is a gang of one-processor
//! members, and the header gives the number of processors.

use std::collections::HashSet;

use super::problem::quoted;
use super::text::Source;
use super::trace::{Jobs, MAX_SECONDS};
use super::{Problem, Size};
use crate::cluster::MAX_NODES;
use crate::output::units;
use crate::replay::{Job, Tasks};

const FIELDS: usize = 18;

/// Negative for what is not known.
struct Row<'a> {
    line: u64,
    name: &'a str,
    submit: i64,
    run: i64,
    given: i64,
    asked: i64,
    estimate: i64,
    /// Whether it is one run of a job that was checkpointed or swapped out.
    is_part: bool,
    user: &'a str,
    group: &'a str,
}

fn is_comment(line: &str) -> bool {
    line.trim_start_matches([' ', '\t', '"']).starts_with(';')
}

pub(super) fn is_swf(source: &Source<'_>) -> bool {
    let mut lines = source.text.lines().filter(|line| !line.trim().is_empty());
    let is_row = |line: &str| {
        let mut fields = line.split_whitespace();
        fields.clone().count() == FIELDS && fields.all(|it| it.parse::<f64>().is_ok())
    };
    let has_header = header(source, "MaxProcs").or(header(source, "MaxNodes")).is_some();
    has_header || lines.find(|line| !is_comment(line)).is_some_and(is_row)
}

/// The first word of a value of the header, and its line.
fn header<'a>(source: &'a Source<'_>, key: &str) -> Option<(u64, &'a str)> {
    let mut comments =
        (1..).zip(source.text.lines()).take_while(|it| it.1.trim().is_empty() || is_comment(it.1));
    comments.find_map(|(line, text)| {
        let (name, value) = text.trim_start_matches([' ', '\t', ';', '"']).split_once(':')?;
        Some((line, value.split_whitespace().next()?))
            .filter(|it| name.trim().eq_ignore_ascii_case(key) && it.1 != "-1")
    })
}

/// Gives the number of processors, if the header has it.
pub(super) fn read(
    source: &Source<'_>,
    jobs: &mut Jobs,
    notes: &mut Vec<String>,
) -> Result<Option<usize>, Problem> {
    let count = |(line, text): (u64, &str)| {
        let count = text.parse().ok().filter(|it| (1..=MAX_NODES).contains(it));
        count.ok_or_else(|| {
            source.on_line(
                line,
                format!("{} is no number of processors from 1 to {MAX_NODES}", quoted(text)),
            )
        })
    };
    let processors =
        header(source, "MaxProcs").or(header(source, "MaxNodes")).map(count).transpose()?;
    let lines =
        (1..).zip(source.text.lines()).filter(|it| !it.1.trim().is_empty() && !is_comment(it.1));
    let rows =
        lines.map(|(line, text)| row(line, text).map_err(|cause| source.on_line(line, cause)));
    let rows = rows.collect::<Result<Vec<_>, _>>()?;
    let has_estimates = rows.iter().any(|row| row.estimate > 0);

    let has_parts = rows.iter().any(|row| row.is_part);
    let wholes: HashSet<_> =
        rows.iter().filter(|row| has_parts && !row.is_part).map(|row| row.name).collect();

    let mut left_out = [
        ("were parts of another row's job", 0),
        ("never ran", 0),
        ("had no estimate", 0),
        ("were wider than the cluster", 0),
    ];
    let mut cut = 0;
    for row in rows {
        let width = if row.asked > 0 { row.asked } else { row.given };
        let causes = [
            row.is_part && wholes.contains(row.name),
            row.submit < 0 || row.run <= 0 || width <= 0,
            has_estimates && row.estimate <= 0,
            processors.is_some_and(|it| row.given.max(row.asked) > it as i64),
        ];
        if let Some(cause) = causes.iter().position(|&it| it) {
            left_out[cause].1 += 1;
            continue;
        }
        let estimate_ms = has_estimates.then(|| row.estimate as u64 * 1000);
        let ms = (row.run as u64 * 1000).min(estimate_ms.unwrap_or(u64::MAX));
        cut += u64::from(ms < row.run as u64 * 1000);
        let tasks =
            Tasks { is_gang: true, estimate_ms, ..Tasks::new(width as u64, Size::SLOT, ms) };
        let mut job = Job {
            master: None,
            ..Job::new(row.name.into(), row.submit as u64 * 1000, vec![vec![tasks]])
        };
        job.user = if row.user == "-1" { job.user } else { row.user.into() };
        job.groups.extend((row.group != "-1").then(|| row.group.into()));
        jobs.push(job).map_err(|cause| source.on_line(row.line, cause))?;
    }
    notes.extend(super::trace::note_of_rows_left_out(&left_out));
    notes.extend((cut > 0).then(|| {
        format!("A run time above the estimate is cut to it, in {}.", units::counted(cut, "job"))
    }));
    Ok(processors)
}

fn row(line: u64, text: &str) -> Result<Row<'_>, String> {
    let fields: Vec<_> = text.split_whitespace().collect();
    if fields.len() != FIELDS {
        return Err(format!("has {} fields, and a row of an SWF log has {FIELDS}", fields.len()));
    }
    let number = |field: usize| {
        let value =
            fields[field - 1].parse::<f64>().ok().filter(|it| it.abs() <= MAX_SECONDS as f64);
        let cause = || {
            format!(
                "field {field}, {}, is not a number of at most {MAX_SECONDS}",
                quoted(fields[field - 1])
            )
        };
        value.map(|it| it.round() as i64).ok_or_else(cause)
    };
    let (submit, run, given, asked, estimate) =
        (number(2)?, number(4)?, number(5)?, number(8)?, number(9)?);
    Ok(Row {
        line,
        name: fields[0],
        submit,
        run,
        given,
        asked,
        estimate,
        is_part: matches!(fields[10], "2" | "3" | "4"),
        user: fields[11],
        group: fields[12],
    })
}
