//! The priority that an app gets.

use super::{App, Queue, Registry};
use crate::model::{AppId, AppSpec, Error};

impl Registry {
    /// Its workflow's, its own, its user's default or its leaf's, in that order.
    pub(super) fn priority_for(&self, leaf: &Queue, app: &AppSpec) -> Result<i32, Error> {
        let settings = &leaf.settings.priorities;
        let own_acls = || settings.acls.iter().filter(|it| it.who.admits(&app.user, &app.groups));
        let of_workflow = app.workflow.as_ref().and_then(|it| settings.workflows.get(it)).copied();
        let wanted = of_workflow.or(app.priority).or_else(|| own_acls().next()?.default);
        let priority = self.capped(wanted.or(settings.default).unwrap_or(0));
        if app.is_recovered {
            Ok(priority)
        } else {
            allowed(leaf, &app.user, &app.groups, priority)
        }
    }

    pub(crate) fn set_priority(&mut self, id: AppId, priority: i32) -> Result<(), Error> {
        let app = self.take(id)?;
        let priority =
            allowed(self.queue(app.leaf), &app.user, &app.groups, self.capped(priority))?;
        self.list_and_activate(App { priority, ..app });
        Ok(())
    }

    pub(super) fn capped(&self, priority: i32) -> i32 {
        priority.min(self.config.max_app_priority.unwrap_or(i32::MAX))
    }
}

pub(super) fn allowed(
    leaf: &Queue,
    user: &str,
    groups: &[String],
    priority: i32,
) -> Result<i32, Error> {
    let acls = &leaf.settings.priorities.acls;
    if acls.is_empty() || acls.iter().any(|it| priority <= it.most && it.who.admits(user, groups)) {
        return Ok(priority);
    }
    Err(Error::PriorityDenied { user: user.into(), priority, queue: leaf.path.to_string() })
}
