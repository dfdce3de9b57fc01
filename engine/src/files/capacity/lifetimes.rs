//! A queue's limits on the lifetimes of its apps.

use std::time::Duration;

use super::keys::Keys;
use crate::config::QueueConfig;
use crate::files::Result;
use crate::files::WarningKind::YarnRefuses;
use crate::files::text::Value;

/// A negative number inherits, and 0 is no limit. As in YARN, a default is handed down only under a maximum.
pub(super) fn read(
    mut queue: QueueConfig,
    parent: Option<&QueueConfig>,
    keys: &Keys,
) -> Result<QueueConfig> {
    let read = |key| {
        let seconds = keys.read(key, Value::long)?.and_then(|it| u64::try_from(it).ok());
        Ok(seconds.map(|it| (it > 0).then(|| Duration::from_secs(it))))
    };
    let above = parent.map(|it| it.lifetimes).unwrap_or_default();
    let max = read("maximum-application-lifetime")?.or(above.max);
    let own = read("default-application-lifetime")?;
    if max.flatten().is_some_and(|max| own.flatten() > Some(max)) {
        keys.get("default-application-lifetime")
            .inspect(|it| it.warn(YarnRefuses, "it is above maximum-application-lifetime"));
    }
    let within_max = |default: Option<Duration>| {
        max.flatten().map_or(default, |max| default.map(|it| it.min(max)))
    };
    let inherited = above.default.map(|it| it.filter(|_| max.flatten().is_some()));
    (queue.lifetimes.max, queue.lifetimes.default) = (max, own.or(inherited).map(within_max));
    Ok(queue)
}
