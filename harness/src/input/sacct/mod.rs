//! What Slurm's `sacct --parsable` or `--parsable2` prints. A job is a gang with a member for each node.

mod job;
mod values;

use std::collections::HashMap;

use super::Problem;
use super::text::Source;
use super::trace::{Jobs, note_of_rows_left_out};
use job::{Entry, Row};

/// Open XDMoD asks for these, with no heading.
const XDMOD: &str = "jobid|jobidraw|cluster|partition|qos|account|group|gid|user|uid|submit|eligible|start|end|\
    elapsed|exitcode|state|nnodes|ncpus|reqcpus|reqmem|reqtres|alloctres|timelimit|nodelist|jobname";
/// The columns in which users can write anything, a delimiter too.
const FREE_TEXT: &str = "jobname comment admincomment systemcomment submitline workdir constraints extra \
    container stdin stdout stderr reason wckey";
/// How many ways to read one row are tried.
const MOST_READINGS: usize = 10_000;
const MOST_TITLES: usize = 5;
const ADVICE: &str =
    "run sacct again with a --delimiter that no cell has, such as --delimiter='^|^'";

struct Layout<'a> {
    delimiter: &'a str,
    /// In lower case.
    columns: Vec<String>,
    heading: Option<&'a str>,
    /// `--parsable` ends each line with a delimiter.
    has_trailer: bool,
}

/// Without a title or a shell's prompt above the heading.
fn lines<'a>(source: &'a Source<'_>) -> impl Iterator<Item = (u64, &'a str)> {
    let all = || (1..).zip(source.text.lines()).filter(|it| !it.1.trim().is_empty());
    let is_heading = |line: &str| layout_of(line).is_some_and(|it| it.heading.is_some());
    let heading = all().take(1 + MOST_TITLES).position(|it| is_heading(it.1));
    all().skip(heading.unwrap_or(0))
}

fn layout<'a>(source: &'a Source<'_>) -> Option<Layout<'a>> {
    layout_of(lines(source).next()?.1)
}

fn layout_of(first: &str) -> Option<Layout<'_>> {
    let first = first.trim_matches(' ');
    let rest = first.trim_start_matches(|it: char| it.is_alphanumeric() || "_[]-+.".contains(it));
    let delimiter = &rest[..rest.find(char::is_alphanumeric).unwrap_or(rest.len())];
    let cells: Vec<_> =
        first.split(delimiter).take(if delimiter.is_empty() { 0 } else { usize::MAX }).collect();
    let has_trailer = cells.last() == Some(&"");
    let columns: Vec<_> = cells[..cells.len() - usize::from(has_trailer)]
        .iter()
        .map(|it| it.trim().to_lowercase())
        .collect();
    let has = |name: &str| columns.iter().any(|it| it == name);
    // A table of jobs may have a column of ids too.
    if (has("jobid") || has("jobidraw"))
        && !first.starts_with(['#', '$'])
        && !columns.iter().any(|it| it.starts_with("duration"))
    {
        return Some(Layout { delimiter, columns, heading: Some(first), has_trailer });
    }
    let is_xdmod = delimiter == "|"
        && cells.len() >= XDMOD.split('|').count()
        && values::moment(cells[10]).is_ok()
        && cells[10].contains('T');
    is_xdmod.then(|| Layout {
        delimiter,
        columns: XDMOD.split('|').map(Into::into).collect(),
        heading: None,
        has_trailer,
    })
}

pub(super) fn is_sacct(source: &Source<'_>) -> bool {
    let is_headless = |line: &str| {
        line.starts_with(|it: char| it.is_ascii_digit())
            && line.split('|').skip(2).any(|it| it.contains('T') && values::moment(it).is_ok())
    };
    layout(source).is_some() || lines(source).next().is_some_and(|it| is_headless(it.1))
}

pub(super) fn read(
    source: &Source<'_>,
    jobs: &mut Jobs,
    notes: &mut Vec<String>,
) -> Result<(), Problem> {
    let layout = layout(source).ok_or_else(|| {
        source.problem("looks like sacct's output with no heading; run it without --noheader")
    })?;
    let on_top = |cause: String| source.on_line(lines(source).next().map_or(1, |it| it.0), cause);
    match job::missing_column(&layout.columns) {
        _ if layout.delimiter.starts_with(' ') && layout.delimiter.trim().is_empty() => {
            Err("is sacct's output in aligned columns, which cuts values short; add --parsable2"
                .into())
        }
        Some(column) => Err(format!("sacct's output has no column {column}; add it to --format")),
        None => Ok(()),
    }
    .map_err(on_top)?;

    let mut left_out = [("were steps of a job", 0), ("never ran", 0), ("were listed again", 0)];
    let (mut found, mut positions) = (Vec::new(), HashMap::new());
    // Exports that are joined repeat the heading, and the jobs that ran across both.
    for (line, text) in lines(source).filter(|it| Some(it.1.trim_matches(' ')) != layout.heading) {
        match layout.entry(text).map_err(|cause| source.on_line(line, cause))? {
            Entry::Step => left_out[0].1 += 1,
            Entry::NeverRan => left_out[1].1 += 1,
            Entry::Job { job, is_unfinished } => {
                let at = *positions.entry((job.name.clone(), job.submit_ms)).or_insert(found.len());
                found.push((line, job, is_unfinished));
                if at + 1 < found.len() {
                    found.swap_remove(at);
                    left_out[2].1 += 1;
                }
            }
        }
    }
    let unfinished = found.iter().filter(|it| it.2).count();
    for (line, job, _) in found {
        jobs.push(*job).map_err(|cause| source.on_line(line, cause))?;
    }
    let tells_nodes = ["nnodes", "allocnodes", "alloctres", "reqtres"];
    if !layout.columns.iter().any(|it| tells_nodes.contains(&it.as_str())) {
        notes
            .push("Each job is taken to have had one node; add NNodes to sacct's --format.".into());
    }
    notes.extend(note_of_rows_left_out(&left_out));
    notes.extend(
        (unfinished > 0).then(|| {
            format!("Jobs that had not ended count with their time so far: {unfinished}.")
        }),
    );
    Ok(())
}

impl Layout<'_> {
    fn entry(&self, text: &str) -> Result<Entry, String> {
        let text = text.trim_matches(' ');
        let text =
            if self.has_trailer { text.strip_suffix(self.delimiter).unwrap_or(text) } else { text };
        let (cells, width) = (text.split(self.delimiter).collect::<Vec<_>>(), self.columns.len());
        let count = || format!("has {} cells under {width} columns", cells.len());
        match cells.len().checked_sub(width) {
            None => Err(format!(
                "{}; if a cell has a line break, leave SubmitLine and Comment out of --format",
                count()
            )),
            Some(0) => Row { columns: &self.columns, cells }.entry(),
            Some(extra) => {
                let mut entries = Vec::new();
                let is_sure = self.readings(&cells, extra, &mut Vec::new(), &mut 0, &mut entries);
                let only = entries.pop().filter(|_| is_sure && entries.is_empty());
                only.ok_or_else(|| {
                    format!(
                        "{}, and it is not clear which has the {:?}; {ADVICE}",
                        count(),
                        self.delimiter
                    )
                })
            }
        }
    }

    /// Collects the different entries that come of giving the `extra` cells to columns of free text.
    /// Tells whether it has tried every way.
    fn readings<'c>(
        &self,
        rest: &[&'c str],
        extra: usize,
        taken: &mut Vec<&'c str>,
        tries: &mut usize,
        found: &mut Vec<Entry>,
    ) -> bool {
        let Some(column) = self.columns.get(taken.len()) else {
            let entry = (extra == 0)
                .then(|| Row { columns: &self.columns, cells: taken.clone() }.entry().ok());
            found.extend(entry.flatten().filter(|it| !found.contains(it)));
            *tries += 1;
            return *tries < MOST_READINGS;
        };
        let most = if FREE_TEXT.split_whitespace().any(|it| it == column) { extra } else { 0 };
        taken.push(rest[0]);
        let is_sure = (0..=most)
            .all(|more| self.readings(&rest[1 + more..], extra - more, taken, tries, found));
        taken.pop();
        is_sure
    }
}
