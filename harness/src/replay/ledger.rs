//! What the simulation counts for the cluster, for each queue and for each user.

use std::collections::BTreeMap;

use allotter::{Metrics, ResourceType, Resources};

use super::{
    Cause, Figures, Held, Holder, Locality, Percentiles, QueueReport, Slowdown, UserReport, Waiting,
};

const ROOT: usize = 0;
const MOST_HOLDERS: usize = 20;
/// The usual bound, without which jobs of a second would decide the mean slowdown.
const LEAST_RUN_MS: u64 = 10_000;

/// Counts for the containers of one ask, so that a grant touches no account.
#[derive(Default)]
pub(super) struct Meter {
    pub(super) size: Resources,
    pub(super) containers: u64,
    /// The sum of the times of the grants, less that of the asks.
    pub(super) waited_ms: i128,
    pub(super) ran_ms: u128,
    /// The part of `ran_ms` that has to be run again.
    pub(super) lost_ms: u128,
    pub(super) preemptions: u64,
    pub(super) evictions: u64,
    pub(super) node_losses: u64,
    pub(super) locality: Locality,
}

/// Picks what a kill counts as.
pub(super) type Counter = fn(&mut Meter) -> &mut u64;

#[derive(Default)]
pub(super) struct Account {
    name: String,
    parent: Option<usize>,
    pub(super) submitted: u64,
    pub(super) refused: u64,
    pub(super) waits_ms: Vec<u64>,
    pub(super) task_waits_ms: Vec<u64>,
    completions_ms: Vec<u64>,
    /// The sum of the bounded slowdowns, and the largest.
    slowdowns: (f64, f64),
    pub(super) under_share_ms: u64,
    pub(super) waiting_job_ms: BTreeMap<Cause, f64>,
    pub(super) held_job_ms: BTreeMap<Holder, f64>,
    /// But for its size.
    sums: Meter,
    /// By type, in amount-milliseconds.
    held: BTreeMap<ResourceType, f64>,
    lost: BTreeMap<ResourceType, f64>,
}

impl Account {
    pub(super) fn complete(&mut self, completion_ms: u64, run_ms: u64) {
        let slowdown = (completion_ms as f64 / run_ms.max(LEAST_RUN_MS) as f64).max(1.0);
        self.completions_ms.push(completion_ms);
        self.slowdowns = (self.slowdowns.0 + slowdown, self.slowdowns.1.max(slowdown));
    }
}

/// The accounts of one job. The queues above its own count it too.
#[derive(Clone, Copy)]
pub(super) struct Owner {
    pub(super) queue: usize,
    pub(super) user: usize,
}

pub(super) struct Ledger {
    accounts: Vec<Account>,
    queues: BTreeMap<String, usize>,
    users: BTreeMap<String, usize>,
    types: Vec<(ResourceType, String)>,
}

impl Ledger {
    pub(super) fn new(metrics: &Metrics) -> Self {
        let types = metrics.resource_types().to_vec();
        let mut ledger =
            Self { accounts: Vec::new(), queues: BTreeMap::new(), users: BTreeMap::new(), types };
        metrics.queues().iter().for_each(|queue| _ = ledger.queue(queue.path()));
        ledger
    }

    fn open(&mut self, name: &str, parent: Option<usize>) -> usize {
        self.accounts.push(Account { name: name.into(), parent, ..Account::default() });
        self.accounts.len() - 1
    }

    pub(super) fn queue(&mut self, path: &str) -> usize {
        self.queues.get(path).copied().unwrap_or_else(|| {
            let parent = path.rsplit_once('.').map(|(parent, _)| self.queue(parent));
            let account = self.open(path, parent);
            *self.queues.entry(path.into()).or_insert(account)
        })
    }

    pub(super) fn user(&mut self, name: &str) -> usize {
        self.users.get(name).copied().unwrap_or_else(|| {
            let account = self.open(name, None);
            *self.users.entry(name.into()).or_insert(account)
        })
    }

    /// A job that no queue took counts for the root alone.
    pub(super) fn owner(&mut self, queue: Option<&str>, user: &str) -> Owner {
        Owner { queue: queue.map_or(ROOT, |path| self.queue(path)), user: self.user(user) }
    }

    pub(super) fn queue_of(&self, owner: Owner) -> Option<&str> {
        (owner.queue != ROOT).then(|| &*self.accounts[owner.queue].name)
    }

    pub(super) fn account(&mut self, account: usize) -> &mut Account {
        &mut self.accounts[account]
    }

    pub(super) fn book(&mut self, owner: Owner, change: impl Fn(&mut Account)) {
        change(&mut self.accounts[owner.user]);
        let mut queue = Some(owner.queue);
        while let Some(account) = queue.map(|at| &mut self.accounts[at]) {
            change(account);
            queue = account.parent;
        }
    }

    pub(super) fn book_meter(&mut self, owner: Owner, meter: &Meter) {
        let amounts = self.types.iter().map(|&(kind, _)| (kind, meter.size.get(kind) as f64));
        let amounts: Vec<_> = amounts.collect();
        self.book(owner, |Account { sums, held, lost, .. }| {
            sums.containers += meter.containers;
            sums.waited_ms += meter.waited_ms;
            sums.lost_ms += meter.lost_ms;
            sums.preemptions += meter.preemptions;
            sums.evictions += meter.evictions;
            sums.node_losses += meter.node_losses;
            sums.locality += meter.locality;
            for &(kind, amount) in &amounts {
                *held.entry(kind).or_default() += amount * meter.ran_ms as f64;
                *lost.entry(kind).or_default() += amount * meter.lost_ms as f64;
            }
        });
    }

    /// The figures of the whole cluster, of each queue below the root, and of each user. `total` is the cluster's mean size.
    pub(super) fn report(
        &self,
        total: &Resources,
        simulated_ms: u64,
    ) -> (Figures, Vec<QueueReport>, Vec<UserReport>) {
        let figures = |at: usize| self.figures(&self.accounts[at], total, simulated_ms);
        let under_share_ms = |at: usize| self.accounts[at].under_share_ms.min(simulated_ms);
        let mut is_leaf = vec![true; self.accounts.len()];
        self.accounts.iter().flat_map(|it| it.parent).for_each(|at| is_leaf[at] = false);
        let queues = self.queues.iter().filter(|it| *it.1 != ROOT).map(|(path, &at)| QueueReport {
            path: path.clone(),
            is_leaf: is_leaf[at],
            under_share_ms: under_share_ms(at),
            figures: figures(at),
        });
        let users = self.users.iter().map(|(name, &at)| UserReport {
            name: name.clone(),
            under_share_ms: under_share_ms(at),
            figures: figures(at),
        });
        (figures(ROOT), queues.collect(), users.collect())
    }

    fn figures(&self, account: &Account, total: &Resources, simulated_ms: u64) -> Figures {
        let by_type = |sums: &BTreeMap<_, f64>, divisor: &dyn Fn(ResourceType) -> f64| {
            let present = self.types.iter().filter(|it| total.get(it.0) > 0);
            let sum = |kind| sums.get(&kind).map_or(0.0, |sum| sum / divisor(kind));
            present.map(|(kind, name)| (name.clone(), sum(*kind))).collect()
        };
        let offered = |kind| total.get(kind) as f64 * simulated_ms.max(1) as f64;
        let in_seconds = |kind| if kind == ResourceType::CPU { 1e6 } else { 1e3 };
        let reasons = account.waiting_job_ms.iter();
        let mut reasons: Vec<_> =
            reasons.map(|(&reason, &job_ms)| Waiting { reason, job_ms: job_ms as u64 }).collect();
        reasons.sort_by_key(|it| std::cmp::Reverse(it.job_ms));
        let mut held_by: Vec<_> = account
            .held_job_ms
            .iter()
            .map(|(it, &job_ms)| Held { holder: it.clone(), job_ms: job_ms as u64, place: None })
            .collect();
        held_by.sort_by_key(|it| std::cmp::Reverse(it.job_ms));
        held_by.truncate(MOST_HOLDERS);
        let (sums, finished) = (&account.sums, account.completions_ms.len() as u64);
        Figures {
            jobs_submitted: account.submitted,
            jobs_finished: finished,
            jobs_refused: account.refused,
            jobs_stuck: account.submitted - finished - account.refused,
            containers: sums.containers,
            utilization: by_type(&account.held, &offered),
            wait_ms: Percentiles::of(account.waits_ms.clone()),
            task_wait_ms: Percentiles::of(account.task_waits_ms.clone()),
            completion_ms: Percentiles::of(account.completions_ms.clone()),
            bounded_slowdown: (finished > 0).then(|| Slowdown {
                mean: account.slowdowns.0 / finished as f64,
                max: account.slowdowns.1,
            }),
            mean_container_wait_ms: sums
                .waited_ms
                .checked_div(sums.containers.into())
                .map(|it| it as u64),
            preemptions: sums.preemptions,
            evictions: sums.evictions,
            node_losses: sums.node_losses,
            lost_container_ms: sums.lost_ms.try_into().unwrap_or(u64::MAX),
            lost_resource_seconds: by_type(&account.lost, &in_seconds),
            locality: sums.locality,
            reasons,
            held_by,
        }
    }
}
