//! Which priority an app gets, and whether that counts.

use std::collections::BTreeMap;

use super::{Acl, Config, QueueConfig};

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct QueuePriorities {
    pub(crate) default: Option<i32>,
    /// By the workflow's name, in lower case.
    pub(crate) workflows: BTreeMap<String, i32>,
    /// Sorted by their highest priorities.
    pub(crate) acls: Vec<PriorityAcl>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct PriorityAcl {
    pub(crate) who: Acl,
    pub(crate) most: i32,
    pub(crate) default: Option<i32>,
}

impl QueuePriorities {
    pub(super) fn inherit(&mut self, parent: &Self) {
        self.default = self.default.or(parent.default);
        for (workflow, &priority) in &parent.workflows {
            self.workflows.entry(workflow.clone()).or_insert(priority);
        }
        if self.acls.is_empty() {
            self.acls.clone_from(&parent.acls);
        }
    }
}

impl Config {
    /// A higher app priority is lowered to this. The default is no cap.
    pub fn max_app_priority(mut self, priority: i32) -> Self {
        self.max_app_priority = Some(priority);
        self
    }
}

impl QueueConfig {
    /// The priority of its apps that set none. It is inherited, and the root's is 0.
    pub fn default_app_priority(mut self, priority: i32) -> Self {
        self.priorities.default = Some(priority);
        self
    }

    /// The priority of the apps of a [workflow](crate::AppSpec::workflow), whatever they set. Letter
    /// case does not count. It is inherited.
    pub fn workflow_priority(mut self, workflow: &str, priority: i32) -> Self {
        self.priorities.workflows.insert(workflow.to_lowercase(), priority);
        self
    }

    /// Lets some users submit apps with priorities up to `most`, and may give them a default of their
    /// own. Once a queue has such a list, it refuses what none allows. Its children inherit its lists,
    /// unless they have any.
    pub fn priority_acl(mut self, who: Acl, most: i32, default: impl Into<Option<i32>>) -> Self {
        self.priorities.acls.push(PriorityAcl { who, most, default: default.into() });
        self.priorities.acls.sort_by_key(|it| it.most);
        self
    }
}
