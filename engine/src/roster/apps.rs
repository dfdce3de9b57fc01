//! Apps: submitting, finishing, and what they may ask for.

use super::{QueueKey, Record, Roster};
use crate::config::{DEFAULT_QUEUE, full_path};
use crate::sync::{Arc, AtomicU64, Relaxed};
use crate::{AppId, AppSpec, Error, Resources};

pub(crate) struct App {
    pub(crate) id: AppId,
    pub(crate) queue: QueueKey,
    /// Its place in the order of submission.
    pub(crate) arrival: u64,
    pub(crate) state: Arc<AppState>,
}

/// The part of an app that changes without a new roster. None of it guards other memory.
#[derive(Default)]
pub(crate) struct AppState {
    asks_made: AtomicU64,
}

impl AppState {
    pub(crate) fn next_ask_arrival(&self) -> u64 {
        self.asks_made.fetch_add(1, Relaxed)
    }
}

impl Roster {
    pub(crate) fn app(&self, id: AppId) -> Result<&Record<App>, Error> {
        self.apps.get(&id.slot()).filter(|app| app.id == id).ok_or(Error::UnknownApp(id))
    }

    pub(crate) fn submit(&mut self, id: AppId, spec: &AppSpec) -> Result<(), Error> {
        let path = full_path(spec.queue.as_deref().unwrap_or(DEFAULT_QUEUE));
        let queue = match self.queue_at(&path) {
            None => return Err(Error::UnknownQueue(path)),
            Some(queue) if !queue.is_leaf => return Err(Error::NotALeaf(path)),
            Some(queue) => queue.key,
        };
        let state = Arc::default();
        let app = App { id, queue, arrival: self.apps_submitted, state };
        self.apps_submitted += 1;
        self.apps.insert(id.slot(), Record::new(app));
        Ok(())
    }

    pub(crate) fn finish(&mut self, id: AppId) -> Result<Record<App>, Error> {
        let app = self.app(id)?.clone();
        self.apps.remove(&id.slot());
        Ok(app)
    }

    /// Checks that `app` may ask for containers of `size`.
    pub(crate) fn check_ask(&self, app: &App, size: &Resources) -> Result<(), Error> {
        let types = &self.config.types;
        types.check(size, |kind| self.config.max_container.get(kind))?;
        if size.is_zero() {
            return Err(Error::EmptySize);
        }
        for queue in self.lineage(app.queue).filter(|queue| !queue.max.is_unlimited()) {
            if let Some((kind, _)) = size.amounts().find(|&(kind, _)| queue.maximum(kind) == 0) {
                return Err(Error::QueueAllowsNone {
                    queue: queue.path.to_string(),
                    resource: types.unit(kind).into(),
                });
            }
        }
        Ok(())
    }
}
