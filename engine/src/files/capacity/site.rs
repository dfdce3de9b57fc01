//! The CapacityScheduler's keys in `yarn-site.xml`.

use std::time::Duration;

use crate::config::{Config, Preemption, Reservations, WithinQueueOrder};
use crate::files::Result;
use crate::files::WarningKind::Unsupported;
use crate::files::text::{Properties, Value};
use crate::model::Resources;

const MONITOR: &str = "yarn.resourcemanager.scheduler.monitor";

pub(super) fn read(config: Config, properties: &Properties) -> Result<Config> {
    let priority = properties.read("yarn.cluster.max-application-priority", Value::int)?;
    let twice = |kind| (2 * config.min_container.get(kind)).min(Resources::MAX_AMOUNT);
    let reservations = Reservations::new().min_size(Resources::from_fn(config.types.len(), twice));
    let config = config.max_app_priority(priority.unwrap_or(0)).reservations(reservations);

    let preempts = |class: &str| class.ends_with("ProportionalCapacityPreemptionPolicy");
    let policies = properties.get(&format!("{MONITOR}.policies"));
    let has_monitors = properties.flag(&format!("{MONITOR}.enable")) == Some(true);
    if let Some(policies) = &policies {
        let others = policies.list().filter(|class| !preempts(class));
        for class in others {
            // Hadoop's own only reload the file or tend created queues.
            match class.starts_with("org.apache.hadoop.") || !has_monitors {
                true => policies.warn(Unsupported, format!("{class} is not run")),
                false => policies.warn_of_lifted_restriction(format!("{class} is not run")),
            }
        }
    }
    let is_on = has_monitors && policies.is_none_or(|it| it.list().any(preempts));
    let preemption = read_preemption(properties)?;
    Ok(if is_on { config.preemption(preemption) } else { config })
}

fn read_preemption(properties: &Properties) -> Result<Preemption> {
    let key = |end: &str| format!("yarn.resourcemanager.monitor.capacity.preemption.{end}");
    let flag = |end: &str| properties.flag(&key(end)) == Some(true);
    let mut preemption = Preemption::new()
        .observe_only(flag("observe_only"))
        .beyond_guarantee(flag("preemption-to-balance-queue-after-satisfied.enabled"));
    let within = |end| key(&format!("intra-queue-preemption.{end}"));
    let order = properties.read(&within("preemption-order-policy"), |it| {
        match &*it.trimmed().to_lowercase() {
            "userlimit_first" => Ok(WithinQueueOrder::UserLimitFirst),
            "priority_first" => Ok(WithinQueueOrder::PriorityFirst),
            _ => Err(it.is_not("userlimit_first or priority_first")),
        }
    })?;
    let at_least_0 = |it: &Value| Ok(it.clamp(it.float()?, 0.0..=1e12));
    let threshold = properties.read(&within("minimum-threshold"), at_least_0)?;
    let most = properties.read(&within("max-allowable-limit"), at_least_0)?;
    if flag("intra-queue-preemption.enabled") {
        preemption = preemption
            .within_queues(true)
            .within_order(order.unwrap_or(WithinQueueOrder::UserLimitFirst))
            .within_threshold(threshold.unwrap_or(0.5))
            .most_within(most.unwrap_or(0.2));
    }
    if let Some(interval) = properties.read(&key("monitoring_interval"), Value::millis)? {
        preemption = preemption.interval(interval.max(Duration::from_millis(1)));
    }
    if let Some(wait) = properties.read(&key("max_wait_before_kill"), Value::millis)? {
        preemption = preemption.kill_wait(wait);
    }
    let balance_wait = key("preemption-to-balance-queue-after-satisfied.max-wait-before-kill");
    if let Some(wait) = properties.read(&balance_wait, Value::millis)? {
        preemption = preemption.balance_wait(wait);
    }
    if let Some(fraction) = properties.read(&key("max_ignored_over_capacity"), at_least_0)? {
        preemption = preemption.ignored_over_capacity(fraction);
    }
    if let Some(fraction) = properties.read(&key("total_preemption_per_round"), Value::fraction)? {
        preemption = preemption.most_per_round(fraction);
    }
    if let Some(fraction) = properties.read(&key("natural_termination_factor"), Value::fraction)? {
        preemption = preemption.natural_termination(fraction);
    }
    Ok(preemption)
}
