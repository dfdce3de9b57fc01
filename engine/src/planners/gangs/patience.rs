//! How long room is kept for a gang when no estimate says that it will come.
//!
//! What it waits for may be a service that never ends. So once others have waited on it for a long time
//! with nothing gained, they get as long a turn. Each try is twice the last, so the gang comes to outlast
//! whatever does end.

use std::time::Duration;

use crate::model::Time;
use crate::shared::Gang;

const FIRST_TRY: Duration = Duration::from_secs(6 * 3600);
const MOST_DOUBLINGS: u32 = 12;

#[derive(Default)]
pub(super) struct Patience {
    /// The least that has been missing, and since when others have waited on that.
    best: Option<(f64, Time)>,
}

pub(super) fn is_resting(gang: &Gang, now: Time) -> bool {
    now < gang.notes.rest().0
}

impl Patience {
    /// For a gang that is in the way of others. Gives when it must let go, or None if it must now.
    pub(super) fn renew(&mut self, gang: &Gang, gap: f64, now: Time) -> Option<Time> {
        let (_, since) =
            *self.best.insert(self.best.filter(|it| it.0 <= gap).unwrap_or((gap, now)));
        try_until(gang, since, now)
    }
}

/// When a try that began at `since` is over. None if it is, and the gang then rests.
pub(super) fn try_until(gang: &Gang, since: Time, now: Time) -> Option<Time> {
    let tries = gang.notes.rest().1;
    let length = FIRST_TRY * (1 << tries.min(MOST_DOUBLINGS));
    if since + length <= now {
        gang.notes.start_rest(now + length, tries + 1);
    }
    Some(since + length).filter(|&until| now < until)
}
