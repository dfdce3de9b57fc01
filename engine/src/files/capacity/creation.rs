//! The two ways in which a parent creates queues on demand, and their bounds.

use super::keys::Keys;
use super::{leaf, queues};
use crate::config::{Capacity, Config, Portion, QueueConfig};
use crate::files::Result;
use crate::files::WarningKind::Suspicious;
use crate::model::ResourceType;

const MANAGED: &str = "auto-create-child-queue";
const FLEXIBLE: &str = "auto-queue-creation-v2";
const MAX_QUEUES: u32 = 1000;

pub(super) fn read(parent: QueueConfig, keys: &Keys, config: &mut Config) -> Result<QueueConfig> {
    let (managed, flexible) = (keys.under(&[MANAGED]), keys.under(&[FLEXIBLE]));
    let [is_managed, is_flexible] =
        [&managed, &flexible].map(|it| it.flag("enabled") == Some(true));
    let (global, template) = (Keys::global(keys.properties), QueueConfig::new("template"));
    let count = |keys: &Keys, key| keys.read(key, |it| Ok(it.count_if_set()?.unwrap_or(0)));
    let (bounds, depth, template, own) = if is_managed {
        let template = template.capacity(Capacity::percent(0.0));
        (&managed, 1, template, keys.under(&["leaf-queue-template"]))
    } else if is_flexible {
        let default = count(&global.under(&[FLEXIBLE]), "maximum-queue-depth")?;
        let depth = count(&flexible, "maximum-queue-depth")?.or(default).unwrap_or(2);
        let template = template.user_limit_factor(None).max_am_share(1.0);
        (&flexible, depth, template, flexible.under(&["leaf-template", "template"]))
    } else {
        return Ok(parent);
    };
    let must_fit = is_managed.then(|| managed.get("fail-on-exceeding-parent-capacity")).flatten();
    if let Some(value) = must_fit.filter(|it| it.flag("it is false") == Some(true)) {
        value.warn_of_lifted_restriction("a leaf that does not fit is created with no guarantee");
    }
    let template = queues::read_settings(template, Some(&parent), &own, config)?;
    let mut parent =
        parent.auto_create(leaf::read(template, &own, &global)?).max_children(MAX_QUEUES);
    let creation = &mut parent.capacity.creation;
    (creation.depth, creation.is_managed) = (depth, is_managed);
    creation.max_children = count(bounds, "max-queues")?.or(creation.max_children);
    Ok(parent)
}

/// In its legacy mode, YARN creates a queue only beside siblings that have weights.
pub(super) fn check_siblings(
    parent: &mut QueueConfig,
    children: &[QueueConfig],
    keys: &Keys,
    config: &Config,
) {
    let has_weight = |child: &QueueConfig| {
        let capacity = child.capacity.capacities.get("").map(|it| it.of(ResourceType::MEMORY));
        matches!(capacity, Some(Portion::Weight(_)))
    };
    let settings = &mut parent.capacity;
    let is_flexible = settings.template.is_some() && !settings.creation.is_managed;
    if is_flexible && !config.capacity.allows_mixed && !children.iter().any(has_weight) {
        settings.creation.max_children = Some(0);
        if let Some(value) = keys.under(&[FLEXIBLE]).get("enabled") {
            value.warn(Suspicious, "no queue is created, since the others have no weights");
        }
    }
}
