//! What the caller says of nodes, apps and asks.

use std::ffi::c_char;
use std::time::Duration;

use allotter::{Constraint, Resources};
use allotter_host::Host;

use crate::boundary::{Result, text};

/// An amount of each resource.
#[repr(C)]
pub struct Size {
    pub memory_mb: u64,
    /// Thousandths of a core.
    pub milli_cpu: u64,
    /// Thousandths of a GPU: a share of one device, or whole ones.
    pub gpu_milli: u64,
    /// The configuration's other types, as in "2 fpga, 1 licences".
    pub others: *const c_char,
}

/// A node to add.
#[repr(C)]
pub struct NodeSpec {
    pub size: Size,
    /// Reasons and metrics show it. No two nodes may have one name.
    pub name: *const c_char,
    pub rack: *const c_char,
    pub label: *const c_char,
    pub gpu_model: *const c_char,
    /// Whether it gets no container until it is resumed.
    pub is_drained: bool,
}

/// An app to submit.
#[repr(C)]
pub struct AppSpec {
    pub name: *const c_char,
    pub queue: *const c_char,
    pub user: *const c_char,
    /// The user's groups, between commas.
    pub groups: *const c_char,
    /// The more urgent goes first in its queue. With 0 it has its queue's default.
    pub urgency: i32,
}

/// A request for containers of one size.
#[repr(C)]
pub struct AskSpec {
    pub size: Size,
    pub count: u32,
    /// The more urgent of an app's asks goes first.
    pub urgency: i32,
    /// It comes back in the events of the ask's containers.
    pub tag: u64,
    pub label: *const c_char,
    /// Those that it accepts, between commas.
    pub gpu_models: *const c_char,
    /// A node that it prefers.
    pub prefer_node: u64,
    /// The most of its containers on one node, and in one rack.
    pub max_per_node: u32,
    pub max_per_rack: u32,
    /// The longest that a container is expected to run, for backfill.
    pub estimate_ms: u64,
    /// In a gang: how many of `count` it can start without.
    pub elastic: u32,
}

fn names(list: Option<&str>) -> impl Iterator<Item = &str> {
    list.unwrap_or_default().split(',').map(str::trim).filter(|it| !it.is_empty())
}

impl Size {
    unsafe fn read(&self, host: &Host) -> Result<Resources> {
        // SAFETY: the caller's contract.
        host.size(
            [self.memory_mb, self.milli_cpu, self.gpu_milli],
            unsafe { text(self.others) }?.unwrap_or_default(),
        )
    }
}

impl NodeSpec {
    pub(crate) unsafe fn read(&self, host: &Host) -> Result<allotter::NodeSpec> {
        use allotter::NodeSpec as Spec;
        // SAFETY: the caller's contract.
        let (size, [name, rack, label, model]) = unsafe {
            (
                self.size.read(host)?,
                [self.name, self.rack, self.label, self.gpu_model].map(|it| text(it)),
            )
        };
        let spec =
            rack?.into_iter().fold(name?.into_iter().fold(Spec::new(size), Spec::name), Spec::rack);
        let spec = model?.into_iter().fold(spec.label(label?.unwrap_or_default()), Spec::gpu_model);
        Ok(if self.is_drained { spec.drained() } else { spec })
    }
}

impl AppSpec {
    pub(crate) unsafe fn read(&self) -> Result<allotter::AppSpec> {
        use allotter::AppSpec as Spec;
        // SAFETY: the caller's contract.
        let [name, queue, user, groups] =
            [self.name, self.queue, self.user, self.groups].map(|it| unsafe { text(it) });
        let spec = Spec::new().name(name?.unwrap_or_default()).groups(names(groups?));
        let spec = user?.into_iter().fold(queue?.into_iter().fold(spec, Spec::queue), Spec::user);
        Ok(if self.urgency == 0 { spec } else { spec.urgency(self.urgency) })
    }
}

impl AskSpec {
    pub(crate) unsafe fn read(&self, host: &Host) -> Result<allotter::AskSpec> {
        // SAFETY: the caller's contract.
        let (size, label, models) =
            unsafe { (self.size.read(host)?, text(self.label)?, text(self.gpu_models)?) };
        let spec =
            allotter::AskSpec::new(size).count(self.count).urgency(self.urgency).tag(self.tag);
        let mut spec =
            label.into_iter().fold(spec.gpu_models(names(models)), allotter::AskSpec::label);
        if self.prefer_node != 0 {
            spec = spec.prefer_host(host.node(self.prefer_node)?);
        }
        if self.estimate_ms != 0 {
            spec = spec.estimate(Duration::from_millis(self.estimate_ms));
        }
        let spread = [("node", self.max_per_node), ("rack", self.max_per_rack)]
            .into_iter()
            .filter(|it| it.1 > 0);
        Ok(spread
            .fold(spec, |spec, (level, most)| spec.constraint(Constraint::max_per(level, most))))
    }
}
