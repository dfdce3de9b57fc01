//! Whether a limit that the engine names does hold a wait, by the auditor's own figure for it.

use std::cell::OnceCell;

use allotter::{AppId, Handle, Reason};

use super::Auditor;
use super::waiting::Wait;
use crate::audit::amounts::Amounts;
use crate::audit::apps::{App, Wanted};
use crate::audit::asks::Charge;
use crate::audit::books::Holder;
use crate::audit::containers::Kind;
use crate::audit::rules::ancestors;
use crate::queue_path::full_path;

/// Covers the error of a share in floating point.
const SLACK: f64 = 1.0 + 1e-9;

pub(super) struct Excuses<'a> {
    auditor: &'a Auditor,
    pub(super) handle: &'a Handle,
    /// By book.
    ceilings: &'a [Amounts],
    growths: &'a [Charge],
    /// All that is or may be wanted of guaranteed containers.
    wanted: OnceCell<Vec<&'a Charge>>,
    /// The masters that a capacity leaf may have activated, each with its user's book.
    activated: OnceCell<Vec<(usize, &'a Charge)>>,
}

impl<'a> Excuses<'a> {
    pub(super) fn new(
        auditor: &'a Auditor,
        handle: &'a Handle,
        ceilings: &'a [Amounts],
        growths: &'a [Charge],
    ) -> Self {
        Self {
            auditor,
            handle,
            ceilings,
            growths,
            wanted: OnceCell::new(),
            activated: OnceCell::new(),
        }
    }

    pub(super) fn bears_out(&self, reason: &Reason, wait: &Wait<'_>) -> bool {
        let Auditor { apps, limits, types, .. } = self.auditor;
        let others = |counts: &dyn Fn(&App) -> bool| {
            apps.running().filter(|&(id, app)| id != wait.charge.app && counts(app)).count()
        };
        match reason {
            // An app is not activated while its master's partition is empty.
            Reason::NoNodes { .. } => wait.app.master.as_ref().is_some_and(|master| {
                (0..types.enforced).all(|kind| limits.cluster(master.charge.partition, kind) == 0)
            }),
            Reason::UserRunningApps { user, most, .. } => {
                *user == wait.app.user && others(&|app| app.user == *user) as u64 >= *most
            }
            Reason::QueueRunningApps { queue, most, .. } => {
                is_in(wait.app, queue) && others(&|app| is_in(app, queue)) as u64 >= *most
            }
            Reason::MasterLimit { .. } => self.has_no_room_for_master(wait.app, &types.zero()),
            Reason::UserLimit { .. } => self.is_past_user_limit(wait),
            Reason::QuotaReserved { queue, app, .. } => self.is_behind(wait, queue, *app),
            _ => false,
        }
    }

    fn wanted(&self) -> &[&'a Charge] {
        self.wanted.get_or_init(|| {
            let waits = self.auditor.waits().into_iter().map(|wait| wait.charge);
            waits
                .filter(|it| !it.is_opportunistic)
                .chain(self.auditor.unseen_waits())
                .chain(self.growths)
                .collect()
        })
    }

    /// Whether the room under one of the queue's limits is too little for both the wait and `first`.
    fn is_behind(&self, wait: &Wait<'_>, queue: &str, first: AppId) -> bool {
        let Auditor { apps, limits, types, .. } = self.auditor;
        let mut above = limits.books.lineage(wait.app.books.get(wait.charge.partition).copied());
        let is_named = |&book: &usize| match &limits.books[book].holder {
            Holder::Parent(path) | Holder::Leaf(path) => path == queue,
            Holder::User(_) | Holder::Mover(_) => false,
        };
        let Some(book) = above.find(is_named) else { return false };
        let leaves_too_little = |first: &&Charge| {
            let needed =
                |it| limits.books[book].certain[it] + first.size[it] + wait.charge.size[it];
            // A master counts twice, since a fair leaf's limit can fall by what it takes.
            let reserved = types.each(|it| first.size[it] + wait.charge.size[it]);
            (0..types.enforced).any(|kind| needed(kind) > self.ceilings[book][kind])
                || (wait.ask.is_none() && self.has_no_room_for_master(wait.app, &reserved))
        };

        apps.all.get(&first).is_some_and(|app| is_in(app, queue))
            && self.wanted().iter().filter(|it| it.app == first).any(leaves_too_little)
    }

    /// With `reserved` kept for another.
    fn has_no_room_for_master(&self, app: &App, reserved: &Amounts) -> bool {
        let Auditor { containers, limits, types, .. } = self.auditor;
        let Some(master) = app.master.as_ref().map(|it| &it.charge) else { return false };
        let Some(&home) = app.books.get(master.partition) else { return false };
        let sum = |masters: &mut dyn Iterator<Item = &Charge>| {
            let mut sum = types.zero();
            masters.for_each(|it| sum.add(&it.size));
            sum
        };
        let is_too_much = |held: &Amounts, limit: &Amounts| {
            (0..types.enforced).any(|it| held[it] + reserved[it] + master.size[it] > limit[it])
        };
        if limits.rules().capacity.is_none() {
            // A master stays under its own partition's limit on a node that is lent or relabelled.
            let is_here = |it: &App| {
                it.master
                    .as_ref()
                    .is_some_and(|its| it.books.get(its.charge.partition) == Some(&home))
            };
            let running = containers
                .masters()
                .filter(|it| self.auditor.apps.all.get(&it.charge.app).is_some_and(is_here));
            let held = sum(&mut running.map(|it| &*it.charge));
            let limit = limits.least_for_fair_masters(home, held != types.zero());
            return limit.is_some_and(|limit| is_too_much(&held, &limit));
        }
        let [in_leaf, of_user] = [limits.books[home].parent, Some(home)].map(|book| {
            let is_within = |user| limits.books.lineage(Some(user)).any(|it| Some(it) == book);
            sum(&mut self.activated().iter().filter(|it| is_within(it.0)).map(|it| it.1))
        });
        // A leaf's first master is let in whatever its size.
        in_leaf != types.zero()
            && limits.least_for_masters(home).is_some_and(|[for_leaf, for_user]| {
                is_too_much(&in_leaf, &for_leaf) || is_too_much(&of_user, &for_user)
            })
    }

    /// No event tells of an activation. Each app that does not plead a limit counts as activated,
    /// and each that does is judged in its turn.
    fn activated(&self) -> &[(usize, &'a Charge)] {
        let is_held_back = |app| {
            use Reason::{MasterLimit, QueueRunningApps, UserRunningApps};
            let reason = self.handle.why_pending(app);
            matches!(
                reason,
                Ok(MasterLimit { .. } | QueueRunningApps { .. } | UserRunningApps { .. })
            )
        };
        self.activated.get_or_init(|| {
            let masters = self.auditor.apps.running().filter_map(|(id, app)| {
                let master = &*app.master.as_ref()?.charge;
                (!is_held_back(id)).then_some((*app.books.get(master.partition)?, master))
            });
            masters.collect()
        })
    }

    fn is_past_user_limit(&self, wait: &Wait<'_>) -> bool {
        let Auditor { apps, containers, limits, types, .. } = self.auditor;
        let partition = wait.charge.partition;
        let Some(&own) = wait.app.books.get(partition) else { return false };
        let Some(leaf) = limits.books[own].parent.filter(|_| limits.rules().capacity.is_some())
        else {
            return false;
        };
        // An app that holds nothing, or awaits its master, may be held back.
        let is_running = |id| {
            apps.all[&id].master.as_ref().is_none_or(|it| it.is_wanted == Wanted::No)
                && containers
                    .of_app(id)
                    .iter()
                    .any(|it| containers.all[it].kind == Kind::Guaranteed)
        };
        let (mut usage, mut weight) = (types.zero(), 0.0);
        for user in limits.books.children(leaf) {
            let of_user = |app: &App| app.books[partition] == user;
            let is_asking = |(id, app): (AppId, &App)| {
                let mut asks = app.open_asks.iter().map(|it| &self.auditor.asks.all[it]);
                let is_guaranteed_here =
                    |it: &Charge| it.partition == partition && !it.is_opportunistic;
                let asks =
                    of_user(app) && asks.any(|it| it.owed > 0 && is_guaranteed_here(&it.charge));
                asks.then(|| is_running(id))
            };
            let asking: Vec<_> = apps.running().filter_map(is_asking).collect();
            let wants = |it: &&Charge| it.partition == partition && of_user(&apps.all[&it.app]);
            if user == own || asking.contains(&true) {
                usage.add(&limits.books[user].certain);
            }
            if !asking.is_empty() || self.wanted().iter().any(wants) {
                weight += limits.user_weight(user);
            }
        }
        let held = limits.share(partition, |kind| limits.books[own].certain[kind]);

        held > 0.0
            && limits.least_for_user(own, &usage, weight).is_some_and(|it| held * SLACK >= it)
    }
}

fn is_in(app: &App, queue: &str) -> bool {
    let leaf = full_path(&app.queue);
    leaf == queue || ancestors(&leaf).any(|above| above == queue)
}
