//! Says why each property that no reader took has no effect.

use std::collections::{BTreeMap, BTreeSet};

use crate::config::Config;
use crate::files::WarningKind::{self, Ignored, Unsupported, YarnRefuses};
use crate::files::capacity;
use crate::files::messages::{nearest, suggestion};
use crate::files::text::{Properties, Value};

const FAIR: &str = "yarn.scheduler.fair.";
const MONITOR: &str = "yarn.resourcemanager.monitor.capacity.";
const NO_HEARTBEATS: &str = "Allotter grants as soon as there is room, and not on heartbeats";
const NOT_IMPLEMENTED: &str = "Allotter has no such feature";
const RM_ONLY: &str = "Allotter acts on it only as the scheduler of a ResourceManager";
const CONVERTER: &str = "Allotter has no mode for YARN's converter of queue files";

/// By the start of the key, after `yarn.`. The first that fits is taken.
const KNOWN: &[(&str, WarningKind, &str)] = &[
    ("scheduler.fair.assignmultiple", Unsupported, NO_HEARTBEATS),
    ("scheduler.fair.dynamic.max.assign", Unsupported, NO_HEARTBEATS),
    ("scheduler.fair.max.assign", Unsupported, NO_HEARTBEATS),
    ("scheduler.fair.continuous-scheduling-sleep-ms", Unsupported, NO_HEARTBEATS),
    ("scheduler.fair.waitTimeBeforeNextStarvationCheck", Unsupported, "Allotter makes no pause"),
    ("scheduler.fair.locality-delay-", Ignored, "it needs continuous scheduling"),
    ("scheduler.fair.locality.threshold.", Ignored, "continuous scheduling goes by time"),
    ("scheduler.fair.am.preemption.", Ignored, "it needs a leaf's full path"),
    ("scheduler.fair.migration.mode", Unsupported, CONVERTER),
    ("scheduler.fair.no-terminal-rule.check", Unsupported, CONVERTER),
    ("scheduler.capacity.queue.auto.refresh.", Unsupported, "the host decides when to reload"),
    ("scheduler.capacity.per-node-heartbeat.", Unsupported, NO_HEARTBEATS),
    ("scheduler.capacity.schedule-asynchronously.", Unsupported, NO_HEARTBEATS),
    ("scheduler.capacity.multi-node-", Unsupported, "Allotter has its own choice of nodes"),
    ("scheduler.capacity.lazy-preemption-enabled", Unsupported, NOT_IMPLEMENTED),
    ("scheduler.capacity.ordering-policy.priority-utilization.", Unsupported, NOT_IMPLEMENTED),
    ("scheduler.capacity.rack-locality-full-reset", Unsupported, NOT_IMPLEMENTED),
    ("scheduler.capacity.reservations-continue-look-all-nodes", Unsupported, NOT_IMPLEMENTED),
    ("scheduler.capacity.skip-allocate-on-nodes-with-reserved", Unsupported, NOT_IMPLEMENTED),
    ("scheduler.capacity.auto-queue-creation-v2.", Unsupported, NOT_IMPLEMENTED),
    ("scheduler.capacity.application.fail-fast", Ignored, "it concerns a restart"),
    (
        "scheduler.capacity.user-metrics.enable",
        Ignored,
        "the engine always keeps users' metrics, and a ResourceManager takes it from yarn-site.xml",
    ),
    ("scheduler.capacity.mapping-rule-json", Ignored, "it needs mapping-rule-format json"),
    ("scheduler.capacity.queue-mappings", Ignored, "mapping-rule-format is json"),
    ("scheduler.increment-allocation-", Ignored, "the CapacityScheduler rounds to the minimum"),
    ("scheduler.configuration.", Unsupported, "queues are read from files, and from no store"),
    ("scheduler.app-placement-allocator.class", Unsupported, NOT_IMPLEMENTED),
    ("scheduler.queue-placement-rules", Ignored, "only legacy capacity mappings read it"),
    ("scheduler.include-port-in-node-name", Unsupported, RM_ONLY),
    ("scheduler.skip.node.multiplier", Unsupported, RM_ONLY),
    ("resourcemanager.scheduler.autocorrect.", Unsupported, RM_ONLY),
    (
        "resourcemanager.monitor.capacity.preemption.intra-queue-preemption.conservative-drf",
        Ignored,
        "victims are chosen for the room that they make on a node",
    ),
    ("resourcemanager.monitor.capacity.", Unsupported, NOT_IMPLEMENTED),
    ("resourcemanager.reservation-system.", Unsupported, "Allotter takes no advance bookings"),
    (
        "resourcemanager.configuration.provider-class",
        Unsupported,
        "Allotter reads only local files",
    ),
    ("resourcemanager.placement-constraints.", Unsupported, NOT_IMPLEMENTED),
    ("resourcemanager.nodemanagers.heartbeat-interval-", Ignored, "heartbeat scaling is off"),
    (
        "resourcemanager.nm-container-queuing.",
        Unsupported,
        "nodes are ranked by queue length, and no queue is trimmed",
    ),
    ("nodemanager.opportunistic-containers-", Unsupported, NOT_IMPLEMENTED),
    ("nodemanager.distributed-scheduling.", Unsupported, NOT_IMPLEMENTED),
    ("node-labels.enabled", Unsupported, "labels apply wherever a capacity queue names one"),
    ("acl.enable", Unsupported, "a fair queue's ACLs always apply"),
    ("resourcemanager.node-labels.am.", Ignored, "the FairScheduler has no labels"),
    ("cluster.max-application-priority", Ignored, "the FairScheduler has no priorities"),
];

/// The starts of the keys by which other parts of Hadoop change what its scheduler is given.
const OUTSIDE: &[(&str, &[&str])] = &[
    (
        "who may do what",
        &["yarn.admin.acl", "yarn.authorization-provider", "yarn.acl.reservation-enable"],
    ),
    ("each user's groups", &["hadoop.security.group.mapping", "hadoop.user.group.static.mapping."]),
    ("each node's rack", &["net.topology."]),
    (
        "labels and attributes",
        &[
            "yarn.node-labels.",
            "yarn.node-attribute.",
            "yarn.nodemanager.node-labels.",
            "yarn.nodemanager.node-attributes.",
            "yarn.resourcemanager.node-labels.",
        ],
    ),
    (
        "the nodes' sizes",
        &[
            "yarn.nodemanager.resource.",
            "yarn.nodemanager.resource-plugins",
            "yarn.resource.dynamic.",
        ],
    ),
    (
        "which nodes take part",
        &[
            "yarn.nm.liveness-monitor.",
            "yarn.resourcemanager.nodes.",
            "yarn.resourcemanager.nodemanager.minimum.version",
            "yarn.resourcemanager.nodemanager-graceful-decommission-",
            "yarn.resourcemanager.resource-tracker.nm.ip-hostname-check",
        ],
    ),
    (
        "which apps are taken, and in which queue",
        &[
            "yarn.resourcemanager.application-tag-based-placement.",
            "yarn.resourcemanager.submission-preprocessor.",
            "yarn.resourcemanager.application.max-tag",
            "yarn.workflow-id.",
        ],
    ),
    (
        "when apps are tried again or ended",
        &[
            "yarn.am.liveness-monitor.",
            "yarn.resourcemanager.am-scheduling.",
            "yarn.resourcemanager.am.max-attempts",
            "yarn.resourcemanager.am.global.max-attempts",
            "yarn.resourcemanager.application-timeouts.",
            "yarn.resourcemanager.work-preserving-recovery.",
        ],
    ),
    (
        "what apps ask for and keep",
        &[
            "yarn.resourcemanager.resource-profiles.",
            "yarn.resourcemanager.auto-update.containers",
            "yarn.resourcemanager.application-master-service.processors",
            "yarn.resourcemanager.rm.container-allocation.expiry-",
        ],
    ),
];

pub(crate) fn report_unread(properties: &Properties, config: &Config) {
    let (asked, queues) = (properties.asked(), config.outline());
    let mut unrelated = BTreeMap::new();
    for value in properties.unread() {
        let of_queue = || capacity::explain_unread(&value.name, &queues, &asked);
        let reason = of_other_scheduler(&value, config)
            .or_else(of_queue)
            .or_else(|| explain(&value, config, &asked));
        match reason {
            Some((Unsupported, message)) if restricts(&value) => {
                value.warn_of_lifted_restriction(message)
            }
            Some((kind, message)) => value.warn(kind, message),
            None => unrelated.entry(value.place.file.clone()).or_insert(vec![]).push(value),
        }
    }
    for values in unrelated.values() {
        let Some(first) = values.iter().min_by_key(|it| it.place.line) else { continue };
        let message = match values.len() - 1 {
            0 => format!("{} does not concern the scheduler", first.name),
            more => format!("{} and {more} more do not concern the scheduler", first.name),
        };
        properties.notes.warn(&first.place, Ignored, message);
    }
}

/// For a setting that is unsupported: whether it limits who runs what.
fn restricts(value: &Value) -> bool {
    match value.name.strip_prefix("yarn.").unwrap_or("") {
        "authorization-provider" | "scheduler.app-placement-allocator.class" => true,

        key if key.ends_with(".management-policy") => {
            !value.trimmed().starts_with("org.apache.hadoop.")
        }
        _ => capacity::restricts(&value.name),
    }
}

fn of_other_scheduler(value: &Value, config: &Config) -> Option<(WarningKind, String)> {
    let key = &value.name;
    let is_on = value.trimmed().eq_ignore_ascii_case("true");
    if !config.is_capacity() && key == "yarn.resourcemanager.scheduler.monitor.enable" && is_on {
        return Some((YarnRefuses, "YARN's own monitors need the CapacityScheduler".into()));
    }
    let (prefixes, own): (&[_], _) = match config.is_capacity() {
        true => (&[FAIR, "yarn.scheduler.reservation-threshold."], "Capacity"),
        false => (&[capacity::PREFIX, MONITOR, "yarn.resourcemanager.scheduler.monitor."], "Fair"),
    };
    let is_other = prefixes.iter().any(|prefix| key.starts_with(prefix));
    is_other.then(|| (Ignored, format!("the scheduler is the {own}Scheduler")))
}

fn explain(
    value: &Value,
    config: &Config,
    asked: &BTreeSet<String>,
) -> Option<(WarningKind, String)> {
    let key = value.name.as_str();
    let (rest, asked) = (key.strip_prefix("yarn.").unwrap_or(""), asked.iter().map(String::as_str));
    if let Some(&(_, kind, message)) = KNOWN.iter().find(|(start, ..)| rest.starts_with(start)) {
        return Some((kind, message.into()));
    }
    if let Some((what, _)) =
        OUTSIDE.iter().find(|it| it.1.iter().any(|start| key.starts_with(start)))
    {
        return Some((Unsupported, format!("Hadoop goes by it for {what}, outside its scheduler")));
    }
    if let Some((name, own)) =
        rest.strip_prefix("resource-types.").and_then(|it| it.rsplit_once('.'))
    {
        let message = match own {
            _ if config.types.names().all(|known| known != name) => {
                let hint = suggestion(name, config.types.names().chain(["yarn.io/gpu"]));
                format!("{name} is not listed in yarn.resource-types{hint}")
            }
            "tags" if value.list().any(|tag| tag == "system:csi-volume") => {
                return Some((
                    Unsupported,
                    "every type is counted, and YARN counts no volume".into(),
                ));
            }
            "increment-allocation" => "the CapacityScheduler rounds to the minimum".into(),
            "tags" | "type" => "every type is a plain count".into(),
            _ => format!("a resource type has no such setting{}", suggestion(key, asked)),
        };
        return Some((Ignored, message));
    }
    match nearest(key, asked) {
        Some(meant) => Some((Ignored, format!("there is no such key; did you mean {meant}?"))),
        None => rest.starts_with("scheduler.").then(|| (Ignored, "there is no such key".into())),
    }
}
