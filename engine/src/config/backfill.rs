//! The setting for backfill.

use crate::config::Config;

/// Who may pass a [gang](crate::GangSpec) that waits. In each partition the first that does not fit
/// has its start booked, by the [estimates](crate::AskSpec::estimate) of what runs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Backfill {
    /// No gang passes the booked one, and no ask gets the room that is kept for it.
    Off,
    /// Others start if they will end before the booked start, or leave enough room then. A leaf's
    /// gangs take their turns in the order of their apps.
    Easy,
    /// As `Easy`, but of a leaf's gangs whose apps tie, the one with the least work goes first, until
    /// another has waited too long. Work is judged by the user's last two gangs.
    #[default]
    SmallFirst,
}

impl Config {
    /// The default is [`Backfill::SmallFirst`].
    pub fn backfill(mut self, backfill: Backfill) -> Self {
        self.backfill = backfill;
        self
    }
}
