//! A scenario from a seed.

mod capacity;
mod dice;
mod fair;
mod properties;
mod tree;
mod workload;

use std::collections::BTreeSet;

use crate::scenario::{Feature, RELOADED, Scenario, Scheduler};
use dice::{Dice, Habits};
use properties::Properties;
use tree::Queue;
use workload::Workload;

/// The last digit of a seed says its kind: even for fair and odd for capacity, with preemption
/// for 0 and 1.
pub const KINDS: u64 = 10;

const GPU: &str = "yarn.io/gpu";
const USERS: [&str; 4] = ["u0", "u1", "u2", "u3"];

pub fn scenario(seed: u64) -> Scenario {
    let mut dice = Dice::new(seed);
    let scheduler = if seed.is_multiple_of(2) { Scheduler::Fair } else { Scheduler::Capacity };
    let preempts = seed % KINDS < 2;
    let features = features(&mut dice, scheduler, preempts);
    let mut root = Queue::random(&mut dice);
    if features.contains(&Feature::CreatedQueues) {
        root.create_some_leaves(&mut dice);
    }
    let Workload { apps, waves } = Workload::random(&mut dice, &root.leaves(), &features, preempts);
    let counts_vcores =
        scheduler == Scheduler::Fair || features.contains(&Feature::Gpus) || dice.chance(50);
    let files = Default::default();
    let mut scenario =
        Scenario { seed, scheduler, preempts, counts_vcores, features, files, apps, waves };

    let mut site = Properties::default();
    site.set("yarn.scheduler.maximum-allocation-vcores", 8);
    site.set_some("yarn.resource-types", scenario.has(Feature::Gpus).then_some(GPU));
    let (name, queue_files) = match scheduler {
        Scheduler::Fair => {
            ("fair-scheduler.xml", fair::configure(&mut dice, &root, &mut site, &scenario))
        }
        Scheduler::Capacity => {
            ("capacity-scheduler.xml", capacity::configure(&mut dice, &root, &mut site, &scenario))
        }
    };
    let folders = [String::new(), format!("{RELOADED}/")];
    for (folder, text) in
        folders.iter().zip(queue_files).take(1 + usize::from(scenario.has(Feature::Reload)))
    {
        scenario.files.insert(format!("{folder}{name}"), text);
        scenario.files.insert(format!("{folder}yarn-site.xml"), site.to_xml());
    }
    scenario
}

fn features(dice: &mut Dice, scheduler: Scheduler, preempts: bool) -> BTreeSet<Feature> {
    let of_capacity = |percent| if scheduler == Scheduler::Capacity { percent } else { 0 };
    let percents = [
        (Feature::MixedSizes, 80),
        (Feature::Gpus, 20),
        (Feature::Labels, of_capacity(30)),
        (Feature::Locality, 20),
        (Feature::Reload, 20),
        (Feature::CreatedQueues, 20),
        (Feature::PreemptionWithin, of_capacity(if preempts { 40 } else { 0 })),
        (Feature::Turnover, 35),
    ];
    let mut features: BTreeSet<_> =
        percents.into_iter().filter(|it| dice.chance(it.1)).map(|it| it.0).collect();
    if features.contains(&Feature::Labels) && dice.chance(50) {
        features.insert(Feature::Lending);
    }
    features
}
