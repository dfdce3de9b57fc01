//! A gang that is owed members, and where it stands among the others of its leaf.

use std::time::Duration;

use super::map::Map;
use crate::config::Backfill;
use crate::core::{Core, Lump};
use crate::model::{
    AppIndex, Level, NameKey, Partition, ResourceType, Resources, Site, Time, least_of, total_of,
};
use crate::registry::Admission;
use crate::rules::gang_fit::Fit;
use crate::shared::{Gang, NodeState, Phase};
use crate::sync::Arc;

/// Once a gang has waited this long, it goes before all of its leaf that have not. It and the next two were chosen
/// on logs of the Parallel Workloads Archive.
const OLD: Duration = Duration::from_secs(200_000);
/// A gang with less work can take over a booking until its holder has waited this long, and so many
/// times its own estimate.
const LEAST_YIELD: Duration = Duration::from_secs(3600);
const YIELD_FACTOR: u32 = 16;

/// The first three types of a member's size, and the level that its gang requires.
pub(super) type Shape = ([u64; 3], Option<Level>);

/// The kind of member of which most are owed.
#[derive(Clone, Copy)]
pub(super) struct Widest {
    pub(super) kind: usize,
    pub(super) count: u64,
    pub(super) shape: Shape,
}

/// It repeats what a review reads of each gang, which saves a cache miss for each.
pub(super) struct Want {
    pub(super) gang: Arc<Gang>,
    pub(super) app: AppIndex,
    /// By kind.
    pub(super) counts: Vec<u32>,
    pub(super) total: Resources,
    pub(super) least: Resources,
    /// None if it has more types than a shape.
    pub(super) widest: Option<Widest>,
    partition: Partition,
    estimate: Option<Duration>,
    /// The round that the counts are of.
    pub(super) round: u64,
    /// Set for one that has lost members, and requires a domain.
    pub(super) domain: Option<NameKey>,
    pub(super) is_repair: bool,
    pub(super) since: Time,
    /// Its dominant share of the partition, times its likely length. None without an estimate.
    work: Option<f64>,
}

impl Want {
    /// None unless it is owed members, and this shard knows its app.
    pub(super) fn of(core: &Core, gang: &Arc<Gang>) -> Option<Self> {
        let cx = core.cx();
        (cx.attempt_of(gang.app) == Some(gang.attempt) && cx.partitions().has(gang.partition))
            .then_some(())?;
        let (counts, round, domain, is_repair, since) = gang.peek(|state| {
            // A loss is mended only once the host has been told of the start.
            let is_untold = state.phase == Phase::Waiting && state.started_at.is_some();
            let is_owed = !is_untold && (0..gang.members.len()).any(|kind| state.owed(kind) > 0);
            is_owed.then(|| {
                (
                    state.all_owed(),
                    state.round,
                    state.domain,
                    state.phase == Phase::Running,
                    state.short_since,
                )
            })
        })?;
        let (total, cluster) =
            (total_of(&gang.members, &counts), cx.shared().size_of(gang.partition));
        let shares = ResourceType::first(cx.config().enforced_types())
            .map(|it| total.get(it) as f64 / cluster.get(it).max(1) as f64);
        let work =
            gang.likely_length.map(|it| shares.fold(0.0, f64::max) * it.as_secs_f64().max(1.0));
        let (app, least) =
            (cx.partitions().app(gang.app.slot(), gang.partition), least_of(&gang.members));
        let (kind, &count) = counts.iter().enumerate().max_by_key(|it| it.1)?;
        let size = Some(&gang.members[kind].size).filter(|it| it.is_inline());
        let widest = size.map(|it| Widest {
            kind,
            count: count.into(),
            shape: (it.first_three(), gang.required),
        });
        Some(Self {
            gang: gang.clone(),
            widest,
            partition: gang.partition,
            estimate: gang.estimate,
            app,
            counts,
            total,
            least,
            round,
            domain,
            is_repair,
            since,
            work,
        })
    }

    pub(super) fn partition(&self) -> Partition {
        self.partition
    }

    pub(super) fn lump(&self) -> Lump<'_> {
        Lump { total: &self.total, last: &self.least }
    }

    /// Whether its app lets it be served.
    pub(super) fn is_past_gate(&self, core: &Core) -> bool {
        let app = core.cx().app(self.app);
        app.admission == Admission::Active && !app.awaits_master()
    }

    /// Whether it will have ended by then, if it starts now.
    pub(super) fn ends_by(&self, now: Time, time: Option<Time>) -> bool {
        // A time that has come is overdue, and even the shortest job would put it off further.
        let time = time.filter(|&it| it > now);
        self.estimate.zip(time).is_some_and(|(estimate, time)| now + estimate <= time)
    }

    pub(super) fn is_old(&self, now: Time) -> bool {
        now.since(self.since) >= OLD
    }

    pub(super) fn has_waited_long(&self, now: Time) -> bool {
        now.since(self.since) >= LEAST_YIELD
    }

    /// Less for one that goes sooner, of those whose apps tie.
    pub(super) fn rank(&self, core: &Core) -> u64 {
        let waited = core.cx().now().since(self.since);
        match self.work {
            _ if core.cx().config().backfill != Backfill::SmallFirst => 0,
            Some(work) if waited < OLD => work.to_bits().max(1),
            None if waited < LEAST_YIELD => u64::MAX,
            _ => 0,
        }
    }

    /// Whether it gives up its booking to a gang that has just come.
    pub(super) fn yields_to(&self, core: &Core, new: &Self) -> bool {
        let (cx, order) = (core.cx(), core.order());
        let patience = self
            .gang
            .estimate
            .map(|it| OLD.min(it.saturating_mul(YIELD_FACTOR).saturating_add(LEAST_YIELD)));
        let is_smaller = || {
            cx.config().backfill == Backfill::SmallFirst
                && patience.is_some_and(|it| cx.now().since(self.since) < it)
                && cx.leaf_of(self.app) == cx.leaf_of(new.app)
                && new.work.is_some_and(|it| Some(it) < self.work)
                && order.rank_of(new.app).0 == order.rank_of(self.app).0
        };
        !self.is_repair && new.partition() == self.partition() && (new.is_repair || is_smaller())
    }
}

/// What a gang is placed by.
#[derive(Clone, Copy)]
pub(super) struct Scene<'a> {
    pub(super) core: &'a Core,
    pub(super) map: &'a Map,
    pub(super) want: &'a Want,
}

impl<'a> Scene<'a> {
    pub(super) fn with_fit<R>(&self, place: impl FnOnce(&Fit<'_>) -> R) -> R {
        let running = |key| self.core.cx().shared().tags.count(key);
        place(&Fit {
            members: &self.want.gang.members,
            counts: &self.want.counts,
            running: Some(&running),
        })
    }

    /// Whether any of its members may run on the node. It takes a GPU model only if its quotas have room for
    /// the whole gang.
    pub(super) fn allows(self) -> impl Fn(&&NodeState) -> bool + Copy + use<'a> {
        let (app, Want { gang, domain, .. }) = (self.core.cx().app(self.want.app), self.want);
        let (core, index, gpu) =
            (self.core, self.want.app, self.core.cx().config().gpu_in(&self.want.total));
        let has_gpu_quota = gpu > 0 && core.has_gpu_quota(index);
        let is_inside = |site: &Site| {
            gang.required.is_none_or(|level| {
                site.domain(level).is_some_and(|it| domain.is_none_or(|own| own == it))
            })
        };
        move |node| {
            !app.avoids(node.site.node, node.site.rack)
                && is_inside(&node.site)
                && (!has_gpu_quota || gpu <= core.gpu_quota_left(index, node.site.gpu_model))
        }
    }
}
