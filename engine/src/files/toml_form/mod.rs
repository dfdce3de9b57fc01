//! Allotter's own form: the builders' settings in TOML, with the builders' defaults.

mod amounts;
mod placement;
mod queue;
mod tables;
mod words;

use std::collections::BTreeMap;

use serde::Deserialize;
use toml::Spanned;

use super::Result;
use super::WarningKind::{Ignored, Misplaced};
use super::notes::Notes;
use super::text::Source;
use crate::config::{AppOrder, Calculator, Config, PlacementRule, QueueConfig};
use crate::model::MAX_TYPES;
use amounts::{Amounts, Factor, Reader, Seconds};
use placement::{Mapping, Rule};
use queue::Queue;
use tables::{LocalityTable, OpportunisticTable, PreemptionTable, ReservationsTable, ScalingTable};
use words::{Backfill, Placement, Policy, Word};

const VERSION: i64 = 1;

/// Read first, so that a later version is refused as that, and not for its new keys.
#[derive(Deserialize)]
struct Header {
    version: Option<Spanned<i64>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "kebab-case", deny_unknown_fields)]
struct File {
    #[serde(rename = "version")]
    _version: i64,
    scheduler: Word<Scheduler>,
    shards: Option<usize>,
    inbox_capacity: Option<usize>,
    event_capacity: Option<usize>,
    confirm_stops: Option<bool>,
    list_containers: Option<bool>,
    resource_types: Vec<String>,
    gpus: bool,
    labels: Vec<String>,
    non_exclusive_labels: Vec<String>,
    master_label: Option<String>,
    placement: Option<Word<Placement>>,
    min_container: Option<Spanned<Amounts>>,
    max_container: Option<Spanned<Amounts>>,
    increment: Option<Spanned<Amounts>>,
    max_am_share: Option<Factor>,
    default_max_running_apps: Option<u32>,
    max_running_apps_per_user: Option<u32>,
    user_max_running_apps: BTreeMap<String, u32>,
    max_app_priority: Option<i32>,
    usage_half_life: Option<Seconds>,
    backfill: Option<Word<Backfill>>,
    locality_delay: Option<LocalityTable>,
    heartbeat_interval: Option<Seconds>,
    heartbeat_scaling: Option<ScalingTable>,
    reports_kept: Option<usize>,
    reports_stale_after: Option<Seconds>,
    preemption: Option<PreemptionTable>,
    reservations: Option<ReservationsTable>,
    opportunistic: Option<OpportunisticTable>,
    queue: Vec<Spanned<Queue>>,

    policy: Option<Word<Policy>>,
    default_max: Option<Spanned<Amounts>>,
    size_based_weight: Option<bool>,
    app_priorities: Option<bool>,
    create_queues: Option<Spanned<bool>>,
    placement_rule: Vec<Spanned<Rule>>,

    mapping: Vec<Spanned<Mapping>>,
    mappings_override: Option<bool>,
    mixed_capacities: Option<bool>,
    max_apps: Option<u32>,
    max_apps_per_queue: Option<u32>,
    max_apps_in_all: Option<u32>,
    lend_to_masters: Option<bool>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Scheduler {
    #[default]
    Fair,
    Capacity,
    CapacityDominant,
}

/// For any builder.
trait With: Sized {
    /// Calls `set` if the file has the key.
    fn with<T>(self, value: Option<impl Into<T>>, set: impl FnOnce(Self, T) -> Self) -> Self {
        match value {
            Some(value) => set(self, value.into()),
            None => self,
        }
    }
}

impl<T> With for T {}

pub(super) fn read(source: &Source, notes: &Notes) -> Result<Config> {
    let mut file = parse(source)?;
    let (queues, mut config) = (std::mem::take(&mut file.queue), file.declarations());
    file.read_placement(&mut config, source, notes)?;
    let mut config = file.read_settings(config, source)?;
    let (mut offset, mut line) = (0, 1);
    for table in queues {
        let path = table.get_ref().path.as_ref();
        let start = path
            .ok_or_else(|| source.place_at(table.span().start).error("missing field `path`"))?
            .span()
            .start;
        // Counting on from the last queue keeps a long file linear.
        line += source.text.get(offset..start).unwrap_or("").matches('\n').count() as u64;
        offset = start;
        let (queue, place) =
            (table.into_inner().read(Reader { config: &config, source })?, source.place.at(line));
        notes.declare_queue(&queue.path, &place)?;
        let timeouts = &queue.preemption.starvation;
        if config.preemption.is_none()
            && timeouts.min_share_timeout.or(timeouts.fair_share_timeout).is_some()
        {
            notes.warn(
                &place,
                Ignored,
                format!("{}: a timeout needs the table [preemption]", queue.path),
            );
        }
        config.queues.push(queue);
    }
    drop_app_orders_of_parents(&mut config, notes);
    Ok(config)
}

/// Files of this version have been stored with them, so they are no error here.
fn drop_app_orders_of_parents(config: &mut Config, notes: &Notes) {
    let outline = config.outline();
    let has_none =
        |it: &QueueConfig| it.capacity.app_order == AppOrder::Fifo || outline[&*it.path].1;
    let parents: Vec<_> = (0..config.queues.len())
        .filter(|&at| config.is_capacity() && !has_none(&config.queues[at]))
        .collect();
    for at in parents {
        let queue = &mut config.queues[at];
        queue.capacity.app_order = AppOrder::Fifo;
        if let Some(place) = notes.place_of(&format!("queue {:?}", queue.path)) {
            notes.warn(&place, Misplaced, format!("{}: only a leaf has an app-order", queue.path));
        }
    }
}

impl File {
    /// The kind of queues, the types and the labels.
    fn declarations(&self) -> Config {
        let mut config = match self.scheduler.0 {
            Scheduler::Fair => Config::new(),
            Scheduler::Capacity => Config::capacity(Calculator::Memory),
            Scheduler::CapacityDominant => Config::capacity(Calculator::Dominant),
        };
        // First unless the list places it, so that a reload can add to the list.
        if self.gpus && self.resource_types.iter().all(|it| it != "gpu-milli") {
            config.gpus();
        }
        self.resource_types.iter().take(MAX_TYPES).for_each(|name| _ = config.resource_type(name));
        if self.gpus {
            config.gpus();
        }
        let config = self.labels.iter().fold(config, Config::label);
        self.non_exclusive_labels.iter().fold(config, Config::non_exclusive_label)
    }

    fn read_placement(
        &mut self,
        config: &mut Config,
        source: &Source,
        notes: &Notes,
    ) -> Result<()> {
        for (at, rule) in self.placement_rule.drain(..).enumerate() {
            notes.declare(
                &format!("placement rule {}", at + 1),
                &source.place_at(rule.span().start),
            );
            config.fair.placement_rules.push(rule.into_inner().0);
        }
        for (at, mapping) in self.mapping.drain(..).enumerate() {
            notes.declare(&format!("mapping {}", at + 1), &source.place_at(mapping.span().start));
            config.capacity.mappings.push(mapping.into_inner().0);
        }
        if let Some(creates) = self.create_queues.as_ref().filter(|it| *it.get_ref()) {
            if !config.fair.placement_rules.is_empty() {
                return Err(source
                    .place_at(creates.span().start)
                    .error("create-queues stands for placement rules, so there can be no others"));
            }
            config.fair.placement_rules =
                vec![PlacementRule::specified(), PlacementRule::queue("default")];
        }
        Ok(())
    }

    fn read_settings(self, mut config: Config, source: &Source) -> Result<Config> {
        let reader = Reader { config: &config.clone(), source };
        let resources =
            |it: Option<Spanned<Amounts>>| it.map(|it| reader.resources(&it)).transpose();
        let limit = |it: Option<Spanned<Amounts>>| it.map(|it| reader.limit(&it)).transpose();
        config.max_container = limit(self.max_container)?.unwrap_or_default();
        config.fair.default_max = limit(self.default_max)?;
        config.default_max_am_share =
            self.max_am_share.map_or(config.default_max_am_share, |it| it.0);
        config.user_max_running_apps = self.user_max_running_apps;
        config.labels.of_masters = self.master_label.unwrap_or_default();
        Ok(config
            .with(self.shards, Config::shards)
            .with(self.inbox_capacity, Config::inbox_capacity)
            .with(self.event_capacity, Config::event_capacity)
            .with(self.confirm_stops, Config::confirm_stops)
            .with(self.list_containers, Config::list_containers)
            .with(self.placement, Config::placement)
            .with(resources(self.min_container)?, Config::min_container)
            .with(resources(self.increment)?, Config::increment)
            .with(self.default_max_running_apps, Config::default_max_running_apps)
            .with(self.max_running_apps_per_user, Config::default_user_max_running_apps)
            .with(self.max_app_priority, Config::max_app_priority)
            .with(self.usage_half_life, Config::usage_half_life)
            .with(self.backfill, Config::backfill)
            .with(self.locality_delay, Config::locality_delay)
            .with(self.heartbeat_interval, Config::heartbeat_interval)
            .with(self.heartbeat_scaling, Config::heartbeat_scaling)
            .with(self.reports_kept, Config::reports_kept)
            .with(self.reports_stale_after, Config::reports_stale_after)
            .with(self.preemption, Config::preemption)
            .with(self.reservations.map(|it| it.read(reader)).transpose()?, Config::reservations)
            .with(self.opportunistic, Config::opportunistic)
            .with(self.policy, Config::default_policy)
            .with(self.size_based_weight, Config::size_based_weight)
            .with(self.app_priorities, Config::app_priorities)
            .with(self.mappings_override, Config::mappings_override)
            .with(self.mixed_capacities, Config::mixed_capacities)
            .with(self.max_apps, Config::max_apps)
            .with(self.max_apps_per_queue, Config::max_apps_per_queue)
            .with(self.max_apps_in_all, Config::max_apps_in_all)
            .with(self.lend_to_masters, Config::lend_to_masters))
    }
}

/// A message of the builders' checks, with their names as this form spells them. Users' text is in quotes.
pub(super) fn with_keys(message: &str) -> String {
    let (mut is_quoted, mut is_escaped) = (false, false);
    let spell = |c| {
        is_quoted ^= c == '"' && !is_escaped;
        is_escaped = c == '\\' && !is_escaped;
        if c == '_' && !is_quoted { '-' } else { c }
    };
    let spelt: String = message.chars().map(spell).collect();
    // The few keys that are not their builders' names. Each stands first or last in a message.
    let renamed = [
        ("default-policy", "policy"),
        ("default-max-am-share", "max-am-share"),
        ("default-user-max-running-apps", "max-running-apps-per-user"),
    ];
    renamed.iter().fold(spelt, |text, (builder, key)| {
        match (text.strip_prefix(builder), text.strip_suffix(builder)) {
            (Some(rest), _) => format!("{key}{rest}"),
            (_, Some(rest)) => format!("{rest}{key}"),
            _ => text,
        }
    })
}

fn parse(source: &Source) -> Result<File> {
    let error = |error: toml::de::Error, start: &str| {
        let place = error.span().map_or(source.place.clone(), |it| source.place_at(it.start));
        place.error(format!("{start}{}", error.message().trim()))
    };
    let header: Header =
        toml::from_str(&source.text).map_err(|it| error(it, "is neither XML nor valid TOML: "))?;
    match header.version {
        None => Err(source
            .place
            .error(format!("is not XML, and as TOML it lacks `version = {VERSION}`"))),
        Some(version) if *version.get_ref() != VERSION => {
            let cause =
                format!("version {} is unknown; this program reads {VERSION}", version.get_ref());
            Err(source.place_at(version.span().start).error(cause))
        }
        Some(_) => toml::from_str(&source.text).map_err(|it| error(it, "")),
    }
}
