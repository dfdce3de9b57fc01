//! The timeline of jobs on nodes.

use std::collections::BTreeMap;

use serde::Serialize;

use super::Section;
use crate::output::printable;
use crate::replay::{Job, Lane, Occupancy, Replay};

const FREE: i64 = -1;
const DOWN: i64 = -2;

#[derive(Debug, Serialize)]
pub(super) struct NodeMap {
    title: String,
    step_seconds: f64,
    /// That of the longest run, so that all have one axis.
    seconds: f64,
    nodes: Vec<String>,
    /// For each lane of each node, runs of a length and a job's position in `jobs`, or [`FREE`] or [`DOWN`].
    lanes: Vec<Vec<(usize, i64)>>,
    /// Each job's name, and its queue's position in `queues`.
    jobs: Vec<(String, usize)>,
    queues: Vec<String>,
}

pub(super) fn section(jobs: &[Job], replays: &[Replay]) -> Section {
    let mut queues: Vec<_> =
        replays.iter().flat_map(|it| &it.outcomes).filter_map(|it| it.queue.as_deref()).collect();
    queues.sort_unstable();
    queues.dedup();
    let seconds =
        replays.iter().map(|it| it.report.simulated_ms).max().unwrap_or(0) as f64 / 1000.0;
    let maps = replays.iter().filter_map(|it| {
        Some(NodeMap { seconds, ..map(jobs, it, it.occupancy.as_ref()?, &queues) })
    });
    let note = "Each band is a node, and each queue has a colour. White is free, and hatched is down. Point at a job for its name.";
    Section { notes: vec![note.into()], node_maps: maps.collect(), ..Section::new("Jobs on nodes") }
}

fn map(jobs: &[Job], replay: &Replay, occupancy: &Occupancy, queues: &[&str]) -> NodeMap {
    let (mut positions, mut shown) = (BTreeMap::new(), Vec::new());
    let mut code = |lane: Lane| match lane {
        Lane::Free => FREE,
        Lane::Down => DOWN,
        Lane::Job(job) => *positions.entry(job).or_insert_with(|| {
            let queue =
                replay.outcomes[job].queue.as_deref().and_then(|it| queues.binary_search(&it).ok());
            shown.push((printable(&jobs[job].name), queue.unwrap_or(0)));
            shown.len() as i64 - 1
        }),
    };
    let lanes = (0..occupancy.columns.first().map_or(0, Vec::len)).map(|at| {
        let lane: Vec<_> = occupancy.columns.iter().map(|it| it[at]).collect();
        lane.chunk_by(PartialEq::eq).map(|run| (run.len(), code(run[0]))).collect()
    });
    let lanes = lanes.collect();
    let part = match (occupancy.nodes.len() as u64, replay.report.nodes) {
        (shown, all) if shown < all => format!(": {shown} of {all} nodes"),
        _ => String::new(),
    };
    NodeMap {
        title: printable(&format!("{}{part}", replay.report.name)),
        step_seconds: occupancy.step_ms as f64 / 1000.0,
        seconds: 0.0,
        nodes: occupancy.nodes.iter().map(|it| printable(it)).collect(),
        lanes,
        jobs: shown,
        queues: queues.iter().map(|it| printable(it)).collect(),
    }
}
