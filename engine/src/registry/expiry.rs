//! The ends of apps' lifetimes.

use super::Registry;
use crate::model::{AppId, Time};

impl Registry {
    #[inline]
    pub(crate) fn next_expiry(&self) -> Option<Time> {
        (!self.expiries.is_empty()).then(|| self.expiries.get_min())?.map(|it| it.0)
    }

    pub(crate) fn expired(&self, now: Time) -> Vec<AppId> {
        self.expiries.iter().take_while(|it| it.0 <= now).map(|it| it.1).collect()
    }
}
