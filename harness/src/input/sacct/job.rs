//! One row of `sacct`'s, as a job.

use super::values::{self, Memory};
use crate::input::number::whole;
use crate::input::problem::quoted;
use crate::input::size::MAX_CORES;
use crate::input::trace::MAX_SECONDS;
use crate::input::{GPU, Size};
use crate::pack::DEVICE;
use crate::replay::{Job, Tasks};

/// Each with the other columns that will do in its place.
const NEEDED: [(&str, &[&str]); 3] = [
    ("Submit", &["submit"]),
    ("Elapsed", &["elapsed", "elapsedraw"]),
    ("AllocTRES", &["alloctres", "ncpus", "alloccpus", "reqcpus", "reqtres"]),
];
const MAX_NODES: u64 = 1 << 20;

#[derive(PartialEq)]
pub(super) enum Entry {
    Job { job: Box<Job>, is_unfinished: bool },
    Step,
    NeverRan,
}

pub(super) fn missing_column(columns: &[String]) -> Option<&'static str> {
    let has = |name: &&str| columns.iter().any(|it| it == name);
    let has_times = ["start", "end"].iter().all(has);
    NEEDED
        .iter()
        .find(|(name, any)| !(any.iter().any(has) || (*name == "Elapsed" && has_times)))
        .map(|it| it.0)
}

pub(super) struct Row<'a> {
    pub(super) columns: &'a [String],
    pub(super) cells: Vec<&'a str>,
}

impl Row<'_> {
    fn cell(&self, column: &str) -> Option<&str> {
        self.columns.iter().position(|it| it == column).map(|at| self.cells[at].trim())
    }

    /// The first of the columns that has a value.
    fn first<T, E: ToString>(
        &self,
        columns: &[&str],
        parse: impl Fn(&str) -> Result<T, E>,
    ) -> Result<Option<T>, String> {
        let found = columns
            .iter()
            .find_map(|column| Some((column, self.cell(column).filter(|it| !it.is_empty())?)));
        found
            .map(|(column, text)| {
                parse(text)
                    .map_err(|cause| format!("{column} {} {}", quoted(text), cause.to_string()))
            })
            .transpose()
    }

    fn moment(&self, column: &str) -> Result<Option<u64>, String> {
        self.first(&[column], values::moment).map(Option::flatten)
    }

    pub(super) fn entry(&self) -> Result<Entry, String> {
        let name = self.first(&["jobid", "jobidraw"], values::job_id)?.ok_or("has no job id")?;
        if name.contains('.') {
            return Ok(Entry::Step);
        }
        let submit_ms = self.moment("submit")?.ok_or("has no time of submission")?;
        let (start, end) = (self.moment("start")?, self.moment("end")?);
        let seconds = |text: &str| whole(text, MAX_SECONDS).map(|it| it * 1000);
        let elapsed =
            self.first(&["elapsed"], values::length)?.or(self.first(&["elapsedraw"], seconds)?);
        let elapsed = elapsed.or(start.zip(end).map(|(start, end)| end.saturating_sub(start)));
        let state = self.first(&["state"], values::state)?.unwrap_or_default();
        let was_withdrawn = elapsed == Some(0)
            && ["CANCELLED", "PENDING"].contains(&&*state)
            && self.cell("nodelist").is_none();
        let has_run = (start.is_some() || self.cell("start").is_none())
            && self.cell("nodelist") != Some("None assigned")
            && !was_withdrawn;
        let Some(ms) = elapsed.filter(|_| has_run) else { return Ok(Entry::NeverRan) };
        let Some((nodes, size)) = self.members()? else { return Ok(Entry::NeverRan) };

        let minutes = |text: &str| {
            values::limit(text, |it| whole(it, MAX_SECONDS / 60).map(|it| it * 60_000))
        };
        let limit = self.first(&["timelimit"], |text| values::limit(text, values::length))?;
        let estimate_ms = limit.or(self.first(&["timelimitraw"], minutes)?).flatten();
        let tasks = Tasks { is_gang: true, estimate_ms, ..Tasks::new(nodes, size, ms) };
        let text = |column| self.cell(column).filter(|it| !it.is_empty()).map(str::to_owned);
        let mut job = Job { master: None, ..Job::new(name, submit_ms, vec![vec![tasks]]) };
        job.queue =
            text("partition").map(|it| it.split(',').next().unwrap_or_default().replace('.', "_"));
        job.user = text("user").unwrap_or(job.user);
        job.groups.extend(text("account"));
        Ok(Entry::Job {
            job: Box::new(job),
            is_unfinished: end.is_none() && self.cell("end").is_some(),
        })
    }

    /// How many nodes it had, and how much of each. None if it had no processor.
    fn members(&self) -> Result<Option<(u64, Size)>, String> {
        let tres = self.first(&["alloctres", "reqtres"], values::tres)?.unwrap_or_default();
        let nodes = self.first(&["nnodes", "allocnodes"], |it| values::count(it, MAX_NODES))?;
        let cpus =
            self.first(&["alloccpus", "ncpus", "reqcpus"], |it| values::count(it, MAX_CORES))?;
        let nodes = nodes.or(tres.nodes).unwrap_or(1).max(1);
        let Some(cpus) = tres.cpus.or(cpus).filter(|&it| it > 0).map(|it| it.div_ceil(nodes))
        else {
            return Ok(None);
        };
        let asked = self.first(&["reqmem"], values::memory)?.flatten();
        let memory_mb = match tres.memory_mb.map(Memory::InAll).or(asked) {
            Some(Memory::InAll(all)) => all.div_ceil(nodes),
            Some(Memory::PerNode(each)) => each,
            Some(Memory::PerCpu(each)) => each.saturating_mul(cpus),
            None => 0,
        };
        let size = Size::new(if memory_mb > 0 { memory_mb } else { Size::SLOT.memory_mb }, cpus);
        Ok(Some((nodes, size.with(GPU, tres.gpus.div_ceil(nodes) * DEVICE))))
    }
}
