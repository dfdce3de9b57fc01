//! The nodes and the apps of a scenario, and when they come and go.

use std::collections::BTreeSet;

use super::{Dice, USERS};
use crate::scenario::{App, Feature, LABEL, Node, Size, Wave};

/// Containers of the largest size that the cluster has for each app, at least.
const ROOM_FOR_AN_APP: u64 = 14;

pub struct Workload {
    pub apps: Vec<App>,
    pub waves: Vec<Wave>,
}

impl Workload {
    pub fn random(
        dice: &mut Dice,
        leaves: &[&str],
        features: &BTreeSet<Feature>,
        preempts: bool,
    ) -> Self {
        let has = |feature| features.contains(&feature);
        let sizes = container_sizes(dice, has(Feature::MixedSizes));
        let largest = sizes.iter().map(|size| size.memory_mb).max().unwrap_or(1024);
        let mut nodes = nodes(dice, largest, has(Feature::Gpus));
        if has(Feature::Labels) {
            let count = dice.roll(1..=nodes.len() as u64 / 2) as usize;
            nodes[..count].iter_mut().for_each(|node| node.label = LABEL);
        }
        let cluster = Size::total(&nodes);
        let count = dice.roll(3..=(cluster.memory_mb / largest / ROOM_FOR_AN_APP).clamp(3, 16));
        let users = &USERS[..dice.roll(1..=USERS.len() as u64) as usize];
        let with_masters = dice.maybe(10, &[0, 60]).unwrap_or(100);
        let app = |_| {
            let label =
                dice.maybe(if has(Feature::Labels) { 35 } else { 0 }, &[LABEL]).unwrap_or("");
            let prefers = has(Feature::Locality) && dice.chance(40);
            // The last node may join late.
            let hosts = (0..nodes.len() - 1)
                .filter(|&at| prefers && nodes[at].label == label && dice.chance(50));
            let hosts: Vec<_> = hosts.collect();
            let gpus = dice.maybe(if has(Feature::Gpus) { 45 } else { 0 }, &[1, 1, 2]).unwrap_or(0);
            App {
                queue: dice.pick(leaves).into(),
                user: dice.pick(users).into(),
                priority: dice
                    .maybe(if has(Feature::PreemptionWithin) { 50 } else { 20 }, &[1, 2, 3])
                    .unwrap_or(0),
                master: dice.maybe(with_masters, &sizes),
                worker: Size { gpus, ..dice.pick(&sizes) },
                workers: 0,
                label,
                is_strict: !hosts.is_empty() && dice.chance(30),
                hosts,
            }
        };
        let mut apps: Vec<_> = (0..count).map(app).collect();

        let late = if preempts || dice.chance(40) { dice.roll(1..=count / 2 + 1) } else { 0 };
        let early = (count - late) as usize;
        let mut later =
            Wave { reloads: has(Feature::Reload), arriving: late as usize, ..Wave::default() };
        if !preempts && dice.chance(25) {
            later.joining = nodes.split_off(nodes.len() - 1);
        }
        if !preempts && dice.chance(35) {
            later.finishing = vec![dice.roll(0..=early as u64 - 1) as usize];
        }
        set_demand(dice, &mut apps, &later.finishing, cluster, if preempts { 95 } else { 75 });

        let idle = Wave { joining: nodes, ..Wave::default() };
        let mut waves = vec![idle, Wave { arriving: early, ..Wave::default() }];
        if later.reloads || later.arriving + later.joining.len() + later.finishing.len() > 0 {
            waves.push(later);
        }
        for _ in 0..if has(Feature::Turnover) { dice.roll(1..=3) } else { 0 } {
            waves.push(Wave { ending: dice.pick(&[10, 30, 60]), ..Wave::default() });
        }
        Self { apps, waves }
    }
}

/// Mixed sizes may differ in their memory, their vcores or both.
fn container_sizes(dice: &mut Dice, are_mixed: bool) -> Vec<Size> {
    let count = if are_mixed { dice.roll(2..=3) } else { 1 };
    let size = |_| Size {
        memory_mb: 1024 * dice.pick(&[1, 1, 2, 2, 3, 4]),
        vcores: dice.pick(&[1, 1, 1, 2, 2, 4]),
        gpus: 0,
    };
    (0..count).map(size).collect()
}

fn nodes(dice: &mut Dice, largest_container: u64, have_gpus: bool) -> Vec<Node> {
    let vcores_for_4_gb = dice.pick(&[2, 4, 4, 8]);
    let node = |dice: &mut Dice| {
        let memory_mb = largest_container * dice.pick(&[16, 24, 32, 48, 64]);
        Size { memory_mb, vcores: memory_mb / 4096 * vcores_for_4_gb, gpus: 0 }
    };
    let (usual, odd_ones, count) = (node(dice), dice.pick(&[0, 50]), dice.roll(3..=8));
    let nth = |at: u64| {
        let size = if dice.chance(odd_ones) { node(dice) } else { usual };
        // The first has the label, if any has, and the last but one has none.
        let gpus = if have_gpus && (at == 0 || at + 2 == count || dice.chance(60)) {
            dice.pick(&[8, 16])
        } else {
            0
        };
        Node { size: Size { gpus, ..size }, rack: format!("/r{}", at % 2), label: "" }
    };
    (0..count).map(nth).collect()
}

/// Some apps want little. The others want enough to make it two to four clusters in all.
fn set_demand(
    dice: &mut Dice,
    apps: &mut [App],
    finishing: &[usize],
    cluster: Size,
    percent_large: u64,
) {
    let staying: Vec<_> = (0..apps.len()).filter(|app| !finishing.contains(app)).collect();
    let surely_large = dice.pick(&staying);
    let is_large = |app: usize| app == surely_large || dice.chance(percent_large);
    let large: Vec<_> = (0..apps.len()).map(is_large).collect();
    let sharers = staying.iter().filter(|&&app| large[app]).count() as u64;
    for (app, is_large) in apps.iter_mut().zip(large) {
        let part = (cluster.memory_mb * dice.roll(200..=400) / 100).div_ceil(sharers);
        let workers =
            if is_large { part.div_ceil(app.worker.memory_mb) } else { dice.roll(2..=20) };
        app.workers = workers as u32;
    }
}
