//! A row for each job of a replay, as `--jobs-out` writes them.

use std::borrow::Cow;

use serde::Serialize;

use super::{Cause, Job, Replay};
use crate::output::FORMAT_VERSION;

#[derive(Debug, Serialize)]
pub struct Row<'a> {
    run: Cow<'a, str>,
    job: Cow<'a, str>,
    queue: Option<Cow<'a, str>>,
    user: Cow<'a, str>,
    /// `finished`, `refused` or `stuck`.
    state: &'static str,
    reason: Option<Cause>,
    submit_ms: u64,
    wait_ms: Option<u64>,
    task_wait_ms: Option<u64>,
    completion_ms: Option<u64>,
    widest_task_wait_ms: Option<u64>,
    widest_completion_ms: Option<u64>,
    kills: u64,
    format_version: u32,
}

/// `text` writes each of the user's names.
pub fn rows<'a>(
    jobs: &'a [Job],
    replay: &'a Replay,
    text: fn(&'a str) -> Cow<'a, str>,
) -> impl Iterator<Item = Row<'a>> {
    jobs.iter().zip(&replay.outcomes).enumerate().map(move |(at, (job, outcome))| {
        let widest = replay.widest.as_ref().map(|it| &it.outcomes[at]);
        Row {
            run: text(&replay.report.name),
            job: text(&job.name),
            queue: outcome.queue.as_deref().map(text),
            user: text(&job.user),
            state: match outcome.failure {
                None => "finished",
                Some(Cause::Refused) => "refused",
                Some(_) => "stuck",
            },
            reason: outcome.failure,
            submit_ms: job.submit_ms,
            wait_ms: outcome.wait_ms,
            task_wait_ms: outcome.task_wait_ms,
            completion_ms: outcome.completion_ms,
            widest_task_wait_ms: widest.and_then(|it| it.task_wait_ms),
            widest_completion_ms: widest.and_then(|it| it.completion_ms),
            kills: outcome.kills,
            format_version: FORMAT_VERSION,
        }
    })
}

pub fn csv(jobs: &[Job], replays: &[Replay]) -> anyhow::Result<String> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    replays
        .iter()
        .flat_map(|it| rows(jobs, it, no_formula))
        .try_for_each(|row| writer.serialize(row))?;
    Ok(String::from_utf8(writer.into_inner()?)?)
}

/// A spreadsheet would run a name that starts as a formula does.
fn no_formula(text: &str) -> Cow<'_, str> {
    if text.starts_with(['=', '+', '-', '@', '\t', '\r']) {
        format!("'{text}").into()
    } else {
        text.into()
    }
}
