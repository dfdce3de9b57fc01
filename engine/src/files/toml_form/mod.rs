//! Allotter's own form: the builders' settings in TOML, with the builders' defaults.

mod amounts;
mod queue;

use serde::Deserialize;
use toml::Spanned;

use super::text::Source;
use super::{Notes, Result};
use crate::config::{Calculator, Config, PlacementRule, Preemption};
use amounts::{Amounts, Factor, Seconds, Word};
use queue::{Policy, Queue};

const VERSION: i64 = 1;

/// Read first, so that a later version is refused as that, and not for its new keys.
#[derive(Deserialize)]
struct Header {
    version: Option<Spanned<i64>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
struct File {
    #[serde(rename = "version")]
    _version: i64,
    #[serde(default)]
    scheduler: Word<Scheduler>,
    #[serde(default)]
    resource_types: Vec<String>,
    #[serde(default)]
    gpus: bool,
    policy: Option<Word<Policy>>,
    min_container: Option<Spanned<Amounts>>,
    max_container: Option<Spanned<Amounts>>,
    increment: Option<Spanned<Amounts>>,
    max_am_share: Option<Factor>,
    max_running_apps_per_user: Option<u32>,
    #[serde(default)]
    create_queues: bool,
    backfill: Option<Word<Backfill>>,
    preemption: Option<PreemptionTable>,
    #[serde(default)]
    queue: Vec<Queue>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Scheduler {
    #[default]
    Fair,
    Capacity,
    CapacityDominant,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Backfill {
    Off,
    Easy,
    SmallFirst,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
struct PreemptionTable {
    kill_wait: Option<Seconds>,
    utilization_threshold: Option<f64>,
}

pub(super) fn read(source: &Source, notes: &Notes) -> Result<Config> {
    let file = parse(source)?;
    let mut config = match file.scheduler.0 {
        Scheduler::Fair => Config::new(),
        Scheduler::Capacity => Config::capacity(Calculator::Memory),
        Scheduler::CapacityDominant => Config::capacity(Calculator::Dominant),
    };
    for name in file.resource_types.iter().take(crate::model::MAX_TYPES) {
        config.resource_type(name);
    }
    if file.gpus {
        config.gpus();
    }
    if let Some(amounts) = &file.min_container {
        config.min_container = amounts::resources(amounts, &config, source)?;
    }
    if let Some(amounts) = &file.max_container {
        config.max_container = amounts::limit(amounts, &config, source)?;
    }
    config.increment =
        file.increment.map(|it| amounts::resources(&it, &config, source)).transpose()?;
    config.fair.default_policy = file.policy.map(|it| it.0.into()).unwrap_or_default();
    config.default_max_am_share = file.max_am_share.map_or(config.default_max_am_share, |it| it.0);
    config.default_user_max_running_apps = file.max_running_apps_per_user;
    config.backfill = match file.backfill.map(|it| it.0) {
        Some(Backfill::Off) => crate::config::Backfill::Off,
        Some(Backfill::Easy) => crate::config::Backfill::Easy,
        Some(Backfill::SmallFirst) | None => crate::config::Backfill::SmallFirst,
    };
    if file.create_queues {
        config =
            config.placement_rules([PlacementRule::specified(), PlacementRule::queue("default")]);
    }
    if let Some(table) = file.preemption {
        let mut preemption = Preemption::new();
        preemption.kill_wait = table.kill_wait.map_or(preemption.kill_wait, |it| it.0);
        if let Some(fraction) = table.utilization_threshold {
            preemption = preemption.utilization_threshold(fraction);
        }
        config = config.preemption(preemption);
    }
    let (mut offset, mut line) = (0, 1);
    for queue in file.queue {
        // Counting on from the last queue keeps a long file linear.
        let start = queue.path.span().start;
        line += source.text.get(offset..start).unwrap_or("").matches('\n').count() as u64;
        offset = start;
        let queue = queue.read(&config, source, &source.place.at(line), notes)?;
        config.queues.push(queue);
    }
    Ok(config)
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
