//! What callers say about a gang.

use std::time::Duration;

use super::{AskId, AskSpec, Constraints, Error, Level, NameKey, Resources, Site};
use crate::sync::Arc;

const MAX_KINDS: usize = 64;
const MAX_MINIMUM: u32 = 1 << 20;

/// Containers that are of use only together. Their minimum is granted in one step, or not at all.
///
/// ```
/// use std::time::Duration;
/// use allotter::{AskSpec, GangSpec, Resources};
///
/// let hour = Duration::from_secs(3600);
/// let gang = GangSpec::new()
///     .members(AskSpec::new(Resources::new(4096, 2)).estimate(hour))
///     .elastic_members(AskSpec::new(Resources::new(65_536, 16)).count(12).estimate(hour), 8)
///     .within("block");
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct GangSpec {
    /// Each with its minimum.
    pub(crate) kinds: Vec<(AskSpec, u32)>,
    pub(crate) required: Option<Level>,
    pub(crate) preferred: Option<Level>,
    pub(crate) on_loss: OnLoss,
    pub(crate) is_recovered: bool,
}

/// What becomes of a running gang that loses a member of its minimum. One that the host
/// [releases](crate::Handle::release) has ended normally, and is not lost.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum OnLoss {
    /// The member is replaced ahead of new work, in the domain that the gang requires.
    #[default]
    Replace,
    /// The others are released after this long, unless the member is back or an elastic one makes
    /// up for it.
    ReleaseAfter(Duration),
}

impl GangSpec {
    /// A gang with no members yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a kind of member. All of the ask's count belongs to the minimum.
    pub fn members(self, spec: AskSpec) -> Self {
        let min = spec.count;
        self.elastic_members(spec, min)
    }

    /// Adds a kind of member, of which `min` belong to the minimum. The rest of the ask's count are
    /// elastic: each takes its turn once the gang has started, and can be preempted alone.
    pub fn elastic_members(mut self, spec: AskSpec, min: u32) -> Self {
        self.kinds.push((spec, min));
        self
    }

    /// All members run in one domain of this level: the tightest that fits. A level is `node`,
    /// `rack` or one from [`NodeSpec::domain`](crate::NodeSpec::domain).
    pub fn within(mut self, level: &str) -> Self {
        self.required = Some(Level::named(level));
        self
    }

    /// The minimum takes one domain of this level if one has room, and else one of the next wider
    /// level that has. It does not wait for a closer fit.
    pub fn prefer_within(mut self, level: &str) -> Self {
        self.preferred = Some(Level::named(level));
        self
    }

    /// The default is [`OnLoss::Replace`].
    pub fn on_loss(mut self, on_loss: OnLoss) -> Self {
        self.on_loss = on_loss;
        self
    }

    /// Marks it as a gang that ran before the host restarted. Its members come with their nodes, as
    /// [`RunningContainer::ask`](crate::RunningContainer::ask) says. Those of the minimum that have
    /// not come count as lost, so keep the shards [paused](crate::Shard::set_paused) meanwhile.
    pub fn recovered(mut self) -> Self {
        self.is_recovered = true;
        self
    }

    pub(crate) fn check(&self) -> Result<(), Error> {
        let minimum: u64 = self.kinds.iter().map(|it| u64::from(it.1)).sum();
        let any = |is_so: fn(&AskSpec) -> bool| self.kinds.iter().any(|it| is_so(&it.0));
        Err(match () {
            () if self.kinds.len() > MAX_KINDS => {
                Error::too_many("kinds of member in a gang", MAX_KINDS as u32)
            }
            () if minimum > MAX_MINIMUM.into() => {
                Error::too_many("members in a gang's minimum", MAX_MINIMUM)
            }
            () if minimum == 0 => Error::BadGang("its minimum has no member"),
            () if self.kinds.iter().any(|(spec, min)| spec.count < *min) => {
                Error::BadGang("a minimum is above its ask's count")
            }
            () if any(|it| it.is_opportunistic) => {
                Error::BadGang("a member cannot be opportunistic")
            }
            () if any(|it| !it.hosts.is_empty() || !it.racks.is_empty()) => {
                Error::BadGang("a member cannot prefer hosts or racks; select nodes by attributes")
            }
            () => return Ok(()),
        })
    }
}

/// One kind of member of an open gang.
#[derive(Clone)]
pub(crate) struct Member {
    pub(crate) ask: AskId,
    pub(crate) size: Resources,
    /// Its amount of the GPU type.
    pub(crate) gpu: u64,
    pub(crate) min: u32,
    pub(crate) tag: u64,
    pub(crate) priority: i32,
    pub(crate) estimate: Option<Duration>,
    pub(crate) gpu_models: Box<[NameKey]>,
    pub(crate) constraints: Option<Arc<Constraints>>,
}

impl Member {
    /// Whether it may run there, whatever else does.
    #[inline]
    pub(crate) fn accepts(&self, site: &Site) -> bool {
        site.gpu_model.is_among(&self.gpu_models)
            && self.constraints.as_ref().is_none_or(|it| it.selects(site))
    }
}

/// What so many of each kind add up to.
pub(crate) fn total_of(members: &[Member], counts: &[u32]) -> Resources {
    let sizes = members.iter().zip(counts).map(|(member, &count)| member.size.times(count));
    sizes.fold(Resources::ZERO, |sum, it| sum.plus(&it))
}

/// The least that any of them has of each type.
pub(crate) fn least_of(members: &[Member]) -> Resources {
    let mut least = members[0].size.clone();
    members.iter().for_each(|member| least.combine(&member.size, u64::min));
    least
}
