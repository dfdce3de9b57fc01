//! The real shapes of apps, from the JobHistory server's jobs and the Spark history server's executors.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use crate::input::json::{self, Object};
use crate::input::text::Source;
use crate::input::trace::{MAX_CONTAINERS, MAX_MILLIS};
use crate::input::{Problem, times};

/// The cluster's timestamp and the sequence number, which an app shares with its job and its containers.
pub(super) type AppNumber = (u64, u64);

pub(super) enum Shape {
    /// The maps and then the reduces, each with their count and perhaps their mean time.
    MapReduce([(u64, Option<u64>); 2]),
    Executors(Vec<Executor>),
}

pub(super) struct Executor {
    pub(super) added_ms: u64,
    pub(super) removed_ms: Option<u64>,
}

/// Of the first id of an app, a job or a container in `text`.
pub(super) fn app_number(text: &str) -> Option<AppNumber> {
    let starts =
        ["application_", "job_", "container_"].into_iter().flat_map(|it| text.match_indices(it));
    starts.into_iter().find_map(|(at, prefix)| {
        // A container's id may have an epoch first.
        let mut parts = text[at + prefix.len()..]
            .split(|it: char| !it.is_alphanumeric())
            .skip_while(|it| it.starts_with('e'));
        parts.next()?.parse().ok().zip(parts.next()?.parse().ok())
    })
}

/// Each path is a saved reply, or a folder of them.
pub(super) fn read(paths: &[PathBuf]) -> Result<HashMap<AppNumber, Shape>, Problem> {
    let mut shapes = HashMap::new();
    for path in paths {
        if !path.is_dir() {
            read_file(path, &mut shapes)?;
            continue;
        }
        let files = path
            .read_dir()
            .and_then(|all| all.map(|it| Ok(it?.path())).collect::<Result<Vec<_>, _>>());
        let mut files = files.map_err(|it| Problem::in_file(path, it))?;
        files.retain(|it| {
            it.is_file()
                && !it.file_name().is_some_and(|it| it.as_encoded_bytes().starts_with(b"."))
        });
        files.sort();
        files.iter().try_for_each(|it| read_file(it, &mut shapes))?;
    }
    Ok(shapes)
}

fn read_file(path: &Path, shapes: &mut HashMap<AppNumber, Shape>) -> Result<(), Problem> {
    let (source, mut executors) = (Source::read(path)?, HashMap::<_, Vec<_>>::new());
    let of_file = path.file_name().and_then(|it| app_number(&it.to_string_lossy()));
    let mut take = |entry: &Object<'_>| {
        let id = entry.text("id")?.unwrap_or_default();
        if let Some(app) = app_number(&id).filter(|_| entry.has("mapsTotal")) {
            let phases = phases(entry)?;
            // The list of jobs has no mean times, and does not replace a job's own reply.
            if phases[0].0 + phases[1].0 > 0
                && (phases[0].1.is_some() || !shapes.contains_key(&app))
            {
                shapes.insert(app, Shape::MapReduce(phases));
            }
        } else if !entry.has("addTime") {
            return Err(entry.problem(
                "expected a job of the JobHistory server, or an executor of Spark's allexecutors",
            ));
        } else if id != "driver" {
            let unknown = || {
                entry
                    .problem("the executor names no container; put its app's id in the file's name")
            };
            let app = app_number(entry.raw()).or(of_file).ok_or_else(unknown)?;
            executors.entry(app).or_default().push(executor(entry)?);
        }
        Ok(())
    };
    json::objects(&source).try_for_each(|reply| reply?.for_each_in(&["jobs", "job"], &mut take))?;
    shapes.extend(executors.into_iter().map(|(app, all)| (app, Shape::Executors(all))));
    Ok(())
}

fn phases(job: &Object<'_>) -> Result<[(u64, Option<u64>); 2], Problem> {
    let count = |key| job.whole(key, MAX_CONTAINERS).map(|it| it.unwrap_or(0));
    // The server's means can be negative.
    let time = |key| job.whole(key, MAX_MILLIS).ok().flatten().filter(|&it| it > 0);
    let reduce_ms = ["avgShuffleTime", "avgMergeTime", "avgReduceTime"]
        .into_iter()
        .filter_map(time)
        .reduce(|a, b| a + b);
    Ok([(count("mapsTotal")?, time("avgMapTime")), (count("reducesTotal")?, reduce_ms)])
}

fn executor(entry: &Object<'_>) -> Result<Executor, Problem> {
    let time = |key| {
        entry
            .text(key)?
            .map(|it| {
                times::date(it.trim_end_matches("GMT")).map_err(|it| entry.problem_with(key, it))
            })
            .transpose()
    };
    let added_ms = time("addTime")?.ok_or_else(|| entry.problem("the executor has no addTime"))?;
    Ok(Executor { added_ms, removed_ms: time("removeTime")? })
}
