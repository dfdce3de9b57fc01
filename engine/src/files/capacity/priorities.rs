//! Who may use which priority, and the priorities of workflows.

use super::keys::Keys;
use crate::config::{Acl, Config, QueueConfig, ROOT};
use crate::files::Result;
use crate::files::WarningKind::Ignored;
use crate::files::text::Value;

/// A leaf's `acl_application_max_priority`: `[user=a,b group=g max_priority=5 default_priority=2] [...]`.
pub(super) fn read_acls(mut leaf: QueueConfig, keys: &Keys) -> Result<QueueConfig> {
    let Some(value) = keys.get("acl_application_max_priority") else { return Ok(leaf) };
    let lists: Vec<_> =
        value.text.split('[').skip(1).filter_map(|it| Some(it.split_once(']')?.0)).collect();
    if !lists.is_empty() && keys.properties.flag("yarn.acl.enable") != Some(true) {
        value.warn(Ignored, "ACLs apply only if yarn-site.xml sets yarn.acl.enable");
        return Ok(leaf);
    }
    for list in lists {
        let (mut who, mut is_open, mut most, mut default) = (Acl::nobody(), false, None, None);
        for (name, text) in list.split_whitespace().filter_map(|it| it.split_once('=')) {
            let part = value.with_text(text);
            match &*name.to_lowercase() {
                "user" | "group" if text == "*" => is_open = true,
                "user" => who = part.list().fold(who, Acl::user),
                "group" => who = part.list().fold(who, Acl::group),
                "max_priority" => most = Some(part.int()?),
                "default_priority" => default = Some(part.int()?),
                _ => {
                    return Err(value
                        .with_text(name)
                        .is_not("user, group, max_priority or default_priority"));
                }
            }
        }
        let most = most.ok_or_else(|| value.error("each list needs a max_priority"))?;
        let who = if is_open { Acl::everyone() } else { who };
        leaf = leaf.priority_acl(who, most, default.unwrap_or(0).min(most));
    }
    Ok(leaf)
}

/// `workflow-priority-mappings`, once the queues have been read.
pub(super) fn read_workflows(config: &mut Config, keys: &Keys) -> Result<()> {
    let overrides = keys.flag("workflow-priority-mappings-override.enable") == Some(true);
    let Some(list) = keys.get("workflow-priority-mappings") else { return Ok(()) };
    for text in list.list() {
        let value: Value = list.with_text(text);
        let [workflow, path, priority] = text.split(':').map(str::trim).collect::<Vec<_>>()[..]
        else {
            return Err(value.is_not("WORKFLOW:QUEUE:PRIORITY"));
        };
        let priority = value.with_text(priority).int()?;
        match config.queues.iter_mut().find(|it| it.path == path && path != ROOT) {
            _ if !overrides => {
                list.warn(Ignored, "it needs workflow-priority-mappings-override.enable")
            }
            Some(queue) => *queue = queue.clone().workflow_priority(workflow, priority),
            None => list.warn(
                Ignored,
                format!("{path} is not the full path of a declared queue under the root"),
            ),
        }
    }
    Ok(())
}
