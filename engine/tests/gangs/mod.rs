//! Gangs, backfill, topology and constraints.

mod backfill;
mod constraints;
mod losses;
mod preemption;
mod shards;
mod topology;
mod whole;

use allotter::*;

use crate::fixture::*;

/// So many members of 1 GB.
fn gang(count: u32) -> GangSpec {
    GangSpec::new().members(containers(count, gb(1)))
}

/// The same, with an estimate.
fn lasting(count: u32, seconds: u64) -> GangSpec {
    GangSpec::new().members(containers(count, gb(1)).estimate(secs(seconds)))
}

fn second(seconds: u64) -> Time {
    Time::ZERO + secs(seconds)
}

impl Cluster {
    /// A new app with one gang, which takes what it can before the next call comes.
    fn launch_gang(&mut self, app: impl IntoAppSpec, spec: GangSpec) -> AppId {
        let app = self.app(app);
        self.ask_gang(app, &spec, self.now).unwrap();
        self.settle();
        app
    }

    fn count_of(&self, app: AppId) -> usize {
        self.containers_of(app).len()
    }

    fn start_of(&self, app: AppId) -> Option<Time> {
        self.audit.gangs.iter().find(|it| it.0[0].app() == app).map(|it| it.1)
    }

    fn finish_at(&mut self, app: AppId, seconds: u64) {
        self.run_until(second(seconds));
        self.finish(app).unwrap();
        self.settle();
    }
}
