//! The keys of the scheduler, of one queue or of a template, and why a queue's key is not read.

use std::collections::{BTreeMap, BTreeSet};

use crate::config::{QueueConfig, ancestors};
use crate::files::Result;
use crate::files::WarningKind::{self, Ignored, Misplaced, Unsupported};
use crate::files::messages::{nearest, suggestion};
use crate::files::text::{Properties, Value};

pub(crate) const PREFIX: &str = "yarn.scheduler.capacity.";

const OF_LEAVES: [&str; 6] = [
    "acl_application_max_priority",
    "user-limit-factor",
    "minimum-user-limit-percent",
    "maximum-am-resource-percent",
    "maximum-applications",
    "default-application-priority",
];
const OF_QUEUES: [&str; 15] = [
    "queues",
    "capacity",
    "maximum-capacity",
    "state",
    "priority",
    "ordering-policy",
    "acl_submit_applications",
    "acl_administer_queue",
    "accessible-node-labels",
    "default-node-label-expression",
    "disable_preemption",
    "max-parallel-apps",
    "maximum-allocation",
    "maximum-allocation-mb",
    "maximum-allocation-vcores",
];
/// By their starts, as is `UNSUPPORTED`.
const OF_CREATION: [&str; 2] = ["auto-create-child-queue.", "auto-queue-creation-v2."];
const UNSUPPORTED: [&str; 10] = [
    "acl_administer_reservations",
    "acl_list_reservations",
    "acl_submit_reservations",
    "reserv",
    "average-capacity",
    "instantaneous-max-capacity",
    "show-reservations-as-queues",
    "multi-node-sorting.",
    "auto-create-child-queue.",
    "auto-queue-creation-v2.",
];

/// The keys under some prefixes, of which the first to have a key wins.
pub(super) struct Keys<'a> {
    pub(super) properties: &'a Properties<'a>,
    prefixes: Vec<String>,
}

impl<'a> Keys<'a> {
    pub(super) fn global(properties: &'a Properties<'a>) -> Self {
        Self { properties, prefixes: vec![PREFIX.into()] }
    }

    pub(super) fn under(&self, parts: &[&str]) -> Self {
        let longer = |start| parts.iter().map(move |part| format!("{start}{part}."));
        Self { prefixes: self.prefixes.iter().flat_map(longer).collect(), ..*self }
    }

    /// With those of `others` after its own.
    pub(super) fn or(mut self, others: Self) -> Self {
        self.prefixes.extend(others.prefixes);
        self
    }

    pub(super) fn get(&self, key: &str) -> Option<Value<'a>> {
        // All are looked up, so that none which another overrides is reported as unread.
        let all = self
            .prefixes
            .iter()
            .filter_map(|prefix| self.properties.get(&format!("{prefix}{key}")));
        all.reduce(|first, _| first)
    }

    pub(super) fn read<T>(
        &self,
        key: &str,
        parse: impl FnOnce(&Value<'a>) -> Result<T>,
    ) -> Result<Option<T>> {
        self.get(key).map_or(Ok(None), |value| self.properties.read(&value.name, parse))
    }

    pub(super) fn flag(&self, key: &str) -> Option<bool> {
        self.properties.flag(&self.get(key)?.name)
    }

    /// Each name that stands between `start` and `end` in a key, with that key.
    pub(super) fn between(&self, start: &str, end: &str) -> Vec<(String, String)> {
        let mut found = Vec::new();
        for prefix in self.prefixes.iter().map(|prefix| format!("{prefix}{start}")) {
            let names = self.properties.keys_under(&prefix).filter_map(|it| it.strip_suffix(end));
            found.extend(names.map(|name| (name.into(), format!("{start}{name}{end}"))));
        }
        found
    }
}

/// For a key that is unsupported: whether it limits who runs what. One that is not known here is
/// taken to.
pub(crate) fn restricts(key: &str) -> bool {
    const HARMLESS_ENDS: [&str; 18] = [
        "_reservations",
        ".reservable",
        ".reservation-agent",
        ".reservation-enforcement-window",
        ".reservation-move-on-expiry",
        ".reservation-planner",
        ".reservation-policy",
        ".reservation-window",
        ".show-reservations-as-queues",
        ".average-capacity",
        ".instantaneous-max-capacity",
        ".multi-node-sorting.policy",
        ".queue-auto-removal.enable",
        ".ordering-policy",
        ".priority",
        // These three are read wherever YARN creates queues.
        ".max-queues",
        ".maximum-queue-depth",
        ".fail-on-exceeding-parent-capacity",
    ];
    key.strip_prefix(PREFIX).is_some_and(|it| it.starts_with("root."))
        && !HARMLESS_ENDS.iter().any(|end| key.ends_with(end))
}

/// None unless the key is meant for a queue.
pub(crate) fn explain_unread(
    key: &str,
    queues: &BTreeMap<&str, (Option<&QueueConfig>, bool)>,
    asked: &BTreeSet<String>,
) -> Option<(WarningKind, String)> {
    let rest = key.strip_prefix(PREFIX)?;
    let known = || OF_LEAVES.into_iter().chain(OF_QUEUES);
    let Some(path) = ancestors(rest).find(|path| queues.contains_key(path)) else {
        let (path, _) = rest.rsplit_once('.').unwrap_or(("", rest));
        return match path {
            "" if known().any(|it| it == rest) => {
                Some((Misplaced, "it needs a queue's path".into()))
            }
            _ if queues.contains_key(&*format!("root.{path}")) => {
                Some((Misplaced, "a queue's path starts with root.".into()))
            }
            _ => None,
        };
    };
    let own = &rest[path.len() + 1..];
    let creates_queues = queues[path].0.is_some_and(|it| it.creation.leaf.is_some());
    let of_template = own.strip_prefix("leaf-queue-template.").filter(|_| creates_queues);
    let is_unsupported = |key: &str| UNSUPPORTED.iter().any(|start| key.starts_with(start));
    let is_label_share = |key: &str| {
        key.starts_with("accessible-node-labels.") && key.ends_with(".maximum-am-resource-percent")
    };
    Some(match own.rsplit_once('.') {
        _ if OF_LEAVES.contains(&own) || own.starts_with("ordering-policy.") => {
            (Misplaced, format!("only a leaf reads it, and {path} does not hand it down"))
        }
        _ if !creates_queues && OF_CREATION.iter().any(|start| own.starts_with(start)) => {
            (Ignored, "the creation of queues is not switched on".into())
        }
        _ if own.contains("-v2.")
            && own.contains("template.")
            && !is_label_share(own.split_once("template.").map_or(own, |it| it.1)) =>
        {
            (Ignored, "no queue that can be created has this template and reads this key".into())
        }
        _ if is_label_share(own.split_once("template.").map_or(own, |it| it.1)) => {
            (Unsupported, "a queue has one such fraction for all labels".into())
        }
        _ if is_unsupported(of_template.unwrap_or(own)) => {
            (Unsupported, "Allotter has no such feature".into())
        }

        _ if own.starts_with("leaf-queue-template.") => {
            (Ignored, "it needs auto-create-child-queue.enabled, and a leaf's key".into())
        }
        Some(_) if creates_queues => {
            (Ignored, "no queue that can be created there reads it".into())
        }
        Some((child, last)) if known().any(|it| it == last) => {
            let name = child.split('.').next().unwrap_or(child);
            (Ignored, format!("{name} is not listed in {path}.queues"))
        }
        _ if asked.contains(&format!("{PREFIX}{own}")) => {
            (Misplaced, format!("it is the scheduler's: write {PREFIX}{own}"))
        }
        _ if nearest(own, known()).is_none() && own.starts_with("acl_") => {
            (Ignored, "the ACLs are acl_submit_applications and acl_administer_queue".into())
        }
        _ => (Ignored, format!("a queue has no such setting{}", suggestion(own, known()))),
    })
}
