//! What YARN's two files spell alike.

use crate::config::{Config, YARN_GPU};
use crate::model::{ResourceType, WHOLE};

/// For an element's text or an attribute's value.
pub(super) fn escaped(text: &str) -> String {
    xml::escape::escape_str_attribute(text).into()
}

pub(super) fn type_name(kind: ResourceType, config: &Config) -> &str {
    if config.gpu_type == Some(kind) { YARN_GPU } else { config.types.name(kind) }
}

/// YARN counts whole cores and whole GPUs.
pub(super) fn whole_amount(kind: ResourceType, amount: u64, config: &Config) -> u64 {
    if kind == ResourceType::CPU || config.gpu_type == Some(kind) { amount / WHOLE } else { amount }
}

/// The sizes and the types that `yarn-site.xml` must give, where they are not YARN's defaults.
pub(super) fn site_sizes(config: &Config) -> Vec<(String, String)> {
    let custom: Vec<_> =
        ResourceType::first(config.types.len()).skip(2).map(|it| type_name(it, config)).collect();
    let mut all = Vec::from_iter(
        (!custom.is_empty()).then(|| ("yarn.resource-types".into(), custom.join(","))),
    );
    for (kind, (unit, defaults)) in
        ResourceType::first(2).zip([("mb", [1024, 8192]), ("vcores", [1, 4])])
    {
        // The CapacityScheduler rounds each ask up to its minimum, which must be above 0.
        let least = whole_amount(kind, config.min_container.get(kind), config)
            .max(config.is_capacity().into());
        let most = config
            .max_container
            .amount(kind)
            .map_or(u64::MAX, |it| whole_amount(kind, it, config))
            .min(i32::MAX as u64);
        let bounds = ["minimum", "maximum"]
            .into_iter()
            .zip([least, most])
            .zip(defaults)
            .filter(|it| it.0.1 != it.1);
        all.extend(bounds.map(|((bound, amount), _)| {
            (format!("yarn.scheduler.{bound}-allocation-{unit}"), amount.to_string())
        }));
    }
    all
}

/// The sentence that tells of settings which YARN reads only from `yarn-site.xml`.
pub(super) fn site_note(settings: &[(String, String)]) -> Option<String> {
    let pairs: Vec<_> = settings.iter().map(|(key, value)| format!("{key}={value}")).collect();
    (!pairs.is_empty()).then(|| format!("YARN needs these in yarn-site.xml: {}", pairs.join(", ")))
}
