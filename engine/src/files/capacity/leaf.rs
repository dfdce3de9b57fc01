//! The settings that only a leaf has. In YARN's files no parent hands them down.

use super::keys::Keys;
use crate::config::{AppOrder, QueueConfig};
use crate::files::Result;
use crate::files::WarningKind::{Ignored, Suspicious, YarnRefuses};
use crate::files::text::Value;

pub(super) fn read(mut queue: QueueConfig, keys: &Keys, global: &Keys) -> Result<QueueConfig> {
    let percent = |value: &Value| {
        let percent = value.clamp(value.float()?, 0.0..=100.0);
        if percent > 0.0 && percent < 1.0 {
            value.warn(Suspicious, format!("it is a percentage, so this is {percent}%"));
        }
        Ok(percent)
    };
    let default = global.read("minimum-user-limit-percent", percent)?;
    let settings = &mut queue.capacity;
    settings.min_user_limit_percent = keys.read("minimum-user-limit-percent", percent)?.or(default);
    let default = settings.user_limit_factor.or(global.read("user-limit-factor", factor)?);
    settings.user_limit_factor = keys.read("user-limit-factor", factor)?.or(default);
    settings.max_apps = keys.read("maximum-applications", Value::count_if_set)?.flatten();
    queue.priorities.default = keys.read("default-application-priority", Value::int)?;
    settings.app_order = read_order(keys)?;
    if let Some(share) = keys.read("maximum-am-resource-percent", am_share)? {
        queue = queue.max_am_share(share);
    }
    let most = 1.0 / queue.capacity.min_user_fraction();
    let notes = keys.properties.notes;
    for (user, weight) in queue.capacity.user_weights.iter().filter(|(_, it)| **it > most + 1e-6) {
        let own = keys.get(&format!("user-settings.{user}.weight")).map(|it| it.place);
        let Some(place) = own.or(keys.get("capacity").map(|it| it.place)) else { continue };
        let message = format!("the weight {weight} of {user} in {} is above", queue.path);
        notes.warn(&place, YarnRefuses, message + " 100 ÷ minimum-user-limit-percent");
    }
    super::priorities::read_acls(queue, keys)
}

fn factor(value: &Value) -> Result<Option<f64>> {
    let factor = value.float()?;
    Ok((factor != -1.0).then(|| value.clamp(factor, 0.0..=1e12)))
}

pub(super) fn am_share(value: &Value) -> Result<f64> {
    let share = value.clamp(value.float()?, 0.0..=1000.0);
    if share > 1.0 {
        value
            .warn(Suspicious, format!("it is a fraction, so {share} lets masters take everything"));
    }
    Ok(share)
}

pub(super) fn app_order(name: &str) -> Option<AppOrder> {
    match name.rsplit('.').next()? {
        "fifo" | "fifo-with-partitions" | "fifo-for-pending-apps" | "FifoOrderingPolicy" => {
            Some(AppOrder::Fifo)
        }
        "fair" | "FairOrderingPolicy" => Some(AppOrder::Fair),
        _ => None,
    }
}

fn read_order(keys: &Keys) -> Result<AppOrder> {
    let order = match keys.get("ordering-policy") {
        None => AppOrder::Fifo,
        Some(policy) => match (app_order(policy.trimmed()), &*policy.trimmed().to_lowercase()) {
            (Some(order), _) => order,
            (_, name @ ("utilization" | "priority-utilization")) => {
                policy.warn(
                    YarnRefuses,
                    format!("{name} is for parents, and this is a leaf; it is left out"),
                );
                AppOrder::Fifo
            }
            (_, name) => {
                policy.warn(YarnRefuses, format!("it must be written {name}"));
                app_order(name).ok_or_else(|| policy.is_not("fifo or fair"))?
            }
        },
    };
    let by_size = keys.get("ordering-policy.fair.enable-size-based-weight");
    match by_size.filter(|it| it.flag("it is false") == Some(true)) {
        Some(_) if order == AppOrder::Fair => return Ok(AppOrder::FairBySize),
        Some(value) => value.warn(Ignored, "the queue's ordering-policy is not fair"),
        None => {}
    }
    Ok(order)
}
