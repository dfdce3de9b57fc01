//! Writes the TOML form.

use std::collections::BTreeMap;
use std::fmt::Debug;
use std::time::Duration;

use toml::{Table, Value};

use super::Setting;
use crate::config::{
    Acl, AppOrder, Calculator, Capacity, Config, Delay, Limit, PlacementRule, Portion, Preemption,
    QueueConfig, QueueMapping, Source, Subject,
};
use crate::model::{ResourceType, Resources};

/// In the order in which they are written.
#[derive(Default)]
struct Entries(Vec<(&'static str, Value)>);

impl Entries {
    fn put(&mut self, key: &'static str, value: Option<impl Into<Value>>) {
        self.0.extend(value.map(|it| (key, it.into())));
    }

    fn flag(&mut self, key: &'static str, is_on: bool) {
        self.put(key, is_on.then_some(true));
    }

    fn list<T: Into<Value>>(&mut self, key: &'static str, all: impl IntoIterator<Item = T>) {
        self.put(
            key,
            Some(all.into_iter().map(Into::into).collect::<Vec<Value>>())
                .filter(|it| !it.is_empty()),
        );
    }

    fn map<'a, T: 'a, V: Into<Value>>(
        &mut self,
        key: &'static str,
        all: impl IntoIterator<Item = (&'a String, &'a T)>,
        write: impl Fn(&T) -> V,
    ) {
        let table: Table =
            all.into_iter().map(|(name, it)| (name.clone(), write(it).into())).collect();
        self.put(key, Some(table).filter(|it| !it.is_empty()));
    }

    fn without(mut self, defaults: &Self) -> Self {
        self.0.retain(|it| !defaults.0.contains(it));
        self
    }

    fn lines(&self) -> String {
        self.0.iter().map(|(key, value)| format!("{key} = {value}\n")).collect()
    }
}

impl From<Entries> for Value {
    fn from(entries: Entries) -> Self {
        Self::Table(entries.0.into_iter().map(|(key, value)| (key.into(), value)).collect())
    }
}

pub(super) fn write(config: &Config) -> String {
    let (mut top, mut tables) = (top_level(config), String::new());
    for (key, value) in top.0.extract_if(.., |it| ["placement-rule", "mapping"].contains(&it.0)) {
        for entry in value.as_array().into_iter().flatten().filter_map(Value::as_table) {
            tables += &format!("\n[[{key}]]\n");
            tables.extend(entry.iter().map(|(key, value)| format!("{key} = {value}\n")));
        }
    }
    let mut queues: Vec<_> = config.queues.iter().collect();
    queues.sort_by(|a, b| a.path.split('.').cmp(b.path.split('.')));
    tables.extend(
        queues
            .into_iter()
            .map(|it| format!("\n[[queue]]\n{}", queue(it, Some(&it.path), config).lines())),
    );
    format!("version = 1\n{}{tables}", top.lines())
}

pub(super) fn settings(config: &Config) -> BTreeMap<Setting, String> {
    let queues = config.queues.iter().map(|it| (&*it.path, queue(it, None, config)));
    let all = [("", top_level(config))].into_iter().chain(queues);
    all.flat_map(|(path, entries)| {
        entries
            .0
            .into_iter()
            .map(move |(key, value)| ((path.into(), key.into()), value.to_string()))
    })
    .collect()
}

/// A variant's name, as in `small-first`.
fn word(variant: impl Debug) -> String {
    let spell = |(at, it): (usize, char)| {
        (at > 0 && it.is_uppercase()).then_some('-').into_iter().chain(it.to_lowercase())
    };
    format!("{variant:?}").chars().enumerate().flat_map(spell).collect()
}

fn number(number: f64) -> Value {
    if number.fract() == 0.0 && number.abs() < 1e15 {
        (number as i64).into()
    } else {
        number.into()
    }
}

fn seconds(span: Duration) -> Value {
    number(span.as_secs_f64().min(1e9))
}

fn or_unlimited(value: Option<Value>) -> Value {
    value.unwrap_or("unlimited".into())
}

fn amount(kind: ResourceType, amount: u64) -> Value {
    number(amount as f64 / if kind == ResourceType::CPU { 1000.0 } else { 1.0 })
}

fn amounts(all: &Resources, config: &Config) -> Value {
    Value::Table(
        all.amounts()
            .map(|(kind, it)| (config.types.name(kind).into(), amount(kind, it)))
            .collect(),
    )
}

fn limit(limit: &Limit, config: &Config) -> Value {
    let percent = |kind| limit.percent_of(kind).map(|it| Value::from(format!("{it}%")));
    let of = |kind| {
        Some((
            config.types.name(kind).into(),
            limit.amount(kind).map(|it| amount(kind, it)).or(percent(Some(kind)))?,
        ))
    };
    match (percent(None), limit.types().filter_map(of).collect::<Table>()) {
        (Some(all), named) if named.is_empty() => all,
        (others, named) => {
            Value::Table(named.into_iter().chain(others.map(|it| ("*".into(), it))).collect())
        }
    }
}

fn capacity(capacity: &Capacity, config: &Config) -> Value {
    let portion = |kind, portion| match portion {
        Portion::Amount(it) => amount(kind, it),
        Portion::Percent(it) => format!("{it}%").into(),
        Portion::Weight(it) => format!("{it}w").into(),
    };
    let named: Table = capacity
        .types()
        .map(|it| (config.types.name(it).into(), portion(it, capacity.of(it))))
        .collect();
    let others = capacity.portions().last().filter(|it| *it != Portion::Amount(0));
    match others.map(|it| portion(ResourceType::MEMORY, it)) {
        Some(all) if named.is_empty() => all,
        others => {
            Value::Table(named.into_iter().chain(others.map(|it| ("*".into(), it))).collect())
        }
    }
}

fn acl(acl: &Acl) -> Entries {
    let mut it = Entries::default();
    it.list("users", acl.users.iter().map(String::as_str).chain(acl.is_open.then_some("*")));
    it.list("groups", acl.groups.iter().map(String::as_str));
    it
}

fn top_level(config: &Config) -> Entries {
    let mut first = Entries::default();
    first.put(
        "scheduler",
        config
            .calculator
            .map(|it| if it == Calculator::Memory { "capacity" } else { "capacity-dominant" }),
    );
    first.0.extend(
        all_of_top_level(config)
            .without(&all_of_top_level(
                &config.calculator.map_or_else(Config::new, Config::capacity),
            ))
            .0,
    );
    first
}

fn all_of_top_level(config: &Config) -> Entries {
    let (mut it, fair, of_capacity) = (Entries::default(), &config.fair, &config.capacity);
    it.put("shards", Some(config.shards as i64));
    it.put("inbox-capacity", Some(config.inbox_capacity as i64));
    it.put("event-capacity", Some(config.event_capacity as i64));
    it.flag("confirm-stops", config.confirms_stops);
    it.flag("list-containers", config.lists_containers);
    it.list("resource-types", config.types.names().skip(2));
    it.flag("gpus", config.gpu_type.is_some());
    it.list("labels", config.declared_labels().filter(|it| !config.is_non_exclusive(it)));
    it.list(
        "non-exclusive-labels",
        config.declared_labels().filter(|it| config.is_non_exclusive(it)),
    );
    it.put("master-label", Some(&*config.labels.of_masters));
    it.put("placement", Some(word(config.placement)));
    it.put("backfill", Some(word(config.backfill)));
    it.put("min-container", Some(amounts(&config.min_container, config)));
    it.put("max-container", Some(limit(&config.max_container, config)));
    it.put("increment", config.increment.as_ref().map(|it| amounts(it, config)));
    it.put("max-am-share", Some(or_unlimited(config.default_max_am_share.map(number))));
    it.put("default-max-running-apps", config.default_max_running_apps);
    it.put("max-running-apps-per-user", config.default_user_max_running_apps);
    it.map("user-max-running-apps", &config.user_max_running_apps, |it| *it);
    it.put("max-app-priority", config.max_app_priority);
    it.put("usage-half-life", config.usage_half_life.map(seconds));
    it.put("policy", Some(word(fair.default_policy)));
    it.put("default-max", fair.default_max.as_ref().map(|it| limit(it, config)));
    it.flag("size-based-weight", fair.weighs_by_size);
    it.put("app-priorities", Some(!fair.ignores_priorities));
    it.flag("mappings-override", of_capacity.mappings_override);
    it.flag("mixed-capacities", of_capacity.allows_mixed);
    it.put("max-apps", of_capacity.max_apps);
    it.put("max-apps-per-queue", of_capacity.max_apps_per_queue);
    it.put("max-apps-in-all", of_capacity.max_apps_in_all);
    it.flag("lend-to-masters", of_capacity.lends_to_masters);
    it.put(
        "preemption",
        config
            .preemption
            .as_ref()
            .map(|it| preemption(it).without(&preemption(&Preemption::new()))),
    );
    features(&mut it, config);
    it.list("placement-rule", fair.placement_rules.iter().map(rule));
    it.list("mapping", of_capacity.mappings.iter().map(mapping));
    it
}

fn table<const N: usize>(entries: [(&'static str, Option<Value>); N]) -> Entries {
    Entries(entries.into_iter().filter_map(|(key, value)| Some((key, value?))).collect())
}

fn features(it: &mut Entries, config: &Config) {
    let (kind, host, rack) = match config.locality_delay.0 {
        Delay::Fixed { host, rack } => ("fixed", seconds(host), Some(seconds(rack))),
        Delay::Thresholds { host, rack } => ("thresholds", number(host), Some(number(rack))),
        Delay::MissedChances { host, rack } => {
            ("missed-chances", host.into(), rack.map(Into::into))
        }
    };
    it.put(
        "locality-delay",
        Some(table([(kind, Some(table([("host", Some(host)), ("rack", rack)]).into()))])),
    );
    it.put(
        "reservations",
        config.reservations.as_ref().map(|it| {
            table([
                ("min-size", Some(amounts(&it.min_size, config))),
                ("node-fraction", Some(number(it.node_fraction))),
            ])
        }),
    );
    let fraction = |it: f32| number(super::rounded(it.into()));
    let borrowing = config.borrowing().map(|it| {
        let thresholds = vec![fraction(it.idle_below), fraction(it.busy_above)].into();
        table([
            ("thresholds", Some(thresholds)),
            ("hold", Some(seconds(it.hold))),
            ("free-gpu-memory", Some(fraction(it.free_gpu_memory))),
        ])
    });
    it.put(
        "opportunistic",
        config.opportunistic.as_ref().map(|it| {
            table([
                ("max-queue-length", Some(number(it.max_queue_length as f64))),
                ("max-per-call", it.max_per_call.map(Into::into)),
                ("nodes-used", Some(number(it.nodes_used as f64))),
                ("latency-window", Some(seconds(it.latency_window))),
                ("borrowing", borrowing.map(Into::into)),
            ])
        }),
    );
    it.put("heartbeat-interval", Some(seconds(config.heartbeat_interval)));
    it.put(
        "heartbeat-scaling",
        config.reporting.scaling.as_ref().map(|it| {
            table([
                ("min", Some(seconds(it.min))),
                ("max", Some(seconds(it.max))),
                ("speedup", Some(fraction(it.speedup))),
                ("slowdown", Some(fraction(it.slowdown))),
            ])
        }),
    );
    it.put("reports-kept", Some(config.reporting.kept as i64));
    it.put("reports-stale-after", Some(seconds(config.reporting.stale_after)));
}

fn preemption(it: &Preemption) -> Entries {
    table([
        ("interval", it.interval.map(seconds)),
        ("kill-wait", Some(seconds(it.kill_wait))),
        ("observe-only", Some(it.observes_only.into())),
        ("within-queues", Some(it.is_within_queues.into())),
        ("within-order", Some(word(it.within.order).into())),
        ("within-threshold", Some(number(it.within.threshold))),
        ("most-within", it.within.most_at_once.map(number)),
        ("utilization-threshold", Some(number(it.fair.utilization_threshold))),
        ("ignored-over-capacity", Some(number(it.capacity.ignored_over_capacity))),
        ("most-per-round", Some(number(it.capacity.most_per_round))),
        ("natural-termination", Some(number(it.capacity.natural_termination))),
        ("beyond-guarantee", Some(it.capacity.goes_beyond_guarantee.into())),
        ("balance-wait", Some(seconds(it.capacity.balance_wait))),
    ])
}

fn rule(it: &PlacementRule) -> Entries {
    let source = match &it.source {
        Source::Queue(path) => ("queue", Some(path.as_str().into())),
        other => ("rule", Some(word(other).into())),
    };
    table([
        source,
        ("create", (!it.creates).then_some(false.into())),
        ("under", it.parent.as_deref().map(|it| rule(it).into())),
    ])
}

fn mapping(it: &QueueMapping) -> Entries {
    let subject = match it.subject {
        Subject::User => "user",
        Subject::Group => "group",
        Subject::App => "app",
    };
    table([
        (subject, Some(it.matches.as_str().into())),
        if it.rejects {
            ("reject", Some(true.into()))
        } else {
            ("queue", Some(it.target.as_str().into()))
        },
        ("create", (!it.creates).then_some(false.into())),
        ("fallback", Some(word(it.fallback).into())),
    ])
}

fn queue(queue: &QueueConfig, path: Option<&str>, config: &Config) -> Entries {
    let (mut it, limit) = (Entries::default(), |it: &Limit| limit(it, config));
    let QueueConfig { fair, capacity: own, preemption, labels, creation, priorities, .. } = queue;
    it.put("path", path);
    it.flag("parent", queue.is_parent);
    it.put("weight", fair.weight.map(number));
    it.put("min", (!fair.min.is_zero()).then(|| amounts(&fair.min, config)));
    it.put("capacity", own.capacities.get("").map(|it| capacity(it, config)));
    it.put("max", queue.max.as_ref().map(limit));
    it.put("policy", fair.policy.filter(|_| !config.is_capacity()).map(word));
    it.put("max-child", fair.max_child.as_ref().map(limit));
    it.put("max-container", queue.max_container.as_ref().map(limit));
    it.put("max-running-apps", queue.max_running_apps);
    it.put("max-am-share", queue.max_am_share.map(|it| or_unlimited(it.map(number))));
    it.put("priority", Some(own.priority).filter(|&it| it != 0));
    it.put("queue-order", own.queue_order.map(word));
    it.put("app-order", Some(own.app_order).filter(|&it| it != AppOrder::Fifo).map(word));
    it.put("user-limit-factor", own.user_limit_factor.map(|it| or_unlimited(it.map(number))));
    it.put("min-user-limit-percent", own.min_user_limit_percent.map(number));
    it.map("user-weight", &own.user_weights, |it| number(*it));
    it.put("max-apps", own.max_apps);
    it.flag("stopped", own.is_stopped);
    it.put("acl-submit", queue.acl_submit.as_ref().map(acl));
    it.put("acl-administer", queue.acl_administer.as_ref().map(acl));
    // YARN's reader spells out what the TOML form has by default.
    let has_labels = config.declared_labels().next().is_some();
    it.put(
        "labels",
        labels
            .accessible
            .as_ref()
            .filter(|_| has_labels)
            .map(|it| Vec::from_iter(it.iter().cloned())),
    );
    it.put("default-label", labels.default.as_deref().filter(|_| has_labels));
    it.map("label-max", &labels.maxima, limit);
    it.map("label-weight", &fair.label_weights, |it| number(*it));
    it.map("label-min", &fair.label_minima, |it| amounts(it, config));
    it.map(
        "label-capacity",
        own.capacities.iter().filter(|it| !it.0.is_empty() && labels.can_access(it.0)),
        |it| capacity(it, config),
    );
    it.map("gpu-quota", &queue.gpu_quotas, |it| *it as i64);
    it.put(
        "default-app-priority",
        priorities.default.map(|it| it.min(config.max_app_priority.unwrap_or(it))),
    );
    it.map("workflow-priority", &priorities.workflows, |it| *it);
    it.list(
        "priority-acl",
        priorities.acls.iter().map(|list| {
            Entries(
                [
                    acl(&list.who).0,
                    table([
                        ("max", Some(list.most.into())),
                        ("default", list.default.map(Into::into)),
                    ])
                    .0,
                ]
                .concat(),
            )
        }),
    );
    it.put("max-app-lifetime", queue.lifetimes.max.map(|it| or_unlimited(it.map(seconds))));
    it.put("default-app-lifetime", queue.lifetimes.default.map(|it| or_unlimited(it.map(seconds))));
    it.put("usage-half-life", queue.usage_half_life.map(seconds));
    it.put("min-share-timeout", preemption.starvation.min_share_timeout.map(seconds));
    it.put("fair-share-timeout", preemption.starvation.fair_share_timeout.map(seconds));
    it.put("fair-share-threshold", preemption.starvation.fair_share_threshold.map(number));
    it.put("preemptable", preemption.is_preemptable);
    it.put(
        "preemptable-within",
        preemption.is_preemptable_within.filter(|_| preemption.is_preemptable()),
    );
    it.put(
        "spare-masters",
        config.fair.spares_masters.get(&queue.path).copied().or(preemption.spares_masters),
    );
    it.put("min-runtime", preemption.min_runtime.map(seconds));
    it.put("auto-create", creation.leaf.as_deref().map(|it| self::queue(it, None, config)));
    it.put("max-depth", creation.depth);
    it.put("max-children", creation.max_children);
    for (key, is_for_parents) in [("leaf-template", false), ("parent-template", true)] {
        let templates = creation.templates.iter().filter(|it| it.is_for_parents == is_for_parents);
        it.list(key, templates.map(|it| self::queue(&it.settings, Some(&it.pattern), config)));
    }
    it
}
