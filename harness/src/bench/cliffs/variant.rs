//! What a variant's name turns on. Names combine with `+`.

use std::str::FromStr;

use allotter::Placement;

const PUBLISHED: &str = "capacity capacity-elastic capacity-reservations root-max leaf-max-loose \
    leaf-max-tight preemption capacity-preemption labels-3 labels-63 users-10 users-100 users-1000 \
    users-10000 even-users-100 even-users-1000 local local-delay local-tasks reservations sizes-64 \
    sizes-1000 sizes-10000 gpus gpus-least-fragmentation tasks tasks-one-app short-apps \
    short-apps-capacity short-apps-own-fair-queue short-apps-own-capacity-queue \
    estimates max-per-node max-per-rack priorities fair-labels-3 gpu-quotas within-queues \
    capacity-within-queues lent-labels half-life capacity-half-life resizes templates lifetimes \
    relabels listing sizes-100000 reservations+gpus labels-7+even-users-500";

const MOST_LABELS: usize = 63;
const MOST_USERS_OR_SIZES: usize = 1_000_000;

/// How a cluster differs from `plain`, which is the default.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Variant {
    pub name: String,
    pub(super) has_capacity_queues: bool,
    /// Whether a user may go beyond the leaf's guarantee.
    pub(super) is_elastic: bool,
    /// If set, there is one leaf, with so many users.
    pub(super) users: Option<usize>,
    /// Whether the user limit splits the leaf evenly among them.
    pub(super) are_users_even: bool,
    /// As a part of the cluster.
    pub(super) root_max: Option<f64>,
    /// As a multiple of the leaf's share.
    pub(super) leaf_max: Option<f64>,
    pub(super) labels: usize,
    /// Whether the labels are non-exclusive, and no app names one.
    pub(super) lends: bool,
    /// Whether a node changes its label now and then.
    pub(super) relabels: bool,
    pub(super) has_priorities: bool,
    pub(super) has_gpu_quotas: bool,
    pub(super) preempts_within: bool,
    pub(super) has_half_life: bool,
    /// Whether some containers change their size.
    pub(super) resizes: bool,
    /// Whether the leaves and their parents are created from templates.
    pub(super) has_templates: bool,
    pub(super) has_lifetimes: bool,
    pub(super) lists_containers: bool,
    /// How many hosts an ask prefers.
    pub(super) preferred_hosts: usize,
    pub(super) has_locality_delay: bool,
    pub(super) has_estimates: bool,
    /// A level, and the most of an ask's containers in each of its domains.
    pub(super) max_per: Option<(&'static str, u32)>,
    pub(super) reserves: bool,
    pub(super) preempts: bool,
    pub(super) sizes: Option<usize>,
    pub(super) has_gpus: bool,
    pub(super) placement: Placement,
    pub(super) work: Work,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Work {
    /// Each app keeps a count in one ask.
    #[default]
    Backlog,
    /// Each container has an ask of its own.
    Tasks,
    TasksOfOneApp,
    /// Each app finishes once it has its few containers.
    ShortApps,
    ShortAppsInOwnQueues,
}

impl Variant {
    /// The rows of the published table.
    pub fn published() -> Vec<Self> {
        PUBLISHED.split(' ').map(|name| name.parse().expect("a known name")).collect()
    }

    fn turn_on(&mut self, name: &str) -> Result<(), String> {
        let implies =
            |this: &mut Self, names: &[&str]| names.iter().try_for_each(|it| this.turn_on(it));
        match name {
            "plain" => {}
            "capacity" => self.has_capacity_queues = true,
            "capacity-elastic" => (self.has_capacity_queues, self.is_elastic) = (true, true),
            "capacity-reservations" => implies(self, &["capacity", "reservations"])?,
            "capacity-preemption" => implies(self, &["capacity", "preemption"])?,
            "root-max" => self.root_max = Some(0.8),
            "leaf-max-loose" => self.leaf_max = Some(4.0),
            "leaf-max-tight" => self.leaf_max = Some(0.8),
            "preemption" => self.preempts = true,
            "reservations" => self.reserves = true,
            "estimates" => self.has_estimates = true,
            "priorities" => self.has_priorities = true,
            "gpu-quotas" => (self.has_gpus, self.has_gpu_quotas) = (true, true),
            "within-queues" => {
                (self.preempts, self.preempts_within, self.has_priorities) = (true, true, true)
            }
            "capacity-within-queues" => implies(self, &["capacity", "within-queues"])?,
            "lent-labels" => (self.labels, self.lends) = (self.labels.max(1), true),
            "relabels" => (self.labels, self.relabels) = (self.labels.max(1), true),
            "half-life" => self.has_half_life = true,
            "capacity-half-life" => implies(self, &["capacity-elastic", "half-life"])?,
            "resizes" => self.resizes = true,
            "listing" => self.lists_containers = true,
            "templates" => self.has_templates = true,
            "lifetimes" => self.has_lifetimes = true,
            "max-per-node" => self.max_per = Some(("node", 2)),
            "max-per-rack" => self.max_per = Some(("rack", 8)),
            "local" => self.preferred_hosts = 1,
            "local-delay" => (self.preferred_hosts, self.has_locality_delay) = (1, true),
            "local-tasks" => self.set_work(Work::Tasks).map(|()| self.preferred_hosts = 3)?,
            "gpus" => self.has_gpus = true,
            "gpus-least-fragmentation" => {
                (self.has_gpus, self.placement) = (true, Placement::LeastFragmentation);
            }
            "tasks" => self.set_work(Work::Tasks)?,
            "tasks-one-app" => self.set_work(Work::TasksOfOneApp)?,
            "short-apps" => self.set_work(Work::ShortApps)?,
            "short-apps-capacity" => implies(self, &["short-apps", "capacity"])?,
            "short-apps-own-fair-queue" => self.set_work(Work::ShortAppsInOwnQueues)?,
            "short-apps-own-capacity-queue" => {
                implies(self, &["short-apps-own-fair-queue", "capacity"])?;
            }
            _ => self.turn_on_numbered(name)?,
        }
        Ok(())
    }

    fn turn_on_numbered(&mut self, name: &str) -> Result<(), String> {
        let (stem, digits) = name.rsplit_once('-').unwrap_or_default();
        let number = |most: usize| {
            let number = digits.parse().ok().filter(|it| (1..=most).contains(it));
            number.ok_or_else(|| format!("'{name}' must end in a number from 1 to {most}"))
        };
        match stem {
            "sizes" => self.sizes = Some(number(MOST_USERS_OR_SIZES)?),
            "fair-labels" => self.labels = number(MOST_LABELS)?,
            "labels" => (self.labels, self.is_elastic) = (number(MOST_LABELS)?, true),
            "users" | "even-users" => {
                self.users = Some(number(MOST_USERS_OR_SIZES)?);
                self.are_users_even = stem == "even-users";
            }
            _ => return Err(format!("'{name}' is none of: plain {PUBLISHED}")),
        }
        self.has_capacity_queues |= !matches!(stem, "sizes" | "fair-labels");
        Ok(())
    }

    fn set_work(&mut self, work: Work) -> Result<(), String> {
        match std::mem::replace(&mut self.work, work) {
            before if before == Work::Backlog || before == work => Ok(()),
            _ => Err("a variant has one kind of tasks or of short apps".into()),
        }
    }
}

impl FromStr for Variant {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let mut variant = Self { name: name.into(), ..Self::default() };
        name.split('+').try_for_each(|it| variant.turn_on(it))?;
        Ok(variant)
    }
}
