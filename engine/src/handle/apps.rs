//! Calls on apps.

use super::Handle;
use crate::ids::MAX_APPS;
use crate::roster::Roster;
use crate::shared::signal;
use crate::{AppId, AppSpec, Error};

impl Handle {
    /// Puts an app in its queue.
    pub fn submit(&self, spec: &AppSpec) -> Result<AppId, Error> {
        let ids = &self.shared.app_ids;
        let (slot, generation) = ids.take().ok_or(Error::too_many("apps", MAX_APPS))?;
        let app = AppId::new(slot, generation);
        self.update_roster(|roster| roster.submit(app, spec))
            .inspect_err(|_| ids.give_back(slot))?;
        Ok(app)
    }

    /// Ends an app: its asks are cancelled, and each shard releases its containers.
    ///
    /// A pass that is under way may still grant it a container, which that shard's next pass
    /// releases like the others.
    pub fn finish(&self, app: AppId) -> Result<(), Error> {
        self.update_roster(|roster| roster.finish(app))?;
        self.shared.apps.mark_finished(app);
        self.shared.app_ids.give_back(app.slot());
        Ok(())
    }

    pub(super) fn update_roster<R, E>(
        &self,
        change: impl FnMut(&mut Roster) -> Result<R, E>,
    ) -> Result<R, E> {
        let result = self.shared.roster.update(change)?;
        self.shared.ring(self.shared.all_shards(), signal::ROSTER);
        Ok(result)
    }
}
