//! Writes `fair-scheduler.xml`.

use std::fmt::Display;

use super::yarn_text::{escaped, site_note, site_sizes, type_name, whole_amount};
use crate::config::{Config, Limit, PlacementRule, Policy, QueueConfig, Source};
use crate::model::ResourceType;

#[derive(Default)]
struct Elements {
    text: String,
    depth: usize,
}

impl Elements {
    fn line(&mut self, line: &str) {
        self.text += &format!("{}{line}\n", "  ".repeat(self.depth));
    }

    fn open(&mut self, tag: &str) {
        self.line(&format!("<{tag}>"));
        self.depth += 1;
    }

    fn close(&mut self, name: &str) {
        self.depth -= 1;
        self.line(&format!("</{name}>"));
    }

    fn put(&mut self, name: &str, value: Option<impl Display>) {
        value.inspect(|it| self.line(&format!("<{name}>{}</{name}>", escaped(&it.to_string()))));
    }
}

pub(super) fn write(config: &Config, losses: &mut Vec<String>) -> String {
    let mut file = Elements::default();
    file.line(r#"<?xml version="1.0"?>"#);
    file.open("allocations");
    // YARN refuses fifo as the default, so each leaf then has it itself.
    file.put(
        "defaultQueueSchedulingPolicy",
        Some(config.fair.default_policy).filter(|&it| it == Policy::Drf).map(policy),
    );
    file.put("queueMaxAppsDefault", config.default_max_running_apps);
    file.put("userMaxAppsDefault", config.default_user_max_running_apps);
    file.put(
        "queueMaxAMShareDefault",
        Some(am_share(config.default_max_am_share)).filter(|&it| it != 0.5),
    );
    file.put(
        "queueMaxResourcesDefault",
        config.fair.default_max.as_ref().map(|it| limit(it, config)),
    );

    let mut outline: Vec<_> = config.outline().into_iter().collect();
    outline.sort_by(|a, b| a.0.split('.').cmp(b.0.split('.')));
    for (path, (declared, is_leaf)) in outline {
        let (name, depth) = (path.rsplit('.').next().unwrap_or(path), path.split('.').count());
        (depth..file.depth).for_each(|_| file.close("queue"));
        file.open(&format!(
            r#"queue name="{}"{}"#,
            escaped(name),
            if is_leaf || depth == 1 { "" } else { r#" type="parent""# }
        ));
        queue(
            &mut file,
            &declared.cloned().unwrap_or_else(|| QueueConfig::new(path)),
            is_leaf,
            config,
        );
    }
    (1..file.depth).for_each(|_| file.close("queue"));

    for (user, most) in &config.user_max_running_apps {
        file.open(&format!(r#"user name="{}""#, escaped(user)));
        file.put("maxRunningApps", Some(most));
        file.close("user");
    }
    file.open("queuePlacementPolicy");
    rules(config).iter().for_each(|it| rule(&mut file, it));
    file.close("queuePlacementPolicy");
    file.close("allocations");

    let mut site = site_sizes(config);
    site.extend(
        config.preempts().then(|| ("yarn.scheduler.fair.preemption".into(), "true".into())),
    );
    site.extend(
        config
            .fair
            .weighs_by_size
            .then(|| ("yarn.scheduler.fair.sizebasedweight".into(), "true".into())),
    );
    losses.extend(site_note(&site));
    file.text
}

fn policy(policy: Policy) -> String {
    format!("{policy:?}").to_lowercase()
}

fn am_share(share: Option<f64>) -> f64 {
    share.map_or(-1.0, |it| it.min(1.0))
}

/// YARN gives 0 of a type that is left out, and takes amounts or percentages but no mix.
fn limit(limit: &Limit, config: &Config) -> String {
    let has_amounts = limit.types().any(|it| limit.amount(it).is_some()) || limit.is_unlimited();
    let part = |kind| match has_amounts {
        true => {
            let amount = limit.amount(kind).map_or(u64::MAX, |it| whole_amount(kind, it, config));
            format!("{}={}", type_name(kind, config), amount.min(i32::MAX as u64))
        }
        false => format!(
            "{}={}%",
            type_name(kind, config),
            limit.percent_of(Some(kind)).unwrap_or(100.0)
        ),
    };
    match limit.percent_of(None).filter(|_| limit.types().next().is_none()) {
        Some(percent) => format!("{percent}%"),
        None => ResourceType::first(config.types.len()).map(part).collect::<Vec<_>>().join(", "),
    }
}

fn queue(file: &mut Elements, queue: &QueueConfig, is_leaf: bool, config: &Config) {
    let (limit, starvation) = (|it: &Limit| limit(it, config), &queue.preemption.starvation);
    let min = ResourceType::first(config.types.len())
        .fold(Limit::unlimited(), |all, it| all.with(it, queue.fair.min.get(it)));
    let fifo = Some(config.fair.default_policy).filter(|&it| it == Policy::Fifo && is_leaf);
    file.put("weight", queue.fair.weight);
    file.put("minResources", (!queue.fair.min.is_zero()).then(|| limit(&min)));
    file.put("maxResources", queue.max.as_ref().map(limit));
    file.put("maxChildResources", queue.fair.max_child.as_ref().map(limit));
    file.put("maxContainerAllocation", queue.max_container.as_ref().map(limit));
    file.put("maxRunningApps", queue.max_running_apps);
    file.put("maxAMShare", queue.max_am_share.filter(|_| is_leaf).map(am_share));
    file.put("schedulingPolicy", queue.fair.policy.or(fifo).map(policy));
    file.put("minSharePreemptionTimeout", starvation.min_share_timeout.map(|it| it.as_secs()));
    file.put("fairSharePreemptionTimeout", starvation.fair_share_timeout.map(|it| it.as_secs()));
    file.put("fairSharePreemptionThreshold", starvation.fair_share_threshold);
    file.put("allowPreemptionFrom", queue.preemption.is_preemptable);
    file.put("aclSubmitApps", queue.acl_submit.as_ref());
    file.put("aclAdministerApps", queue.acl_administer.as_ref());
}

/// YARN wants a last rule that always decides.
fn rules(config: &Config) -> Vec<PlacementRule> {
    let mut rules = config.fair.placement_rules.clone();
    if rules.is_empty() {
        rules = vec![
            PlacementRule::specified().create(false),
            PlacementRule::queue("default").create(false),
        ];
    }
    rules.extend((!rules.iter().any(PlacementRule::always_decides)).then(PlacementRule::reject));
    rules
}

fn rule(file: &mut Elements, rule: &PlacementRule) {
    let name = match &rule.source {
        Source::Specified => "specified".into(),
        Source::User if rule.parent.is_some() => "nestedUserQueue".into(),
        Source::User => "user".into(),
        Source::PrimaryGroup => "primaryGroup".into(),
        Source::SecondaryGroup => "secondaryGroupExistingQueue".into(),
        Source::Queue(path) => format!(r#"default" queue="{}"#, escaped(path)),
        Source::Reject => "reject".into(),
    };
    let tag =
        format!(r#"rule name="{name}"{}"#, if rule.creates { "" } else { r#" create="false""# });
    match &rule.parent {
        Some(parent) => {
            file.open(&tag);
            self::rule(file, parent);
            file.close("rule");
        }
        None => file.line(&format!("<{tag}/>")),
    }
}
