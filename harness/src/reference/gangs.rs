//! When gangs start in one queue of equal slots: in order of arrival, with or without EASY backfill.

/// A gang. Times are in any one unit.
#[derive(Clone, Copy, Debug)]
pub struct GangJob {
    /// When it is asked for. The jobs come in this order.
    pub submit: u64,
    /// How many slots it needs at once.
    pub width: u64,
    /// How long it runs, above 0.
    pub length: u64,
    /// What the scheduler is told of that. No less than the length.
    pub estimate: u64,
}

/// Gives each job's start, or None for one that is wider than the cluster.
pub fn gang_starts(slots: u64, jobs: &[GangJob], backfills: bool) -> Vec<Option<u64>> {
    let mut starts = vec![None; jobs.len()];
    let mut next = jobs.first().map(|job| job.submit);
    while let Some(now) = next {
        while let Some(job) = next_to_start(slots, jobs, &starts, now, backfills) {
            starts[job] = Some(now);
        }
        let times = jobs.iter().zip(&starts).map(|(job, start)| match start {
            Some(start) => start + job.length,
            None => job.submit,
        });
        next = times.filter(|&time| time > now).min();
    }
    starts
}

fn next_to_start(
    slots: u64,
    jobs: &[GangJob],
    starts: &[Option<u64>],
    now: u64,
    backfills: bool,
) -> Option<usize> {
    let started = jobs.iter().zip(starts).filter_map(|(job, start)| Some((job, (*start)?)));
    let running: Vec<_> = started.filter(|(job, start)| start + job.length > now).collect();
    let free_at = |time: u64| {
        let held = running.iter().filter(|(job, start)| start + job.estimate > time);
        slots - held.map(|(job, _)| job.width).sum::<u64>()
    };
    let mut waiting = (0..jobs.len())
        .filter(|&at| starts[at].is_none() && jobs[at].submit <= now && jobs[at].width <= slots);
    let first = waiting.next()?;
    if jobs[first].width <= free_at(now) {
        return Some(first);
    }
    let ends = running.iter().map(|(job, start)| start + job.estimate);
    let booked = ends.filter(|&end| jobs[first].width <= free_at(end)).min()?;
    let spare = free_at(booked) - jobs[first].width;
    waiting.filter(|_| backfills).find(|&at| {
        let job = jobs[at];
        job.width <= free_at(now) && (now + job.estimate <= booked || job.width <= spare)
    })
}
