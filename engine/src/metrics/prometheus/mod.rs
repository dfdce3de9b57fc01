//! The figures as Prometheus text.
//!
//! Each record is taken apart without `..`, so a field that is added to one does not compile until
//! it is named here, and is an unused variable until it is written.

#![deny(unused_variables)]

mod families;
mod nodes;
mod opportunistic;
mod utilization;

use families::{Labels, Subject, Text};
use opportunistic::write_opportunistic;
use utilization::write_utilization;

use super::{
    AppCounts, GangMetrics, Metrics, QueueMetrics, QueueUserMetrics, UserMetrics, WaitMetrics,
};
use crate::metrics::GpuQuotaMetrics;

const USED: &str = "What the containers hold.";
const PENDING: &str = "What is asked for and not yet granted.";
const PENDING_CONTAINERS: &str = "Containers that are asked for and not yet granted.";
const MAX_RUNNING_APPS: &str = "How many apps may run at once.";
const AM_USED: &str = "What application masters hold or are charged.";
const AM_LIMIT: &str = "The limit on application masters.";
const LATENCY: &str = "The time from ask to grant.";

impl Metrics {
    /// Every figure, in version 0.0.4 of Prometheus's text format. It needs the feature
    /// `prometheus`.
    ///
    /// ```
    /// let (handle, _shards) = allotter::start(allotter::Config::new())?;
    /// assert!(handle.metrics().to_prometheus().contains("\nallotter_nodes 0\n"));
    /// # Ok::<(), allotter::ConfigError>(())
    /// ```
    pub fn to_prometheus(&self) -> String {
        let Self {
            time: _,
            by_node,
            by_label,
            by_reason,
            granted,
            adopted,
            borrowed,
            resized,
            expired_apps,
            released,
            host_local,
            rack_local,
            off_rack,
            locality_waits,
            limit_refusals,
            live_containers,
            pending_containers,
            apps,
            nodes,
            backlogged_shards,
            dead_shards,
            used,
            total,
            latency,
            opportunistic,
            gangs,
            queues,
            users,
            utilization,
            resource_types,
        } = self;
        let (mut text, no_labels) = (Text::new(resource_types), Labels::default());
        let mut engine = text.about("allotter", &no_labels);
        engine.counter("containers_granted_total", "Containers granted.", *granted);
        engine.counter("containers_adopted_total", "Containers adopted.", *adopted);
        engine.counter("containers_borrowed_total", "Containers granted on lent nodes.", *borrowed);
        engine.counter("containers_resized_total", "Changes of a container's size.", *resized);
        engine.counter("apps_expired_total", "Apps that outlived their lifetime.", *expired_apps);
        engine.counter("containers_released_total", "Containers released.", *released);
        engine.counter("host_local_grants_total", "Grants on a preferred host.", *host_local);
        engine.counter("rack_local_grants_total", "Other grants in a preferred rack.", *rack_local);
        engine.counter("off_rack_grants_total", "Grants outside the preferences.", *off_rack);
        engine.counter("locality_waits_total", "Waits for preferred nodes.", *locality_waits);
        engine.counter("limit_refusals_total", "Waits for room under a limit.", *limit_refusals);
        engine.gauge("live_containers", "Containers that run.", *live_containers);
        engine.gauge("pending_containers", PENDING_CONTAINERS, *pending_containers);
        engine.gauge("apps", "Apps that are submitted and not finished.", *apps);
        engine.gauge("nodes", "Nodes in the cluster.", *nodes);
        engine.gauge("backlogged_shards", "Shards whose events are not read.", *backlogged_shards);
        engine.gauge("dead_shards", "Shards that have died.", *dead_shards);
        engine.resources("used", USED, used);
        engine.resources("cluster_size", "The sum of the nodes' sizes.", total);
        engine.histogram("grant_latency_seconds", LATENCY, latency);
        queues.iter().for_each(|queue| write_queue(&mut text, queue));
        users.iter().for_each(|user| write_user(&mut text, user));
        write_opportunistic(&mut text, opportunistic);
        write_gangs(&mut text, gangs);
        let names = nodes::Names::of(by_node);
        nodes::write_nodes(&mut text, by_node, &names);
        by_label.iter().for_each(|label| nodes::write_label(&mut text, label));
        for WaitMetrics { reason, apps, containers } in by_reason {
            let labels = no_labels.with("reason", reason);
            let mut waiting = text.about("allotter_waiting", &labels);
            waiting.gauge("apps", "Apps that wait for one kind of reason.", *apps);
            waiting.gauge("containers", "The containers that those apps want.", *containers);
        }
        write_utilization(&mut text, utilization, &names);
        text.finish()
    }
}

fn write_gangs(text: &mut Text<'_>, gangs: &GangMetrics) {
    let GangMetrics { waiting, booked, started, backfilled, repaired, broken } = *gangs;
    let no_labels = Labels::default();
    let mut all = text.about("allotter_gangs", &no_labels);
    all.gauge("waiting", "Gangs that wait for their minimum, or for a lost member.", waiting);
    all.gauge("booked", "Gangs for which nodes are booked.", booked);
    all.counter("started_total", "Gangs that have got their minimum.", started);
    all.counter("backfilled_total", "Gangs that passed a booked one.", backfilled);
    all.counter("repairs_total", "Replacements of lost members.", repaired);
    all.counter("broken_total", "Gangs preempted, or short of a member for too long.", broken);
}

fn write_queue(text: &mut Text<'_>, queue: &QueueMetrics) {
    let QueueMetrics {
        is_leaf,
        is_dynamic,
        preempted_containers,
        reserved,
        warned,
        preempted_seconds,
        pending_containers,
        oldest_wait,
        apps,
        max_running_apps,
        max_apps,
        max_apps_per_user,
        path,
        label,
        used,
        pending,
        share,
        guarantee,
        min,
        max,
        am_used,
        am_limit,
        user_am_limit,
        users,
        latency,
        recent_usage,
        gpu_quotas,
    } = queue;
    let in_queue = Labels::default().with("queue", path);
    let in_partition = in_queue.with("label", label);

    let mut part = text.about("allotter_queue", &in_partition);
    part.gauge("pending_containers", PENDING_CONTAINERS, *pending_containers);
    part.resources("used", USED, used);
    part.resources("pending", PENDING, pending);
    part.fraction(
        "oldest_wait_seconds",
        "How long its oldest pending container has waited.",
        Some(oldest_wait.as_secs_f64()),
    );
    part.resources("reserved", "The room that reservations wait for.", reserved);
    part.resources("warned", "What the containers hold that await preemption.", warned);
    part.counter("containers_preempted_total", "Containers preempted.", *preempted_containers);
    part.resource_counter(
        "preempted_work_total",
        "Work lost to preemption: sizes in the labelled unit, times the seconds run.",
        preempted_seconds,
    );
    part.resources("share", "The instantaneous fair share, or the current limit.", share);
    part.resources("guarantee", "The steady fair share, or the guarantee.", guarantee);
    part.resources("min", "The minimum, or the guarantee.", min);
    part.amounts("max", "The maximum.", |kind| max.amount(kind));
    part.resources("am_used", AM_USED, am_used);
    part.ceiling("am_limit", AM_LIMIT, am_limit);
    part.ceiling("am_limit_per_user", "The limit on masters of a user of weight 1.", user_am_limit);

    part.fraction(
        "recent_usage_ratio",
        "Its share of the partition, averaged by the half-life.",
        *recent_usage,
    );
    // Every partition repeats the figures of the whole queue, and a sum must count them once.
    let whole_queue = label.is_empty().then_some(&in_queue);
    users.iter().for_each(|user| write_queue_user(text, user, &in_partition, whole_queue));
    let Some(labels) = whole_queue else { return };
    for GpuQuotaMetrics { used, most, model } in gpu_quotas {
        let labels = labels.with("model", model);
        let mut quota = text.about("allotter_queue_gpu", &labels);
        quota.gauge("used_milli", "Thousandths of a GPU of one model that it holds.", *used);
        quota.gauge("quota_milli", "Thousandths of a GPU of one model that it may hold.", *most);
    }
    let mut whole = text.about("allotter_queue", labels);
    whole.gauge("is_leaf", "1 if it holds apps, and not queues.", u64::from(*is_leaf));
    whole.gauge("is_dynamic", "1 if it goes when it is empty.", u64::from(*is_dynamic));
    whole.gauge("max_running_apps", MAX_RUNNING_APPS, *max_running_apps);
    whole.gauge("max_apps", "How many apps it takes.", *max_apps);
    whole.gauge("max_apps_per_user", "How many apps it takes from one user.", *max_apps_per_user);
    whole.histogram("grant_latency_seconds", LATENCY, latency);
    write_apps(&mut whole, apps);
}

fn write_queue_user(
    text: &mut Text<'_>,
    user: &QueueUserMetrics,
    partition: &Labels,
    whole_queue: Option<&Labels>,
) {
    let QueueUserMetrics { apps, active_apps, name, used, pending, limit, am_used, am_limit } =
        user;
    let labels = partition.with("user", name);
    let mut part = text.about("allotter_queue_user", &labels);
    part.resources("used", USED, used);
    part.resources("pending", PENDING, pending);
    part.resources("limit", "The user is served until they hold more than this.", limit);
    part.resources("am_used", AM_USED, am_used);
    part.ceiling("am_limit", AM_LIMIT, am_limit);

    let Some(labels) = whole_queue.map(|queue| queue.with("user", name)) else { return };
    let mut whole = text.about("allotter_queue_user", &labels);
    whole.gauge("apps", "The user's apps in the queue.", *apps);
    whole.gauge("active_apps", "Apps that can get containers.", *active_apps);
}

fn write_user(text: &mut Text<'_>, user: &UserMetrics) {
    let UserMetrics {
        pending_containers,
        apps,
        max_running_apps,
        name,
        used,
        pending,
        share,
        am_used,
        latency,
    } = user;
    let labels = Labels::default().with("user", name);
    let mut user = text.about("allotter_user", &labels);
    user.gauge("pending_containers", PENDING_CONTAINERS, *pending_containers);
    user.gauge("max_running_apps", MAX_RUNNING_APPS, *max_running_apps);
    user.resources("used", USED, used);
    user.resources("pending", PENDING, pending);
    user.resources("share", "The sum of the apps' fair shares.", share);
    user.resources("am_used", AM_USED, am_used);
    user.histogram("grant_latency_seconds", LATENCY, latency);
    write_apps(&mut user, apps);
}

fn write_apps(owner: &mut Subject<'_, '_>, apps: &AppCounts) {
    let AppCounts { submitted, held_back, inactive, active, finished } = *apps;
    owner.counter("apps_submitted_total", "Apps submitted.", submitted);
    owner.gauge("held_back_apps", "Apps that a limit on running apps holds.", held_back);
    owner.gauge("inactive_apps", "Apps that a capacity queue's limit on masters holds.", inactive);
    owner.gauge("active_apps", "Apps that can get containers.", active);
    owner.counter("apps_finished_total", "Apps finished.", finished);
}
