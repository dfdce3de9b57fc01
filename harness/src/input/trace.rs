//! A trace of any format, which is told from its content.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::fmt;
use std::path::{Path, PathBuf};

use unicode_normalization::UnicodeNormalization;

use super::problem::quoted;
use super::text::Source;
use super::{Problem, apps, job_table, json, openb, sacct, sls, swf, swim};
use crate::cluster::Host;
use crate::input::size::YARN_GPU;
use crate::input::{GPU, Renamings};
use crate::output::units;
use crate::replay::Job;

/// Room for seconds since 1970.
pub(super) const MAX_SECONDS: u64 = 10_000_000_000;
pub(super) const MAX_MILLIS: u64 = MAX_SECONDS * 1000;
pub(super) const MAX_CONTAINERS: u64 = 1_000_000_000;
pub(super) const MAX_JOBS: u64 = 5_000_000;
const MAX_QUEUES: usize = 100_000;
const MAX_QUEUE_DEPTH: usize = 64;
/// A trace whose first job is after September 2001 counts from 1970.
pub const EPOCH_MS: u64 = 1_000_000_000_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Apps,
    Jobs,
    Sls,
    Swim,
    Openb,
    Swf,
    Sacct,
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Apps => "a ResourceManager's list of apps",
            Self::Jobs => "a table of jobs",
            Self::Sls => "an SLS trace",
            Self::Swim => "a SWIM trace",
            Self::Openb => "an openb pod list",
            Self::Swf => "an SWF log",
            Self::Sacct => "Slurm's accounting of jobs",
        })
    }
}

#[derive(Clone, Debug)]
pub struct Trace {
    pub format: Format,
    /// In the file's order. There is at least one.
    pub jobs: Vec<Job>,
    /// The nodes that it names.
    pub hosts: Vec<Host>,
    /// How many processors its cluster had, if it says.
    pub processors: Option<usize>,
    /// Time 0, since 1970, if the trace has dates.
    pub origin_ms: Option<u64>,
    /// If the trace leaves some jobs' shapes open, `jobs` are the narrowest that it allows, and these the widest.
    pub widest: Option<Vec<Job>>,
    pub warnings: Vec<Problem>,
    /// What was left out or assumed, for the report.
    pub notes: Vec<String>,
}

impl Trace {
    /// Those of a replay in which none is killed, with the widest jobs'.
    pub fn containers(&self) -> u64 {
        self.jobs.iter().chain(self.widest.iter().flatten()).map(Job::containers).sum()
    }

    pub fn of_jobs(jobs: Vec<Job>) -> Self {
        let (hosts, processors, warnings, notes) = Default::default();
        Self {
            format: Format::Jobs,
            jobs,
            hosts,
            processors,
            origin_ms: None,
            widest: None,
            warnings,
            notes,
        }
    }
}

/// Each count follows what its rows were.
pub(super) fn note_of_rows_left_out(counts: &[(&str, u64)]) -> Option<String> {
    let parts = counts
        .iter()
        .filter(|it| it.1 > 0)
        .map(|(cause, count)| format!("{} that {cause}", units::count(*count)));
    Some(parts.collect::<Vec<_>>().join(", "))
        .filter(|it| !it.is_empty())
        .map(|it| format!("Rows that do not count: {it}."))
}

/// Collects jobs, and refuses the first that passes a limit.
#[derive(Default)]
pub(super) struct Jobs {
    jobs: Vec<Job>,
    containers: u64,
    queues: HashSet<String>,
}

impl Jobs {
    pub(super) fn all(&self) -> &[Job] {
        &self.jobs
    }

    pub(super) fn push(&mut self, job: Job) -> Result<(), String> {
        self.containers = self.containers.saturating_add(job.containers());
        if let Some(queue) = job.queue.as_ref().filter(|&it| !self.queues.contains(it)) {
            within(queue.split('.').count() as u64, MAX_QUEUE_DEPTH as u64, "levels in a queue")?;
            self.queues.insert(queue.clone());
        }
        self.jobs.push(job);
        within(self.jobs.len() as u64, MAX_JOBS, "jobs")?;
        within(self.queues.len() as u64, MAX_QUEUES as u64, "queues")?;
        within(self.containers, MAX_CONTAINERS, "containers")
    }
}

fn within(count: u64, most: u64, what: &str) -> Result<(), String> {
    if count <= most { Ok(()) } else { Err(format!("the trace passes the limit of {most} {what}")) }
}

/// What is known beside a trace.
#[derive(Clone, Debug, Default)]
pub struct Context {
    /// The custom resource types of the nodes. Only those are read from a trace that can also hold other figures.
    pub types: BTreeSet<String>,
    pub renamings: Renamings,
    /// Replies of the history servers, which have the shapes of a ResourceManager's apps.
    pub history: Vec<PathBuf>,
}

pub fn read_trace(path: &Path, context: &Context) -> Result<Trace, Problem> {
    let mut source = Source::read(path)?;
    source.renamings = context.renamings.clone();
    let (mut types, mut widest) = (context.types.clone(), None);
    if types.contains(GPU) || types.contains(YARN_GPU) {
        types.extend([GPU, YARN_GPU].map(Into::into));
    }
    let types = &types;
    let format = format_of(&source)?;
    let (mut jobs, mut hosts, mut processors, mut notes) = Default::default();
    match format {
        Format::Apps => {
            widest = apps::read(&source, types, &context.history, &mut jobs, &mut notes)?
        }
        _ if !context.history.is_empty() => {
            return Err(source.problem(format!(
                "is {format}, and --history goes with a ResourceManager's list of apps"
            )));
        }
        Format::Jobs => job_table::read(&source, types, &mut jobs)?,
        Format::Sls => hosts = sls::read(&source, types, &mut jobs)?,
        Format::Swim => swim::read(&source, &mut jobs)?,
        Format::Openb => openb::read_jobs(&source, &mut jobs)?,
        Format::Swf => processors = swf::read(&source, &mut jobs, &mut notes)?,
        Format::Sacct => sacct::read(&source, &mut jobs, &mut notes)?,
    }
    let Jobs { mut jobs, .. } = jobs;
    let first = jobs.iter().map(|job| job.submit_ms).min();
    let empty = || {
        notes.iter().fold("the trace is empty: it has no jobs to run".to_owned(), |all, it| {
            format!("{all}. {it}")
        })
    };
    let first = first.ok_or_else(|| source.problem(empty()))?;
    let origin_ms =
        (first >= EPOCH_MS || matches!(format, Format::Apps | Format::Sacct)).then_some(first);
    jobs.iter_mut()
        .chain(widest.iter_mut().flatten())
        .for_each(|job| job.submit_ms -= origin_ms.unwrap_or(0));
    warn_of_lookalikes(&source, "queues", jobs.iter().flat_map(|job| &job.queue));
    warn_of_lookalikes(&source, "users", jobs.iter().map(|job| &job.user));
    Ok(Trace {
        format,
        jobs,
        hosts,
        processors,
        origin_ms,
        widest,
        warnings: source.warnings(),
        notes,
    })
}

/// They stay apart, as they would in YARN, but may be one name that was typed in two ways.
fn warn_of_lookalikes<'a>(
    source: &Source<'_>,
    what: &str,
    names: impl Iterator<Item = &'a String>,
) {
    let mut by_look = HashMap::new();
    for name in names.collect::<BTreeSet<_>>() {
        let look = name.nfkc().collect::<String>().to_lowercase().trim_end_matches('.').to_owned();
        if let Some(other) = by_look.insert(look, name) {
            let names = [other, name].map(|it| quoted(it)).join(" and ");
            source.warn(&format!("{names} count as two {what}"), || None);
        }
    }
}

fn format_of(source: &Source<'_>) -> Result<Format, Problem> {
    if json::is_json(source) {
        return format_of_json(source);
    }
    if source.text.trim_start().starts_with('<') && source.text.trim_end().ends_with('>') {
        return Err(source.problem(
            "is XML or HTML, and no trace is. Give a queue file to --config, and ask the \
            ResourceManager for its apps with the header \"Accept: application/json\"",
        ));
    }
    let table = job_table::SCHEMA.find(source);
    if table
        .as_ref()
        .is_some_and(|it| it.header.cells.iter().any(|it| source.renamings.ours(it).is_some()))
    {
        return Ok(Format::Jobs);
    } else if swf::is_swf(source) {
        return Ok(Format::Swf);
    } else if sacct::is_sacct(source) {
        return Ok(Format::Sacct);
    }
    let pods = openb::PODS.find(source);
    if pods.as_ref().is_some_and(|it| it.has("gpu") && !it.has("num_gpu")) {
        return Err(source.problem("is an openb node list, and no trace; give it to --nodes"));
    }
    Ok(match table {
        Some(table) if table.has("duration") => Format::Jobs,
        _ if pods.is_some() => Format::Openb,
        Some(table) if table.has("queue") || table.has("tasks") => Format::Jobs,
        _ if swim::is_swim(source) => Format::Swim,
        Some(_) => Format::Jobs,
        None => {
            let first = source.text.lines().find(|it| !it.trim().is_empty()).unwrap_or_default();
            return Err(source.problem(format!("is in no format that Allotter reads; it starts with {}. A table of jobs needs the headings submit and duration, and --column submit=HEADING maps others", quoted(first))));
        }
    })
}

fn format_of_json(source: &Source<'_>) -> Result<Format, Problem> {
    const INSTEAD: &str = "Give an SLS trace, a ResourceManager's list of apps or a table of jobs";
    let Some(first) = json::objects(source).next().transpose()? else { return Ok(Format::Apps) };
    let has_any = |keys: &[&str]| keys.iter().any(|key| first.has(key));
    let cause = if has_any(&["apps", "app", "startedTime"]) {
        return Ok(Format::Apps);
    } else if has_any(&["job.tasks", "job.start.ms", "am.type", "num.nodes"]) {
        return Ok(Format::Sls);
    } else if has_any(&["workloads", "num_jobs"]) {
        format!("is a SYNTH workload, which is not supported. {INSTEAD}")
    } else if has_any(&["jobID", "mapTasks"]) {
        "is a Rumen trace, which is not supported. Hadoop's rumen2sls.sh makes an SLS trace of it"
            .into()
    } else if has_any(&["jobs", "job", "hostPort"]) {
        "is a history server's reply; give it to --history, beside the ResourceManager's list of apps".into()
    } else if has_any(&["rack", "nodes"]) {
        "is a file of nodes, and no trace; give it to --nodes".into()
    } else if let Some(error) = first.objects("RemoteException").next() {
        let message = error?.text("message")?.unwrap_or_default();
        format!("is an error from the ResourceManager, and no list of apps: {message:?}")
    } else {
        format!("is JSON, and no known trace. {INSTEAD}")
    };
    Err(source.problem(cause))
}
