//! How two configurations differ, in their settings and in what their queues get on one cluster.

use std::collections::{BTreeMap, BTreeSet};

use allotter::files::{Loaded, Setting};
use allotter::{Metrics, QueueMetrics, ResourceType};
use serde::Serialize;

use super::Report;
use super::table::cell;
use crate::output::Table;

/// Amounts that are closer than this part of the larger count as the same.
const TOLERANCE: f64 = 0.01;
const WIDEST_VALUE: usize = 44;

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Difference {
    /// Empty for the whole configuration.
    pub queue: String,
    /// A key of the TOML form, or what the queue gets.
    pub setting: String,
    /// In the first and in the second. `None` is the default, or that there is no such queue.
    pub values: [Option<String>; 2],
}

pub fn differences(both: [(&Loaded, &Report); 2]) -> Vec<Difference> {
    let [first, second] = both.map(|(loaded, report)| {
        let mut all = loaded.settings();
        // A table with no keys turns its feature on.
        all.values_mut().filter(|it| *it == "{}").for_each(|it| *it = "on".into());
        for queue in
            report.queues.iter().chain(&report.labelled_queues).filter(|it| it.path != "root")
        {
            let on =
                if queue.label.is_empty() { String::new() } else { format!(" on {}", queue.label) };
            all.insert(
                (queue.path.clone(), format!("gets when all are busy{on}")),
                cell(&queue.guarantee, false),
            );
            all.extend(
                queue
                    .max
                    .as_ref()
                    .map(|it| ((queue.path.clone(), format!("gets at most{on}")), cell(it, true))),
            );
        }
        all
    });
    let keys: BTreeSet<&Setting> = first.keys().chain(second.keys()).collect();
    let differing = keys.into_iter().filter(|it| first.get(it) != second.get(it));
    differing
        .map(|it| Difference {
            queue: it.0.clone(),
            setting: it.1.clone(),
            values: [&first, &second].map(|all| all.get(it).cloned()),
        })
        .collect()
}

pub fn differences_table(differences: &[Difference], names: [&str; 2]) -> Table {
    let mut table = Table::new("Setting", names);
    for Difference { queue, setting, values } in differences {
        let label = if queue.is_empty() { setting.clone() } else { format!("{queue}: {setting}") };
        table
            .row(&label, values.iter().map(|it| it.as_deref().map_or("not set".into(), shortened)));
    }
    table
}

/// The JSON has it whole.
fn shortened(value: &str) -> String {
    value
        .char_indices()
        .nth(WIDEST_VALUE)
        .map_or(value.into(), |(end, _)| format!("{}…", &value[..end]))
}

/// A sentence for each guarantee and each maximum that is not the same `after` as `before`, in the types that both share out.
pub fn moved_amounts(before: &Metrics, after: &Metrics) -> Vec<String> {
    let by_place = |metrics| {
        Metrics::queues(metrics)
            .iter()
            .map(|it| ((it.label(), it.path()), it))
            .collect::<BTreeMap<_, _>>()
    };
    let (old, new, mut moved) = (by_place(before), by_place(after), Vec::new());
    for (&(label, path), &queue) in &old {
        let on = if label.is_empty() { String::new() } else { format!(" on the label {label}") };
        let Some(&other) = new.get(&(label, path)) else {
            moved.extend((!queue.guarantee().is_zero()).then(|| format!("{path} is gone{on}")));
            continue;
        };
        for (kind, name) in before.resource_types() {
            let Some(&(same, _)) = after.resource_types().iter().find(|it| it.1 == *name) else {
                continue;
            };
            let guarantees = [queue.guarantee().get(*kind), other.guarantee().get(same)];
            let maxima = [most(&old, queue, *kind), most(&new, other, same)]
                .map(|it| it.min(before.total().get(*kind)));
            let is_shared = *kind == ResourceType::MEMORY || !guarantees.contains(&0);
            let unit = if *kind == ResourceType::CPU { 1000 } else { 1 };
            for (what, [from, to]) in [("guarantee", guarantees), ("maximum", maxima)]
                .into_iter()
                .skip(usize::from(!is_shared))
            {
                if from.abs_diff(to) as f64 > (from.max(to) as f64 * TOLERANCE).max(unit as f64) {
                    moved.push(format!(
                        "{path}'s {what} of {name}{on} goes from {} to {}",
                        from / unit,
                        to / unit
                    ));
                }
            }
        }
    }
    moved
}

/// The least of its own maximum and its ancestors'.
fn most(
    all: &BTreeMap<(&str, &str), &QueueMetrics>,
    queue: &QueueMetrics,
    kind: ResourceType,
) -> u64 {
    let path = queue.path();
    let chain = path
        .match_indices('.')
        .map(|it| &path[..it.0])
        .chain([path])
        .filter_map(|it| all.get(&(queue.label(), it)));
    chain.filter_map(|it| it.max().amount(kind)).min().unwrap_or(u64::MAX)
}
