//! The settings of `yarn-site.xml` and `resource-types.xml` that both schedulers have.

mod heartbeats;
mod opportunistic;
mod sizes;
mod unread;

pub(super) use sizes::{increment, node_size, raw_amount, unit_of};
pub(super) use unread::report_unread;

use super::Result;
use super::text::Properties;
use crate::config::Config;

pub(super) fn read(config: Config, properties: &Properties) -> Result<Config> {
    let config = heartbeats::read(sizes::read(config, properties)?, properties)?;
    opportunistic::read(config, properties)
}
