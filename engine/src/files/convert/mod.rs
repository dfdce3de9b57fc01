//! Writes a configuration in another form, and lists its settings for a comparison.
//!
//! Queues of the other kind are first made into the nearest of this one (`to_capacity`, `to_fair`). The text that
//! is written is then read again, and whatever has changed on the way is reported.

mod capacity_file;
mod fair_file;
mod to_capacity;
mod to_fair;
mod toml_file;
mod yarn_text;

use std::collections::BTreeMap;

use super::{FileError, Loaded};
use crate::config::{Config, QueueConfig, parent_path};
use crate::metrics::Metrics;

/// A form of a queue file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Form {
    /// `capacity-scheduler.xml`.
    Capacity,
    /// `fair-scheduler.xml`.
    Fair,
    /// Allotter's own, which holds either kind of queues.
    Toml,
}

figures! {
    /// A configuration in another form.
    pub struct Converted {
        by value {}
        by reference {
            /// The file's text.
            text: String as str,
            /// What could not be carried over, a sentence for each.
            losses: Vec<String> as [String],
            /// The text, as it is read.
            loaded: Loaded as Loaded,
        }
    }
}

/// A queue's path, which is empty for the whole configuration, and a key of the TOML form.
pub type Setting = (String, String);

/// A comparison of the queues' guarantees and maxima covers these, however they are spelt.
const AMOUNTS: [&str; 9] = [
    "weight",
    "min",
    "max",
    "capacity",
    "default-max",
    "max-child",
    "mixed-capacities",
    "gpus",
    "resource-types",
];
/// A parent only hands these down.
const OF_LEAVES: [&str; 8] = [
    "max-am-share",
    "user-limit-factor",
    "min-user-limit-percent",
    "default-app-priority",
    "workflow-priority",
    "priority-acl",
    "default-label",
    "policy",
];
/// YARN has defaults for these that Allotter's form has not.
const SIZES: [&str; 2] = ["min-container", "max-container"];

impl Loaded {
    /// Each setting that is not at the default of the TOML form, with its value as that form writes it.
    pub fn settings(&self) -> BTreeMap<Setting, String> {
        toml_file::settings(&self.config)
    }

    /// The nearest equivalent in another form. `metrics` are those of an engine that has this configuration
    /// and the cluster's nodes, since each kind of queue can only match the other on one cluster.
    pub fn convert(&self, form: Form, metrics: &Metrics) -> Result<Converted, FileError> {
        let mut losses = Vec::new();
        let config = match (form, self.config.is_capacity()) {
            (Form::Capacity, false) => to_capacity::convert(&self.config, metrics, &mut losses),
            (Form::Fair, true) => to_fair::convert(&self.config, metrics, &mut losses),
            _ => self.config.clone(),
        };
        let text = match form {
            Form::Capacity => capacity_file::write(&config, &mut losses),
            Form::Fair => fair_file::write(&config, &mut losses),
            Form::Toml => toml_file::write(&config),
        };
        let mut loaded = super::from_text("the converted file", &text)?;
        loaded.assume_preemption();
        losses.extend(changes(&config, &loaded.config, form));
        Ok(Converted { text, losses, loaded })
    }
}

/// Every queue with what it inherits, and whether it is a leaf. Parents come first.
fn resolved_queues(config: &Config) -> Vec<(QueueConfig, bool)> {
    let mut all = BTreeMap::<&str, (QueueConfig, bool)>::new();
    for (path, (declared, is_leaf)) in config.outline() {
        let own = declared.cloned().unwrap_or_else(|| QueueConfig::new(path));
        let queue = own.resolved(parent_path(path).map(|it| &all[it].0), config);
        all.insert(path, (QueueConfig { is_parent: !is_leaf, ..queue }, is_leaf));
    }
    all.into_values().collect()
}

/// The settings of `meant` that `read` does not have. Queues that lose the same are named together.
fn changes(meant: &Config, read: &Config, form: Form) -> Vec<String> {
    let [meant, read] = [meant, read].map(|config| {
        let mut queues: Vec<_> = resolved_queues(config).into_iter().map(|it| it.0).collect();
        // YARN's files give a template for each depth, so what a created leaf gets is compared.
        for creation in
            queues.iter_mut().map(|it| &mut it.creation).filter(|_| form == Form::Capacity)
        {
            let mut leaf = creation.settings_for("*", false).map(|it| QueueConfig {
                path: String::new(),
                max: None,
                max_container: None,
                ..it
            });
            leaf.iter_mut().for_each(|it| it.capacity.capacities.clear());
            (creation.leaf, creation.templates) = (leaf.map(Box::new), Vec::new());
        }
        toml_file::settings(&Config { queues, ..config.clone() }.yarn_gpus_as_devices())
    });
    let is_parent = |path: &String| meant.contains_key(&(path.clone(), "parent".into()));
    let sizes = SIZES.map(|key| (String::new(), key.to_owned()));
    let mut changed = BTreeMap::<_, Vec<&str>>::new();
    for setting @ (path, key) in meant.keys().filter(|it| !sizes.contains(it)).chain(&sizes) {
        let is_covered =
            AMOUNTS.contains(&&**key) || (is_parent(path) && OF_LEAVES.contains(&&**key));
        let is_derived = form != Form::Toml && ["reservations", "create-queues"].contains(&&**key);
        if meant.get(setting) != read.get(setting) && !is_covered && !is_derived {
            changed.entry((key, meant.get(setting), read.get(setting))).or_default().push(path);
        }
    }
    let sentence =
        |((key, meant, read), paths): ((_, Option<&String>, Option<&String>), Vec<&str>)| {
            let was =
                meant.map_or(format!("{key}, which is not set,"), |it| format!("{key} = {it}"));
            let now = read.map_or("is not carried over".into(), |it| format!("becomes {it}"));
            if paths == [""] {
                format!("{was} {now}")
            } else {
                format!("{}: {was} {now}", named(&paths))
            }
        };
    changed.into_iter().map(sentence).collect()
}

/// The first few.
fn named(paths: &[impl AsRef<str>]) -> String {
    let first: Vec<_> = paths.iter().take(4).map(AsRef::as_ref).collect();
    first.join(", ")
        + &if paths.len() > 4 { format!(" and {} more", paths.len() - 4) } else { String::new() }
}

/// Tells of the queues for which `is_so` holds, if there are any.
fn lose_in(
    losses: &mut Vec<String>,
    queues: &[(QueueConfig, bool)],
    what: &str,
    is_so: impl Fn(&QueueConfig, bool) -> bool,
) {
    let paths: Vec<_> =
        queues.iter().filter(|it| is_so(&it.0, it.1)).map(|it| &it.0.path).collect();
    losses.extend((!paths.is_empty()).then(|| format!("{}: {what}", named(&paths))));
}

/// To six decimals, which is finer than YARN's floats.
fn rounded(number: f64) -> f64 {
    (number * 1e6).round() / 1e6
}
