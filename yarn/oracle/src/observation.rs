//! What either side says of a settled cluster.

use std::collections::BTreeMap;
use std::fmt;

use serde::Deserialize;

/// A queue's shares and limits, by names such as `share memory`, `max cpu` and `max_apps`. Memory
/// is in MB and CPU in thousandths of a core. A limit that is not set is absent.
pub type Figures = BTreeMap<String, i64>;

#[derive(Clone, Debug, Deserialize)]
pub struct Observation {
    /// By the queue's path.
    pub figures: BTreeMap<String, Figures>,
    /// Those that have arrived, in that order.
    pub apps: Vec<Holding>,
    /// The containers preempted since the scenario began.
    pub kills: u32,
    /// False if the kills did not come to an end.
    pub is_settled: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
pub struct Holding {
    /// Whether it is past the limits on running apps and, in a capacity queue, on masters.
    pub is_active: bool,
    /// With its master.
    pub containers: u32,
    /// Those of them on nodes of another label, or off the hosts that it insists on.
    pub astray: u32,
}

impl fmt::Display for Holding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self { is_active: false, .. } => f.write_str("inactive"),
            Self { astray: 0, containers, .. } => containers.fmt(f),
            Self { astray, containers, .. } => write!(f, "{containers} ({astray} astray)"),
        }
    }
}

impl Observation {
    pub fn containers_per_active_app(&self) -> f64 {
        let active = self.apps.iter().filter(|app| app.is_active);
        let held: u32 = active.clone().map(|app| app.containers).sum();
        f64::from(held) / active.count().max(1) as f64
    }
}
