//! Writes `capacity-scheduler.xml`. The settings that YARN reads from `yarn-site.xml` follow the queues, so that
//! the one file replays as it is meant.

use std::collections::BTreeMap;
use std::fmt::Display;

use serde_json::json;

use super::resolved_queues;
use super::yarn_text::{escaped, site_note, site_sizes, type_name, whole_amount};
use crate::config::{
    Acl, AppOrder, Calculator, Capacity, Config, Delay, Fallback, Limit, Portion, QueueConfig,
    QueueMapping, QueueOrder, ROOT, Subject, parent_path,
};
use crate::files::capacity::PREFIX;
use crate::model::ResourceType;

struct Keys<'a> {
    config: &'a Config,
    all: Vec<(String, String)>,
    /// Whether a value was written that only the newer mode of queues takes.
    needs_new_mode: bool,
}

pub(super) fn write(config: &Config, losses: &mut Vec<String>) -> String {
    let (mut keys, mut queues) =
        (Keys { config, all: Vec::new(), needs_new_mode: false }, resolved_queues(config));
    queues.sort_by(|a, b| a.0.path.split('.').cmp(b.0.path.split('.')));
    let mut children = BTreeMap::<&str, Vec<&QueueConfig>>::new();
    queues.iter().for_each(|(it, _)| {
        children.entry(parent_path(&it.path).unwrap_or_default()).or_default().push(it)
    });
    keys.top_level();
    for (queue, is_leaf) in &queues {
        let beneath = children.get(&*queue.path).map_or(&[][..], |it| it);
        let names: Vec<_> = beneath.iter().filter_map(|it| it.path.rsplit('.').next()).collect();
        keys.put(&queue.path, "queues", (!names.is_empty()).then(|| names.join(",")));
        keys.needs_new_mode |= !is_legacy_family(queue, beneath);
        keys.queue(&queue.path, queue, *is_leaf);
    }
    if keys.needs_new_mode {
        keys.put("", "legacy-queue-mode.enabled", Some(false));
        losses.push("the file turns legacy-queue-mode off, which needs Hadoop 3.4 or later".into());
    }
    let site = site(config, &queues);
    losses.extend(site_note(&site));

    let property = |(key, value): &(String, String)| {
        format!(
            "  <property><name>{}</name><value>{}</value></property>\n",
            escaped(key),
            escaped(value).replace("&quot;", "\"")
        )
    };
    let heading =
        if site.is_empty() { "" } else { "\n  <!-- YARN reads these from yarn-site.xml. -->\n" };
    let [own, site]: [String; 2] = [&keys.all, &site].map(|it| it.iter().map(property).collect());
    format!("<?xml version=\"1.0\"?>\n<configuration>\n{own}{heading}{site}</configuration>\n")
}

/// Whether YARN's older mode takes these capacities: all weights, or percentages that make 100.
fn is_legacy_family(parent: &QueueConfig, children: &[&QueueConfig]) -> bool {
    let portions = || {
        children.iter().map(|it| {
            it.capacity
                .capacities
                .get("")
                .map_or(Portion::Weight(1.0), |it| it.of(ResourceType::MEMORY))
        })
    };
    let total: Option<f64> =
        portions().map(|it| if let Portion::Percent(it) = it { Some(it) } else { None }).sum();
    let creates_beside = parent.creation.leaf.is_some() && !parent.creation.is_managed;
    portions().all(|it| matches!(it, Portion::Weight(_)))
        || (!creates_beside && total.is_some_and(|it| (it - 100.0).abs() < 0.01))
}

fn site(config: &Config, queues: &[(QueueConfig, bool)]) -> Vec<(String, String)> {
    let mut all = site_sizes(config);
    let mut put = |key: &str, value: Option<String>| all.extend(value.map(|it| (key.into(), it)));
    let on = |is_on: bool| is_on.then(|| "true".to_owned());
    let is_closed = |acl: &Option<Acl>| acl.as_ref().is_some_and(|it| !it.is_open);
    put(
        "yarn.acl.enable",
        on(queues.iter().any(|it| is_closed(&it.0.acl_submit) || is_closed(&it.0.acl_administer))),
    );
    put("yarn.node-labels.enabled", on(config.declared_labels().next().is_some()));
    put(
        "yarn.cluster.max-application-priority",
        config.max_app_priority.filter(|&it| it != 0).map(|it| it.to_string()),
    );
    put("yarn.resourcemanager.scheduler.monitor.enable", on(config.preemption.is_some()));
    let wait =
        config.preemption.as_ref().map(|it| it.kill_wait.as_millis()).filter(|&it| it != 15_000);
    put(
        "yarn.resourcemanager.monitor.capacity.preemption.max_wait_before_kill",
        wait.map(|it| it.to_string()),
    );
    all
}

impl Keys<'_> {
    fn put(&mut self, under: &str, key: &str, value: Option<impl Display>) {
        let dot = if under.is_empty() { "" } else { "." };
        self.all.extend(value.map(|it| (format!("{PREFIX}{under}{dot}{key}"), it.to_string())));
    }

    fn top_level(&mut self) {
        let (config, own) = (self.config, &self.config.capacity);
        let calculator = "org.apache.hadoop.yarn.util.resource.DominantResourceCalculator";
        self.put(
            "",
            "resource-calculator",
            (config.calculator == Some(Calculator::Dominant)).then_some(calculator),
        );
        self.put("", "maximum-applications", own.max_apps);
        self.put("", "global-queue-max-application", own.max_apps_per_queue);
        self.put(
            "",
            "maximum-am-resource-percent",
            Some(config.default_max_am_share.unwrap_or(1.0)),
        );
        self.put("", "max-parallel-apps", config.default_max_running_apps);
        self.put("user", "max-parallel-apps", config.default_user_max_running_apps);
        for (user, most) in &config.user_max_running_apps {
            self.put(&format!("user.{user}"), "max-parallel-apps", Some(most));
        }
        if let Delay::MissedChances { host, rack } = config.locality_delay.0 {
            self.put("", "node-locality-delay", Some(host).filter(|&it| it != 40));
            self.put("", "rack-locality-additional-delay", rack);
        }
        if !own.mappings.is_empty() {
            self.put("", "queue-mappings-override.enable", own.mappings_override.then_some(true));
            self.put("", "mapping-rule-format", Some("json"));
            let rules: Vec<_> = own.mappings.iter().map(|it| mapping(it).to_string()).collect();
            self.put(
                "",
                "mapping-rule-json",
                Some(format!("{{\"rules\": [{}]}}", rules.join(","))),
            );
        }
    }

    fn vector(&mut self, part: impl Fn(ResourceType) -> Option<String>) -> String {
        self.needs_new_mode = true;
        let name = |kind| {
            if kind == ResourceType::MEMORY { "memory" } else { type_name(kind, self.config) }
        };
        let parts = ResourceType::first(self.config.types.len())
            .filter_map(|it| Some(format!("{}={}", name(it), part(it)?)));
        format!("[{}]", parts.collect::<Vec<_>>().join(","))
    }

    fn capacity(&mut self, capacity: &Capacity) -> String {
        let config = self.config;
        match capacity.portions().collect::<Vec<_>>()[..] {
            [Portion::Percent(percent)] => percent.to_string(),
            [Portion::Weight(weight)] => format!("{weight}w"),
            _ => self.vector(|kind| {
                Some(match capacity.of(kind) {
                    Portion::Amount(amount) => whole_amount(kind, amount, config).to_string(),
                    Portion::Percent(percent) => format!("{percent}%"),
                    Portion::Weight(weight) => format!("{weight}w"),
                })
            }),
        }
    }

    fn maximum(&mut self, limit: &Limit) -> String {
        let config = self.config;
        match limit.percent_of(None).filter(|_| limit.types().next().is_none()) {
            Some(percent) => percent.to_string(),
            None => self.vector(|kind| {
                Some(match limit.amount(kind) {
                    Some(amount) => whole_amount(kind, amount, config).to_string(),
                    None => format!("{}%", limit.percent_of(Some(kind)).unwrap_or(100.0)),
                })
            }),
        }
    }

    fn amounts(&mut self, under: &str, queue: &QueueConfig) {
        for label in self.config.labels() {
            let under = if label.is_empty() {
                under.into()
            } else {
                format!("{under}.accessible-node-labels.{label}")
            };
            let even = (label.is_empty() && queue.path != ROOT).then(|| Capacity::weight(1.0));
            let capacity =
                queue.capacity.capacities.get(label).or(even.as_ref()).map(|it| self.capacity(it));
            self.put(&under, "capacity", capacity);
            let max = queue.max_in(label).filter(|it| it.binds()).map(|it| self.maximum(it));
            self.put(&under, "maximum-capacity", max);
        }
    }

    fn queue(&mut self, under: &str, queue: &QueueConfig, is_leaf: bool) {
        let (own, config) = (&queue.capacity, self.config);
        self.amounts(under, queue);
        if config.declared_labels().next().is_some() {
            // A space is none, and nothing at all would inherit.
            let labels = queue
                .labels
                .accessible
                .as_ref()
                .map(|it| Vec::from_iter(it.iter().cloned()).join(","));
            self.put(
                under,
                "accessible-node-labels",
                labels.map(|it| if it.is_empty() { " ".into() } else { it }),
            );
            self.put(
                under,
                "default-node-label-expression",
                queue.labels.default.as_ref().filter(|it| !it.is_empty()),
            );
        }
        self.put(
            under,
            "max-parallel-apps",
            queue.max_running_apps.filter(|&it| {
                Some(it) != config.default_max_running_apps || under.ends_with("template")
            }),
        );
        self.put(under, "priority", Some(own.priority).filter(|&it| it != 0));
        self.put(under, "state", own.is_stopped.then_some("STOPPED"));
        self.put(under, "disable_preemption", queue.preemption.is_preemptable.map(|it| !it));
        self.put(under, "acl_submit_applications", queue.acl_submit.as_ref());
        self.put(under, "acl_administer_queue", queue.acl_administer.as_ref());
        self.put(
            under,
            "maximum-application-lifetime",
            queue.lifetimes.max.map(|it| it.map_or(0, |it| it.as_secs())),
        );
        self.put(
            under,
            "default-application-lifetime",
            queue.lifetimes.default.map(|it| it.map_or(0, |it| it.as_secs())),
        );
        for (kind, key) in
            ResourceType::first(2).zip(["maximum-allocation-mb", "maximum-allocation-vcores"])
        {
            let most = queue
                .max_container
                .as_ref()
                .and_then(|it| it.amount(kind))
                .map(|it| it.min(config.max_container.of(kind, 0)));
            self.put(under, key, most.map(|it| whole_amount(kind, it, config)));
        }
        for (user, weight) in &own.user_weights {
            self.put(&format!("{under}.user-settings.{user}"), "weight", Some(weight));
        }
        if is_leaf { self.leaf(under, queue) } else { self.parent(under, queue) }
    }

    fn leaf(&mut self, under: &str, queue: &QueueConfig) {
        let own = &queue.capacity;
        self.put(under, "ordering-policy", (own.app_order != AppOrder::Fifo).then_some("fair"));
        self.put(
            under,
            "ordering-policy.fair.enable-size-based-weight",
            (own.app_order == AppOrder::FairBySize).then_some(true),
        );
        self.put(under, "user-limit-factor", own.user_limit_factor.map(|it| it.unwrap_or(-1.0)));
        self.put(under, "minimum-user-limit-percent", own.min_user_limit_percent);
        self.put(under, "maximum-applications", own.max_apps);
        self.put(under, "default-application-priority", queue.priorities.default);
        // A created leaf does not take the default.
        let is_own = |share: &Option<f64>| {
            *share != self.config.default_max_am_share || under.ends_with("template")
        };
        self.put(
            under,
            "maximum-am-resource-percent",
            queue.max_am_share.filter(is_own).map(|it| it.unwrap_or(1.0)),
        );
    }

    fn parent(&mut self, under: &str, queue: &QueueConfig) {
        let creation = &queue.creation;
        self.put(
            under,
            "ordering-policy",
            (queue.capacity.queue_order == Some(QueueOrder::PriorityUtilization))
                .then_some("priority-utilization"),
        );
        let Some(template) = creation.settings_for("*", false) else {
            // Only a parent that creates queues may have none.
            let is_empty = !self.all.iter().any(|it| it.0 == format!("{PREFIX}{under}.queues"));
            return self.put(under, "auto-queue-creation-v2.enabled", is_empty.then_some(true));
        };
        let (switch, templates) = match creation.is_managed {
            true => (
                format!("{under}.auto-create-child-queue"),
                vec![format!("{under}.leaf-queue-template")],
            ),
            // Those of the second are for the leaves of created parents.
            false => (
                format!("{under}.auto-queue-creation-v2"),
                ["", ".*"]
                    .map(|it| format!("{under}{it}.auto-queue-creation-v2.leaf-template"))
                    .into(),
            ),
        };
        self.put(&switch, "enabled", Some(true));
        self.put(&switch, "max-queues", creation.max_children);
        templates.iter().for_each(|under| self.queue(under, &template, true));
    }
}

fn mapping(it: &QueueMapping) -> serde_json::Value {
    let subject = match it.subject {
        Subject::User => "user",
        Subject::Group => "group",
        Subject::App => "application",
    };
    let fallback = match it.fallback {
        Fallback::Skip => "skip",
        Fallback::DefaultQueue => "placeDefault",
        Fallback::Reject => "reject",
    };
    let mut rule = json!({"type": subject, "matches": it.matches, "create": it.creates, "fallbackResult": fallback});
    rule["policy"] = match &*it.target {
        _ if it.rejects => "reject".into(),
        "%specified" => "specified".into(),
        target => {
            rule["customPlacement"] = target.into();
            "custom".into()
        }
    };
    rule
}
